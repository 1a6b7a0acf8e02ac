"""`ynat build`: run the chapters, render the site, and publish both with the results."""

import tempfile
import time
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from pathlib import Path

import nbformat
from filelock import FileLock, Timeout
from nbformat import NotebookNode

from ynat.book import lessons, results, site
from ynat.book.address import Address
from ynat.book.documents import Document, documents, notebooks
from ynat.book.execute import executed
from ynat.book.parameters import parameters_cell
from ynat.book.privacy import private_cache
from ynat.book.settings import Settings
from ynat.book.study import Study
from ynat.book.versions import as_download
from ynat.data.read import input_files
from ynat.errors import YnatError
from ynat.inference.extras import Extras
from ynat.runtime.cache import OWNER_ONLY, Cache, cache_dir
from ynat.runtime.parallel import workers
from ynat.runtime.progress import announcer, tracker
from ynat.runtime.publish import WORKSHOP, Destination

MOST_KERNELS = 4


def build(study: Study, out: Path, extras: Extras) -> list[Path]:
    """Write `out`/html, notebooks and results. Until all is ready, the last good ones stay as they are."""
    Address.of_this_build()  # so that a fault is reported before the work
    inputs = input_files(study.settings.data, study.settings.design, study.settings.covariates).values()
    destination = Destination(out, ("html/*", "notebooks/*", "results/*"), inputs)
    names = [f"results/{name}.csv" for name in results.NAMES] + [f"notebooks/{each.name}.ipynb" for each in notebooks()]
    destination.check(["html/index.html", *names, *(f"results/{name}" for name in extras.names(study.models))])
    workshop = out / WORKSHOP
    workshop.mkdir(parents=True, exist_ok=True)
    workshop.chmod(OWNER_ONLY)
    try:
        with FileLock(workshop / "lock", timeout=0), tempfile.TemporaryDirectory(dir=workshop) as scratch:
            for cache in (Cache(cache_dir()), study.cache):
                cache.prune()
            done, ready = _execute(study), Path(scratch)
            results.write_results(done, study, ready / "results", extras)
            _write_downloads(done, study.settings, ready / "notebooks")
            _write_downloads(done, study.public_settings, ready / "html" / "_sources")
            _write_for_students(ready / "html")
            steps = (site.render(done, study, workshop) for _ in range(1))
            (html,) = tracker.get()(steps, 1, "Rendering the site")
            return destination.publish(_files(html, "html/") | _files(ready, ""))
    except Timeout:
        raise YnatError(f"Another build is writing to {out}. Wait for it, or choose another --out.") from None


def load_study(settings: Settings, out: Path) -> Study:
    """Until the data has passed its checks, nothing is written to a new `out`."""
    folder = private_cache(out.resolve())
    study = Study.load(settings, folder if folder.exists() else None)
    return study if study.cache.folder else replace(study, cache=Cache(folder))


def _execute(study: Study) -> dict[str, NotebookNode]:
    kernels, say = min(workers(), MOST_KERNELS), announcer.get()

    def run(document: Document) -> tuple[str, NotebookNode]:
        if document.part in (*study.settings.parts.split(","), ""):
            started, notebook = time.perf_counter(), executed(document, study, cores=workers() // kernels)
            say(f"Finished {document.path.name} in {time.perf_counter() - started:.0f} s: {document.title}")
            return document.name, notebook
        text = f"# {document.title}\n\nThis build left the part out. `ynat build` without `--part` includes it."
        parameters = parameters_cell(document.notebook())
        parameters.metadata.tags.append("remove-cell")
        return document.name, nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_markdown_cell(text, id="absent"), parameters]
        )

    for model in study.models:  # here, where the fits can show their progress
        study.fit(model)
    # Slow chapters start first, and those that read the others' results last.
    order = sorted(
        notebooks(bool(study.question)),
        key=lambda each: (len(each.options.get("reads", ())), -each.options.get("seconds", 0)),
    )
    # The pool's threads only wait for kernels, and don't hold up an interrupted build.
    with ThreadPool(kernels) as pool:
        return dict(tracker.get()(pool.imap_unordered(run, order), len(order), "Running the chapters"))


def _write_downloads(done: dict[str, NotebookNode], settings: Settings, folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, notebook in done.items():
        nbformat.write(as_download(documents()[name], notebook, settings), folder / f"{name}.ipynb")


def _write_for_students(html: Path) -> None:
    course = [document for document in notebooks() if document.part == "course"]
    for lesson in course:  # so that the button in a page's header gives no solutions away
        nbformat.write(lessons.student_copy(lesson), html / "_sources" / f"{lesson.name}.ipynb")
    for name, text in lessons.for_the_cloud(course).items():
        (html / "course").mkdir(exist_ok=True)
        (html / "course" / name).write_text(text, "utf-8")


def _files(folder: Path, prefix: str) -> dict[str, Path]:
    return {prefix + path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
