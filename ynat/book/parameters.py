"""What goes into a chapter's `parameters` cell: the run's settings, and the chapter's own knobs."""

import ast
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from pydantic import PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from ynat.book.documents import Document, notebooks
from ynat.book.settings import Settings
from ynat.errors import YnatError, unknown

_ASSIGNMENT = re.compile(r"^(\w+) = (.*?)(?=  #|$)", re.M)
_SHARED = [name for name in Settings.model_fields if name != "chapter_parameters"]


def settings_from(values: Mapping[str, Any]) -> Settings:
    """The settings that a command line asks for. Paths become absolute, so that notebooks run from any folder."""
    shared = {name: value for name, value in values.items() if name in _SHARED}
    knobs = {}
    if others := [name for name in values if name not in shared]:
        defaults = {name: value for document in notebooks() for name, value in own_parameters(document).items()}
        for name in others:
            if name not in defaults:
                raise unknown("parameter", name, [*_SHARED, *defaults])
            kind = PositiveInt if isinstance(defaults[name], int) else PositiveFloat
            try:
                knobs[name] = TypeAdapter(kind).validate_python(values[name])
            except ValidationError as error:
                raise YnatError(f"Parameter {name} can't be {values[name]!r}: {error.errors()[0]['msg']}") from None
    settings = Settings.of(shared | {"chapter_parameters": knobs})
    return settings.with_paths(lambda _, path: str(Path(path).expanduser().resolve()))


def own_parameters(document: Document) -> dict[str, Any]:
    """The parameters that only this chapter has, with their defaults. All are positive numbers."""
    declared = _ASSIGNMENT.findall(parameters_cell(document.notebook()).source)
    return {name: ast.literal_eval(value) for name, value in declared if name not in Settings.model_fields}


def knobs_of(document: Document, settings: Settings) -> dict[str, Any]:
    own = own_parameters(document) | (document.options.get("quick", {}) if settings.quick else {})
    return {name: settings.chapter_parameters.get(name, value) for name, value in own.items()}


def parameters_of(document: Document, settings: Settings) -> dict[str, Any]:
    if document.part == "course":  # a lesson is about the paper, so it never takes a researcher's data or settings
        return {"data": "paper" if settings.data == "paper" else "simulated"}
    if not document.needs_study:
        return {"seed": settings.seed} | knobs_of(document, settings)
    about_other_chapters = set() if "reads" in document.options else {"parts", "chapter_parameters"}
    return settings.model_dump(exclude=about_other_chapters) | knobs_of(document, settings)


def with_parameters(notebook: NotebookNode, values: dict[str, Any], complete: bool = True) -> NotebookNode:
    """A copy whose `parameters` cell holds `values`. Unless `complete`, only the settings that matter are added."""
    notebook, defaults = nbformat.from_dict(notebook), Settings().model_dump()
    cell = parameters_cell(notebook)
    declared = dict(_ASSIGNMENT.findall(cell.source))
    added = [name for name in values if name not in declared and (complete or values[name] != defaults[name])]

    def assignment(name: str) -> str:
        return (
            f"{name} = {values[name]!r}".replace("'", '"') if _is_plain(values[name]) else f"{name} = {values[name]!r}"
        )

    cell.source = "\n".join([_ASSIGNMENT.sub(lambda found: assignment(found[1]), cell.source), *map(assignment, added)])
    return notebook


def parameters_cell(notebook: NotebookNode) -> NotebookNode:
    return next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))


def _is_plain(value: Any) -> bool:
    """Whether it can be shown in double quotes, as the chapters' own strings are."""
    return isinstance(value, str) and not {"'", '"'} & set(value)
