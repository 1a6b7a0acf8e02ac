"""An executed chapter becomes a page of the site, and a notebook that stands alone."""

import re

import nbformat
from nbformat import NotebookNode

from ynat.book import citations, sections
from ynat.book.address import Address
from ynat.book.documents import Document
from ynat.book.execute import INTERPRETATION
from ynat.book.parameters import knobs_of, own_parameters, parameters_cell, parameters_of, with_parameters
from ynat.book.records import RECORD, record_of
from ynat.book.settings import Settings
from ynat.book.words import listed

_FOR_THE_BUILD = (RECORD, "image/svg+xml", "application/pdf")
_OF_THE_PAPER = re.compile(r"(appendix-)?(figure|table)-\d+")
_IN_AUTHORS_DATA = "In the authors' data"
_AS_BUILT = f"**{_IN_AUTHORS_DATA}, under the default settings** (a rerun does not change this text)"
# What Jupyter would show of MyST as raw markup, and what it gets instead.
_PLAIN = {
    r"^\([\w-]+\)=\n?": "",
    r"\{(?:term|ref)\}`([^`<]+?)(?: <[^>]+>)?`": r"\1",
    r"\{eq\}`([\w-]+)`": r"(\1)",
    r"\$\$ \(([\w-]+)\)$": r"\\tag{\1}$$",
    r"^:::+.*\n?|^:[\w-]+: .*\n": "",
}
_LINK = re.compile(r"\[([^]]+)\]\(([\w-]+)\.(?:md|ipynb)[^)]*\)")  # to another page


def as_page(document: Document, executed: NotebookNode, settings: Settings) -> NotebookNode:
    failed = set(record_of(executed)["failed"])
    page = with_parameters(executed, parameters_of(document, settings), complete=False)
    cells = []
    for cell in sections.for_readers(page.cells, failed):
        tags = cell.metadata.setdefault("tags", [])
        if INTERPRETATION in tags:
            cell.source = f"::::{{admonition}} {_IN_AUTHORS_DATA}\n:class: ynat-reading\n\n{cell.source}\n::::"
        if cell.cell_type == "code":
            cell.outputs = [
                output for output in _for_readers(cell.outputs) if not output.get("metadata", {}).get("in_banner")
            ]
            cell.metadata["mystnb"] = nbformat.from_dict(_display_options(cell))
        if "imports" in tags:
            tags.append("hide-input")
        if _OF_THE_PAPER.fullmatch(name := cell.metadata.get("figure") or cell.metadata.get("table", "")):
            # Sphinx's search puts a main index entry first.
            cells.append(_markdown(f"```{{index}} ! {name.replace('-', ' ').title()}\n```", f"{cell.id}-index"))
        cells.append(cell)
        if cell is parameters_cell(page) and (changed := _quick_changes(document, settings)):
            cells.append(_markdown(f"> **Note.** This is a quick build, with {changed}.", "quick"))
    page.cells = cells
    return page


def as_download(document: Document, executed: NotebookNode, settings: Settings) -> NotebookNode:
    """It keeps the sections that this data could not support, for a rerun on other data."""
    unexplained = {condition for condition, needs in record_of(executed)["failed"].items() if not needs}
    notebook, cells = with_parameters(executed, parameters_of(document, settings)), []
    for cell in notebook.cells:
        if unexplained.intersection(cell.metadata.get("conditions", ())):
            continue
        cells.append(cell)
        if cell.cell_type == "code":
            cell.outputs = _for_readers(cell.outputs)
        if caption := cell.metadata.get("caption"):
            cells.append(_markdown(caption, f"{cell.id}-caption"))
        if INTERPRETATION in cell.metadata.get("tags", ()):
            cell.source = f"{_AS_BUILT}\n\n{cell.source}"
    for cell in cells:
        if cell.cell_type == "markdown":
            cell.source = plain(cell.source)
        for output in cell.get("outputs", ()):
            if "text/markdown" in output.get("data", ()):
                output.data["text/markdown"] = plain(output.data["text/markdown"])
    notebook.cells = cells
    return notebook


def _for_readers(outputs: list[NotebookNode]) -> list[NotebookNode]:
    for output in outputs:
        for kind in _FOR_THE_BUILD:
            output.get("data", {}).pop(kind, None)
    return [output for output in outputs if output.get("data") != {}]


def _display_options(cell: NotebookNode) -> dict:
    options: dict = {}
    alts = [cell.metadata.get("alt"), *(output.get("metadata", {}).get("alt") for output in cell.outputs)]
    if alt := next(filter(None, alts), None):
        options["image"] = {"alt": alt}
    if caption := cell.metadata.get("caption"):
        options["figure"] = {"caption": caption, "caption_before": "table" in cell.metadata}
    if "imports" in cell.metadata.tags:
        options |= {"code_prompt_show": "Show the imports", "code_prompt_hide": "Hide the imports"}
    if "hide-output" in cell.metadata.tags:
        options |= {"code_prompt_show": "Show the result", "code_prompt_hide": "Hide the result"}
    return options


def _quick_changes(document: Document, settings: Settings) -> str:
    if not (settings.quick and "quick" in document.options):
        return ""
    usual, now = own_parameters(document), knobs_of(document, settings)
    return listed(
        (f"`{name}` at {now[name]:,} in place of {usual[name]:,}" for name in now if now[name] != usual[name]), ""
    )


def plain(text: str) -> str:
    """Markdown that needs nothing but Jupyter. A link to another page leads to the published site, or nowhere."""
    for pattern, replacement in _PLAIN.items():
        text = re.sub(pattern, replacement, text, flags=re.M)
    address = Address.of_this_build()
    text = _LINK.sub(lambda link: f"[{link[1]}]({address.page(link[2])})" if address else link[1], text)
    return citations.spelled_out(text)


def _markdown(text: str, name: str) -> NotebookNode:
    return nbformat.v4.new_markdown_cell(text, id=name)
