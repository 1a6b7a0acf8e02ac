"""Run a chapter with papermill, once for each version of its code, data and settings."""

import logging
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode

from ynat.book.documents import KERNEL, ROOT, Document, notebooks
from ynat.book.parameters import knobs_of, parameters_of
from ynat.book.privacy import CACHE_VARIABLE
from ynat.book.records import record_of
from ynat.book.study import Study
from ynat.errors import YnatError
from ynat.runtime.cache import Cache, cache_dir, code_hash
from ynat.runtime.files import stamp
from ynat.runtime.parallel import workers

INTERPRETATION = "authors-data"  # the tag of a paragraph that is written about the authors' data
_INLINE = re.compile(r"\{eval\}`([^`]+)`")
_LAST_CELL = "from ynat.book.chapter import report_modules; report_modules()"
# Otherwise glibc hands each of a fit's short-lived arrays back to the system, which costs a tenth of the time.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**27), "MALLOC_MMAP_THRESHOLD_": str(2**24)}


class ChapterError(YnatError):
    """A cell failed."""


def executed(document: Document, study: Study, cores: int | None = None) -> NotebookNode:
    """The notebook with its outputs and inline values. Prose is not part of the key, so editing it reruns nothing."""
    notebook = document.notebook()
    if not document.is_interpreted(study.settings):
        notebook.cells = [cell for cell in notebook.cells if INTERPRETATION not in cell.metadata.get("tags", ())]
    program = [_as_code(cell) for cell in notebook.cells]
    to_run = [cell for cell in program if cell] + [nbformat.v4.new_code_cell(_LAST_CELL)]
    cache = study.cache if document.needs_study else Cache(cache_dir())
    outputs = cache.remember(
        _key(document, [cell.source for cell in to_run], study),
        lambda: _run(document, to_run, study, cores or workers()),
        is_current=lambda found: all(stamp(file) == was for file, was in _recorded(found[-1])["modules"].items()),
    )
    ran = [cell for cell, code in zip(notebook.cells, program, strict=True) if code]
    for count, (cell, output) in enumerate(zip(ran, outputs[:-1], strict=True), 1):
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = output, count
        else:
            values = _recorded(output)["inline"]
            cell.source = _INLINE.sub(lambda role: values[role[1]], cell.source)  # noqa: B023
    return notebook


def records_of(part: str, study: Study) -> dict[str, dict[str, dict[str, Any]]]:
    """What each chapter of a part reported, if this run has that part. One that has not run yet is run now."""
    chapters = [each for each in notebooks(bool(study.question)) if each.part == part and "reads" not in each.options]
    built = part in study.settings.parts.split(",")
    return {each.name: record_of(executed(each, study)) for each in chapters if built}


def _as_code(cell: NotebookNode) -> NotebookNode | None:
    """A code cell, or one that works out a paragraph's inline values."""
    if cell.cell_type == "code":
        return nbformat.v4.new_code_cell(cell.source, metadata={"tags": cell.metadata.get("tags", [])})
    if roles := _INLINE.findall(cell.source):
        values = ", ".join(f"{role!r}: ({role})" for role in roles)
        return nbformat.v4.new_code_cell(f"from ynat.book.chapter import fill_in; fill_in({{{values}}})")
    return None


def _recorded(outputs: list[NotebookNode]) -> dict[str, dict[str, Any]]:
    return record_of(nbformat.from_dict({"cells": [{"source": "", "outputs": outputs}]}))


def _key(document: Document, code: list[str], study: Study) -> tuple:
    facts = [path.read_bytes() for path in sorted((ROOT / "book" / "paper").glob("*.csv"))]
    if not document.needs_study:
        inputs: Any = parameters_of(document, study.settings)
    else:
        read = [records_of(part, study) for part in document.options.get("reads", ())]
        titles = [each.title for each in notebooks()] if read else []
        inputs = study.cache_key, knobs_of(document, study.settings), read, titles, read and study.settings.is_default
    return document.name, code, facts, inputs, code_hash(presentation=True), os.environ.get("PYTHONPATH")


def _kernel(environment: dict[str, str]) -> type[AsyncKernelManager]:
    class ThisPython(AsyncKernelManager):
        """Starts this interpreter, whatever the user's `python3` kernel points to."""

        def __init__(self, **options: Any) -> None:
            super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
            if os.name == "posix":  # kernels that start together can pick the same TCP port
                self._sockets = tempfile.TemporaryDirectory()
                self.transport, self.ip = "ipc", str(Path(self._sockets.name) / "kernel")

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, env=environment)

    return ThisPython


def _run(document: Document, cells: list[NotebookNode], study: Study, cores: int) -> list[list[NotebookNode]]:
    import papermill

    logging.getLogger("papermill").setLevel(logging.ERROR)
    environment = (
        _KEEP_FREED_MEMORY | os.environ | {"YNAT_WORKERS": str(cores), CACHE_VARIABLE: str(study.cache.folder or "")}
    )
    environment.pop("MPLBACKEND", None)  # so that the kernel draws into the notebook
    name = f"The chapter {document.title!r} ({document.path.name})"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{document.name}.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=document.notebook().metadata), path)
        try:
            done = papermill.execute_notebook(
                path,
                None,
                parameters=parameters_of(document, study.settings),
                kernel_name=KERNEL["name"],
                kernel_manager_class=_kernel(environment),
                progress_bar=False,
                shutdown_kernel="immediate",
            )
        except papermill.PapermillExecutionError as error:
            raise ChapterError(
                f"{name} failed with {error.ename}: {error.evalue}\nin this cell:\n{error.source}"
            ) from None
        except RuntimeError as error:
            raise ChapterError(f"{name} stopped: {error}") from None
    ran = (cell for cell in done.cells if "injected-parameters" not in cell.metadata.get("tags", ()))
    # Libraries' remarks on stderr hold this machine's paths, and the pages say what matters of them.
    return [[output for output in cell.outputs if output.get("name") != "stderr"] for cell in ran]
