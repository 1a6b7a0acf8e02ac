title: Repetition bias, replicated
author: the ynat contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, _build]

# `ynat build` runs the notebooks with papermill first.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

html:
  use_repository_button: false
  use_multitoc_numbering: false

sphinx:
  extra_extensions: [sphinx-mathjax-offline]
  recursive_update: true
  config:
    html_show_copyright: false
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_theme_options:
      navbar_persistent: []
      home_page_in_toc: true
