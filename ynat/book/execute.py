"""Run a chapter with papermill, once for each version of its code, data and settings."""

import logging
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode

from ynat.book.sources import ROOT, Source, pages
from ynat.cache import code_hash, remembered
from ynat.errors import YnatError
from ynat.settings import Settings
from ynat.study import Study

RECORD = "application/vnd.ynat.record+json"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


class ChapterError(YnatError):
    """A cell failed."""


class _ThisPython(AsyncKernelManager):
    """Starts this interpreter, whatever the user's `python3` kernel points to."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        if os.name == "posix":  # kernels that start together can pick the same TCP port
            self._sockets = tempfile.TemporaryDirectory()
            self.transport, self.ip = "ipc", str(Path(self._sockets.name) / "kernel")


def executed(source: Source, study: Study) -> NotebookNode:
    """The notebook with its outputs. Prose is not part of the key, so editing it reruns nothing."""
    notebook = parse(source)
    outputs: list[list[NotebookNode]] = remembered(_key(source, study), lambda: _run(source, study))
    for count, (cell, output) in enumerate(zip(_code_cells(notebook), outputs, strict=True), 1):
        cell.outputs, cell.execution_count = output, count
    return notebook


def parameters_of(source: Source, settings: Settings) -> dict[str, Any]:
    """A lesson is about the paper, so it never takes a researcher's data or settings."""
    if source.part == "course":
        return {"data": "paper" if settings.data == "paper" else "simulated"}
    return settings.model_dump()


def with_parameters(notebook: NotebookNode, values: dict[str, Any]) -> NotebookNode:
    """A copy whose `parameters` cell holds `values`, so that papermill can still override each one."""
    notebook = nbformat.from_dict(notebook)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source = "\n".join(f"{name} = {value!r}" for name, value in values.items())
    return notebook


def record_of(notebook: NotebookNode) -> dict[str, Any]:
    outputs = [output for cell in _code_cells(notebook) for output in cell.outputs]
    return next((output.data[RECORD] for output in outputs if RECORD in output.get("data", ())), {})


def parse(source: Source) -> NotebookNode:
    notebook = jupytext.reads(source.text, fmt="md:myst")
    notebook.metadata = nbformat.from_dict({"kernelspec": KERNEL, "language_info": {"name": "python"}})
    for number, cell in enumerate(notebook.cells):
        cell.id = f"{source.name}-{number}"
    return notebook


def _code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def _key(source: Source, study: Study) -> tuple:
    read = [page for page in pages().values() if page.is_notebook] if source.summarises else [source]
    code = [re.findall(r"^```\{code-cell\}.*?^```$", page.text, re.M | re.S) for page in read]
    facts = [path.read_bytes() for path in sorted((ROOT / "book" / "paper").glob("*.csv"))]
    titles = [study.settings.parts, *(page.title for page in read)] if source.summarises else []
    inputs = parameters_of(source, study.settings) if source.part == "course" else study.cache_key
    return source.name, code, facts, titles, inputs, code_hash(presentation=True)


def _run(source: Source, study: Study) -> list[list[NotebookNode]]:
    import papermill

    logging.getLogger("papermill").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{source.name}.ipynb"
        nbformat.write(parse(source), path)
        try:
            done = papermill.execute_notebook(
                path,
                None,
                parameters=parameters_of(source, study.settings),
                kernel_name=KERNEL["name"],
                kernel_manager_class=_ThisPython,
                progress_bar=False,
                shutdown_kernel="immediate",
            )
        except papermill.PapermillExecutionError as error:
            raise ChapterError(
                f"The chapter {source.title!r} ({source.path.name}) failed with {error.ename}: {error.evalue}\n"
                f"in this cell:\n{error.source}"
            ) from None
        except RuntimeError as error:
            raise ChapterError(f"The chapter {source.title!r} ({source.path.name}) stopped: {error}") from None
    return [cell.outputs for cell in _code_cells(done) if "injected-parameters" not in cell.metadata.get("tags", ())]
