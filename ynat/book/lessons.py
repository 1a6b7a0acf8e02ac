"""One lesson source gives the page, the student's notebook and the teacher's copy.

An exercise is a cell with its solution between `# BEGIN SOLUTION` and `# END SOLUTION`, followed by
a cell that calls its check in `ynat.course` and ends in `passed()`.
"""

import re

import nbformat
from IPython.display import Markdown
from nbformat import NotebookNode

from ynat.book.address import Address
from ynat.book.documents import Document
from ynat.book.parameters import with_parameters
from ynat.book.settings import Settings
from ynat.book.versions import as_download, plain

_SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION\n(.*?)\n *# END SOLUTION$", re.M | re.S)
_WITHOUT_LINKS = (
    "Keep the book open beside this notebook. Its page `{}.html` has this lesson with links to the task, the chapters "
    "and the glossary. Your teacher can say where the book is, or `ynat build` makes it, in `_build/html`."
)
_INSTALL = """\
import importlib.util

if not importlib.util.find_spec("ynat"):  # as on Colab. Restart the runtime if it asks you to.
    %pip install --quiet {}"""


def passed() -> Markdown:
    return Markdown("✓ The check passed.")


def blanked(code: str) -> str:
    return _SOLUTION.sub(r'\1raise NotImplementedError("Replace this line with your code.")', code)


def student_copy(lesson: Document) -> NotebookNode:
    """Without solutions and outputs."""
    notebook = with_parameters(lesson.notebook(), {"data": "paper"})
    for cell in notebook.cells:
        cell.source = blanked(cell.source) if cell.cell_type == "code" else plain(cell.source)
    if address := Address.of_this_build():
        notebook.cells.insert(1, nbformat.v4.new_code_cell(_INSTALL.format(address.requirement), id="install"))
    else:
        notebook.cells.insert(1, nbformat.v4.new_markdown_cell(_WITHOUT_LINKS.format(lesson.name), id="links"))
    return notebook


def versions(lesson: Document, executed: NotebookNode, settings: Settings) -> dict[str, NotebookNode]:
    """The page and its downloads, by their paths in the site's source. Only a lesson that ran has a teacher's copy."""
    student, teacher = (f"course/{lesson.name}-{who}.ipynb" for who in ("student", "teacher"))
    downloads, links = {student: student_copy(lesson)}, f"Download the {{download}}`student's notebook <{student}>`"
    if lesson.part in settings.parts.split(","):
        downloads[teacher] = as_download(lesson, executed, settings)
        links += f" or the {{download}}`teacher's copy <{teacher}>`"
    links += ", and open it in JupyterLab on a computer with [ynat installed](install.md)."
    if teacher in downloads:
        links += " The outputs on this page come from the solutions. The [glossary](glossary.md) explains the terms."
    if address := Address.of_this_build():
        places = {"Colab": address.colab(f"{lesson.name}.ipynb"), "Binder": address.binder(f"{lesson.name}.ipynb")}
        links += "\n\n" + " ".join(f"{{bdg-link-primary}}`Open in {name} <{url}>`" for name, url in places.items())
        links += " Both are untried."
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
    page.cells = [cells[0], nbformat.v4.new_markdown_cell(links, id="downloads"), *cells[1:]]
    return {f"{lesson.name}.ipynb": page, **downloads}


def for_the_cloud(lessons: list[Document]) -> dict[str, str]:
    """The files that Colab and Binder open, if this build is to be published."""
    if not (address := Address.of_this_build()):
        return {}
    files = {f"{lesson.name}.ipynb": nbformat.writes(student_copy(lesson)) for lesson in lessons}
    return files | {"requirements.txt": f"{address.requirement}\n", "runtime.txt": "python-3.14\n"}
