"""Render executed notebooks and prose pages with Jupyter Book."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml
from nbformat import NotebookNode

from ynat.book import citations, lessons
from ynat.book.address import Address
from ynat.book.documents import ROOT, documents, read_yaml
from ynat.book.study import Study
from ynat.book.versions import as_page
from ynat.book.words import notices
from ynat.errors import YnatError

_JUPYTER_BOOK = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]


def render(notebooks: dict[str, NotebookNode], study: Study, workshop: Path) -> Path:
    """Build the site in `workshop`, reading only the pages that changed, and return its folder."""
    stage, output, last_good = workshop / "source", workshop / "_build", workshop / "rendered"
    _sync(_sources(notebooks, study), stage)
    # Sphinx warns about a page only when it reads it, and keeps the images of pages that have changed.
    can_continue = last_good.exists() and last_good.read_text() == study.cache_key
    last_good.unlink(missing_ok=True)
    _sync({}, output / "html")  # a page that Sphinx doesn't write again loses its index entries in the search
    if not can_continue or _sphinx(stage, workshop):  # a failure may be that of what the last build left
        _sync({}, output)
        if complaint := _sphinx(stage, workshop):
            raise YnatError(f"Jupyter Book could not render the site:\n{complaint}")
    last_good.write_text(study.cache_key)
    return output / "html"


def _sources(notebooks: dict[str, NotebookNode], study: Study) -> dict[str, bytes]:
    config, address = read_yaml("_config.yml"), Address.of_this_build()
    config["html"]["announcement"] = " ".join(notices(study))
    pages = {name: each for name, each in documents().items() if name in notebooks or not each.is_notebook}
    contents = read_yaml("_toc.yml")
    for part in contents["parts"]:
        part["chapters"] = [entry for entry in part["chapters"] if entry["file"] in pages]
    files = {"_config.yml": yaml.safe_dump(config).encode(), "_toc.yml": yaml.safe_dump(contents).encode()}
    files["references.bib"] = citations.BIBLIOGRAPHY.read_bytes()
    files |= {f"_static/{path.name}": path.read_bytes() for path in (ROOT / "book" / "_static").iterdir()}
    for name, document in pages.items():
        if name not in notebooks:
            files[f"{name}.md"] = document.text.replace(
                "git+URL", address.requirement if address else "git+URL"
            ).encode()
            continue
        page = as_page(document, notebooks[name], study.public_settings)
        versions = (
            lessons.versions(document, page, study.public_settings)
            if document.part == "course"
            else {f"{name}.ipynb": page}
        )
        files |= {path: json.dumps(notebook, indent=1).encode() for path, notebook in versions.items()}
    return files


def _sphinx(stage: Path, workshop: Path) -> str:
    """Its complaint, if it failed."""
    command = [*_JUPYTER_BOOK, "build", str(stage), "--path-output", str(workshop), "-W", "--keep-going", "-q"]
    done = subprocess.run(command, env=os.environ | {"NO_COLOR": "1"}, capture_output=True, text=True, check=False)
    if not done.returncode:
        return ""
    return done.stderr.split("Traceback")[0].strip() or "\n".join(done.stderr.splitlines()[-5:]) or "It was stopped."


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
