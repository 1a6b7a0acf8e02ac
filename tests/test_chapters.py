"""How the chapters are written, checked without running them."""

import ast
import subprocess
import sys

import pytest

from ynat.book.documents import notebooks
from ynat.book.execute import INTERPRETATION

CHAPTERS = [document for document in notebooks() if document.part in ("replication", "beyond", "planning")]
each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)


def visible_cells(chapter):
    code = (cell for cell in chapter.notebook().cells if cell.cell_type == "code")
    return [cell for cell in code if "remove-input" not in cell.metadata.get("tags", ())]


@each_chapter
def test_visible_code_uses_only_names_from_visible_cells(chapter):
    code = "\n".join(cell.source for cell in visible_cells(chapter))
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", "-"]
    done = subprocess.run(command, input=code, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


@each_chapter
def test_a_visible_cell_ends_in_its_result(chapter):
    for cell in visible_cells(chapter):
        opens = "open_study" in cell.source or "use_the_books_look" in cell.source
        is_setup = opens or {"parameters", "imports"} & set(cell.metadata.get("tags", ()))
        assert is_setup or isinstance(ast.parse(cell.source).body[-1], ast.Expr | ast.For | ast.FunctionDef), (
            cell.source
        )


@each_chapter
def test_only_paragraphs_about_the_authors_data_hold_computed_numbers(chapter):
    """A rerun with plain papermill leaves prose as it is, so any other such number would go stale."""
    for cell in chapter.notebook().cells:
        assert "{eval}" not in cell.source or INTERPRETATION in cell.metadata.get("tags", ())


@each_chapter
def test_no_condition_is_lost(chapter):
    """jupytext drops a condition that has no text below it."""
    assert sum("if" in cell.metadata for cell in chapter.notebook().cells) == chapter.text.count('+++ {"if"')
