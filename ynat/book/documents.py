"""The book's source files, in a checkout or inside the installed package."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import yaml
from nbformat import NotebookNode

from ynat.book.sections import with_conditions
from ynat.book.settings import PARTS, Settings

_PACKAGE = Path(__file__).resolve().parents[1]
ROOT = _PACKAGE / "sources" if (_PACKAGE / "sources").is_dir() else _PACKAGE.parent
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


@dataclass(frozen=True)
class Document:
    name: str
    path: Path
    part: str  # empty for the pages that every build has

    @cached_property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @cached_property
    def _front_matter(self) -> dict[str, Any]:
        return yaml.safe_load(self.text.split("---\n")[1]) if self.text.startswith("---\n") else {}

    @property
    def is_notebook(self) -> bool:
        return "kernelspec" in self._front_matter

    @property
    def options(self) -> dict[str, Any]:
        """`reads`: the parts that it sums up. `quick`: its parameters in a quick build. `seconds`: its rough cost.
        `only_if_asked`: a build has it only if the run has a question about groups, scores or visits.
        `own_data`: it makes its own, and takes only the run's seed.
        `interprets`: the parts without which its paragraphs about the authors' data can't be filled in.
        """
        return self._front_matter.get("ynat", {})

    @property
    def needs_study(self) -> bool:
        """If not, it never sees a researcher's data, and all builds share its results."""
        return self.part != "course" and not self.options.get("own_data")

    def is_interpreted(self, settings: Settings) -> bool:
        """Whether this run has the very results that its paragraphs about the authors' data were written about."""
        return settings.is_default and set(self.options.get("interprets", ())) <= set(settings.parts.split(","))

    @property
    def title(self) -> str:
        return next(line[2:] for line in self.text.splitlines() if line.startswith("# "))

    def notebook(self) -> NotebookNode:
        """A copy that the caller may change."""
        return deepcopy(self._notebook)

    @cached_property
    def _notebook(self) -> NotebookNode:
        notebook = jupytext.reads(self.text, fmt="md:myst")
        notebook.metadata = nbformat.from_dict({"kernelspec": KERNEL, "language_info": {"name": "python"}})
        notebook.cells = with_conditions(notebook.cells)
        for place, cell in enumerate(notebook.cells):
            cell.id = f"{self.name}-{place}"
        return notebook


def read_yaml(name: str) -> dict[str, Any]:
    return yaml.safe_load((ROOT / name).read_text(encoding="utf-8"))


@cache
def documents() -> dict[str, Document]:
    """Every page in reading order. The site is flat, so a page's name is its file's stem."""
    contents, parts = read_yaml("_toc.yml"), {caption: name for name, caption in PARTS.items()}
    files = {path.stem: path for folder in ("book", "notebooks") for path in (ROOT / folder).glob("*.md")}
    placed = [(contents["root"], "")]
    for section in contents["parts"]:
        placed += [(entry["file"], parts.get(section["caption"], "")) for entry in section["chapters"]]
    return {name: Document(name, files[name], part) for name, part in placed}


def notebooks(has_question: bool = True) -> list[Document]:
    every = [document for document in documents().values() if document.is_notebook]
    return [document for document in every if has_question or not document.options.get("only_if_asked")]
