"""Render executed notebooks and prose pages with Jupyter Book."""

import json
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import yaml
from nbformat import NotebookNode

from ynat.book import lessons
from ynat.book.execute import RECORD, parameters_of, with_parameters
from ynat.book.sources import ROOT, Source, pages, read_yaml
from ynat.book.words import simulation_notice
from ynat.errors import YnatError
from ynat.study import Study


def render(notebooks: dict[str, NotebookNode], study: Study, workshop: Path) -> Path:
    """Build the site in `workshop`, redoing only the pages that changed, and return its folder."""
    config = read_yaml("_config.yml")
    config["html"]["announcement"] = simulation_notice(study)
    files = {"_config.yml": yaml.safe_dump(config).encode(), "_toc.yml": (ROOT / "_toc.yml").read_bytes()}
    files |= {f"_static/{path.name}": path.read_bytes() for path in (ROOT / "book" / "_static").iterdir()}
    for name, source in pages().items():
        if name in notebooks:
            values = parameters_of(source, study.settings.without_paths())
            versions = {f"{name}.ipynb": with_parameters(notebooks[name], values)}
            if source.part == "course":
                versions = lessons.versions(source, versions[f"{name}.ipynb"])
            _for_site(versions[f"{name}.ipynb"], source)
            files |= {path: json.dumps(notebook, indent=1).encode() for path, notebook in versions.items()}
        else:
            files[f"{name}.md"] = source.text.encode()
    stage, output = workshop / "source", workshop / "_build"
    _sync(files, stage)

    # Sphinx warns about a page only when it rebuilds it, so a failed or interrupted build starts afresh.
    clean, command = (
        workshop / "rendered",
        ["build", str(stage), "--path-output", str(workshop), "-W", "--keep-going", "-q"],
    )
    if not clean.exists() or clean.read_text() != study.cache_key:
        _sync({}, output)
    clean.unlink(missing_ok=True)
    run = "from jupyter_book.cli.main import main; main()"
    plain = os.environ | {"NO_COLOR": "1"}
    done = subprocess.run([sys.executable, "-c", run, *command], env=plain, capture_output=True, text=True, check=False)
    if done.returncode:
        raise YnatError(f"Jupyter Book could not render the site:\n{done.stderr.split('Traceback')[0] or done.stderr}")
    clean.write_text(study.cache_key)
    return output / "html"


def _for_site(notebook: NotebookNode, source: Source) -> None:
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()) and source.part != "course":
            cell.metadata.tags.append("remove-cell")
        if "imports" in cell.metadata.get("tags", ()):
            cell.metadata.tags.append("hide-input")
            cell.metadata["mystnb"] = {
                "code_prompt_show": "Show the imports",
                "code_prompt_hide": "Hide the imports",
            }
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if _is_for_readers(output)]
            for alt in filter(None, (output.metadata.get("image/png", {}).get("alt") for output in cell.outputs)):
                cell.metadata["mystnb"] = nbformat.from_dict({"image": {"alt": alt}})


def _is_for_readers(output: NotebookNode) -> bool:
    """Not a library's chatter, the chapter's record, or the notice that the banner already gives."""
    return "data" in output and RECORD not in output.data and not output.metadata.get("notebook_only")


def _sync(files: dict[str, bytes], folder: Path) -> None:
    """Make `folder` hold these files. An unchanged one keeps its date, by which Sphinx skips it."""
    for path in folder.rglob("*"):
        if path.is_file() and path.relative_to(folder).as_posix() not in files:
            path.unlink()
    for name, content in files.items():
        path = folder / name
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
