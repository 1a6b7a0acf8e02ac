"""Sections that need something of the data, so that their code needs no branches for odd studies.

In a chapter's source, a section opens with a line such as

    +++ {"if": "len(halves) >= 3", "needs": "three people who played both halves"}

and ends at the next heading of its level or above. Each of its code cells gets the condition as a
first line, which the kernel checks, so a built chapter can still be rerun on any data. Where the
condition fails, the site shows a note in place of the section or, without "needs", nothing at all.
"""

import re
from itertools import takewhile
from typing import Any

import nbformat
from nbformat import NotebookNode

GUARD = "# Runs only if "
LABEL = re.compile(r"^\(([\w-]+)\)=$", re.M)
_HEADING = re.compile(r"(\([\w-]+\)=\n)?(?P<marks>##+) .*")
_BEFORE_HEADING = re.compile(r"\n\n(?=(?:\([\w-]+\)=\n)?##+ )")
_BELOW_ANY_HEADING = 7


def with_conditions(cells: list[NotebookNode]) -> list[NotebookNode]:
    """The cells, split at headings, each with the `conditions` of the sections that it lies in."""
    result: list[NotebookNode] = []
    open_sections: list[tuple[int, NotebookNode]] = []
    for cell in (part for whole in cells for part in _split(whole)):
        heading = _HEADING.match(cell.source) if cell.cell_type == "markdown" else None
        level = len(heading["marks"]) if heading else _BELOW_ANY_HEADING
        if heading:
            open_sections = [section for section in open_sections if section[0] < level]
        if "if" in cell.metadata:
            open_sections.append((level, cell.metadata))
        if open_sections:
            cell.metadata["conditions"] = [opener["if"] for _, opener in open_sections]
        if cell.cell_type == "code":
            guards = [f"{GUARD}{opener['if']}  # {opener.get('needs', '')}".rstrip("# ") for _, opener in open_sections]
            cell.source = "\n".join([*guards, cell.source])
        result.append(cell)
    return result


def _split(cell: NotebookNode) -> list[NotebookNode]:
    if cell.cell_type != "markdown":
        return [cell]
    first, *others = _BEFORE_HEADING.split(cell.source)
    return [nbformat.v4.new_markdown_cell(first, metadata=cell.metadata), *map(nbformat.v4.new_markdown_cell, others)]


def unmet(lines: list[str], variables: dict[str, Any]) -> tuple[str, str] | None:
    """The first of a cell's conditions that fails, and what it needs in words."""
    for line in takewhile(lambda line: line.startswith(GUARD), lines):
        condition, _, needs = line.removeprefix(GUARD).strip().partition("  # ")
        if not eval(condition, variables):
            return condition, needs
    return None


def left_out(needs: str) -> str:
    return f"> **Left out.** This needs {needs}, which this run does not have."


def for_readers(cells: list[NotebookNode], failed: set[str]) -> list[NotebookNode]:
    """The cells without their guards, and with each section that did not run cut down to a note."""
    result = []
    for cell in cells:
        conditions = cell.metadata.get("conditions", [])
        if not failed.intersection(conditions):
            cell.source = re.sub(rf"\A({GUARD}.*\n)+", "", cell.source)
            result.append(cell)
        elif cell.cell_type == "markdown":
            heading = _HEADING.match(cell.source)
            if "needs" in cell.metadata and not failed.intersection(conditions[:-1]):
                cell.source = f"{heading[0] if heading else ''}\n\n{left_out(cell.metadata.needs)}"
            else:  # other pages may link here
                cell.source = "\n".join(f"({label})=" for label in LABEL.findall(cell.source))
            result.append(cell)
    return result
