"""One lesson source gives the page, the student's notebook and the teacher's copy.

An exercise is a cell with its solution between `# BEGIN SOLUTION` and `# END SOLUTION`, followed by
a cell of assertions that ends in `passed()`.
"""

import re

import nbformat
from IPython.display import Markdown
from nbformat import NotebookNode

from ynat.book.documents import Document
from ynat.book.parameters import with_parameters

_SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION\n(.*?)\n *# END SOLUTION$", re.M | re.S)
_LINK = re.compile(r"\[([^]]+)\]\([\w-]+\.(?:ipynb|md)\)")


def passed() -> Markdown:
    return Markdown("✓ The check passed.")


def blanked(code: str) -> str:
    return _SOLUTION.sub(r'\1raise NotImplementedError("Replace this line with your code.")', code)


def student_copy(lesson: Document) -> NotebookNode:
    """Without solutions and outputs. It stands alone, so links to chapters become plain words."""
    notebook = with_parameters(lesson.notebook(), {"data": "paper"})
    for cell in notebook.cells:
        cell.source = blanked(cell.source) if cell.cell_type == "code" else _LINK.sub(r"\1 (in the book)", cell.source)
    return notebook


def versions(lesson: Document, executed: NotebookNode) -> dict[str, NotebookNode]:
    """The three notebooks, by their paths in the site's source."""
    student, teacher = (f"course/{lesson.name}-{who}.ipynb" for who in ("student", "teacher"))
    page, cells = nbformat.from_dict(executed), []
    for cell in page.cells:
        if cell.cell_type == "code" and _SOLUTION.search(cell.source):
            cells.append(
                nbformat.v4.new_markdown_cell(f"```python\n{blanked(cell.source)}\n```", id=f"{cell.id}-blank")
            )
            cell.source = _SOLUTION.sub(r"\2", cell.source)
            prompts = {"code_prompt_show": "Show the solution", "code_prompt_hide": "Hide the solution"}
            cell.metadata.update(tags=["hide-input"], mystnb=prompts)
        cells.append(cell)
    links = (
        f"Download the {{download}}`student's notebook <{student}>` or the {{download}}`teacher's copy <{teacher}>`, "
        "and open it in JupyterLab on a computer with [ynat installed](install.md). The outputs on this page come "
        "from the solutions. The [glossary](glossary.md) explains the terms."
    )
    page.cells = [cells[0], nbformat.v4.new_markdown_cell(links, id="downloads"), *cells[1:]]
    return {f"{lesson.name}.ipynb": page, student: student_copy(lesson), teacher: executed}
