title: Repetition bias, replicated
author: the ynat contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, _build]

# `ynat build` runs the notebooks with papermill first.
execute:
  execute_notebooks: "off"

bibtex_bibfiles: [references.bib]

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

html:
  use_repository_button: false
  use_multitoc_numbering: false

sphinx:
  recursive_update: true
  config:
    # Jupyter Book's own list, less Thebe, which loads a script from the network, plus offline maths.
    extensions:
      [sphinx_togglebutton, sphinx_copybutton, myst_nb, jupyter_book, sphinx_external_toc, sphinx_design,
       sphinx_comments, sphinx_book_theme, sphinxcontrib.bibtex, sphinx-mathjax-offline]
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    html_context: {default_mode: auto}
    html_show_copyright: false
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_theme_options:
      navbar_persistent: []
      home_page_in_toc: true
