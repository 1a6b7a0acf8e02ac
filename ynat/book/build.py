"""`ynat build`: run the chapters, render the site, and publish both with the result tables."""

import tempfile
from importlib import import_module
from multiprocessing.pool import ThreadPool
from pathlib import Path

import nbformat
import pandas as pd
from filelock import FileLock, Timeout
from nbformat import NotebookNode

from ynat.behaviour import measures
from ynat.book import site
from ynat.book.execute import executed, parameters_of, record_of, with_parameters
from ynat.book.sources import Source, pages
from ynat.data.table import COLUMNS
from ynat.errors import YnatError
from ynat.files import write_table
from ynat.inference.fit import save_draws
from ynat.parallel import workers
from ynat.progress import tracker
from ynat.publish import WORKSHOP, publish, refuse_foreign
from ynat.study import Study

RESULTS = ("claims", "findings", "fits", "participants")


def build(study: Study, out: Path, draws: bool = False) -> list[Path]:
    """Write `out`/html, notebooks and results. Until all is ready, the last good ones stay as they are."""
    notebooks = [page for page in pages().values() if page.is_notebook]
    names = [f"results/{name}.csv" for name in RESULTS] + [f"notebooks/{page.name}.ipynb" for page in notebooks]
    refuse_foreign(out, ["html/index.html", *names])
    workshop = out / WORKSHOP
    workshop.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(workshop / "lock", timeout=0), tempfile.TemporaryDirectory() as scratch:
            ready = Path(scratch)
            done = _execute(notebooks, study)
            _write_results(done, study, ready / "results", draws)
            (ready / "notebooks").mkdir()
            for name, notebook in done.items():
                nbformat.write(
                    with_parameters(notebook, parameters_of(pages()[name], study.settings)),
                    ready / "notebooks" / f"{name}.ipynb",
                )
            steps = (site.render(done, study, workshop) for _ in range(1))
            (html,) = tracker.get()(steps, 1, "Rendering the site")
            return publish(_files(ready, "") | _files(html, "html/"), out)
    except Timeout:
        raise YnatError(f"Another build is writing to {out}. Wait for it, or choose another --out.") from None


def _execute(notebooks: list[Source], study: Study) -> dict[str, NotebookNode]:
    def run(page: Source) -> tuple[str, NotebookNode]:
        if page.part in (*study.settings.parts.split(","), ""):
            return page.name, executed(page, study)
        text = f"# {page.title}\n\nThis build left the part out. `ynat build` without `--part` includes it."
        return page.name, nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text, id="absent")])

    import_module("ynat.inference.arviz")  # before two chapters can make the day's first import at once
    for model in study.models:  # here, where the fits can show their progress
        study.fit(model)
    # Chapters that compile a PyMC model start first, and those that read the others' results last.
    order = sorted(notebooks, key=lambda page: (page.summarises, "nuts" not in page.text, page.part != "beyond"))
    # The pool's threads only wait for kernels, and don't hold up an interrupted build.
    with ThreadPool(min(workers(), 4)) as pool:
        return dict(tracker.get()(pool.imap_unordered(run, order), len(order), "Running the chapters"))


def _write_results(done: dict[str, NotebookNode], study: Study, folder: Path, draws: bool) -> None:
    fits = [study.fit(model) for model in study.models]
    tables = {"fits": [fit.summary for fit in fits]}
    for name in sorted(done):
        for table, content in record_of(done[name]).get("tables", {}).items():
            tables.setdefault(table, []).append(pd.DataFrame(content["rows"], columns=content["columns"]))
    results = {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}
    results["participants"] = _participants(study, results["fits"])
    for name, table in results.items():
        write_table(table, folder / f"{name}.csv")
    for fit in fits if draws else ():
        save_draws(fit, folder)


def _participants(study: Study, fits: pd.DataFrame) -> pd.DataFrame:
    """One row for everyone who was read: their own columns, their behaviour and their fits."""
    trials = study.annotated(study.everyone.filter(COLUMNS))
    table = measures(trials).rename(
        columns={"das": "p_das", "rt": "rt_ms", "distinct": "sequences_used", "partial": "p_partial_das"}
    )
    table.insert(0, "completed", trials.groupby("participant")["completed"].sum())
    table.insert(0, "trials", trials.groupby("participant").size())
    table.insert(0, "exclusion_reason", study.excluded.set_index("participant")["reason"])
    table.insert(0, "excluded", table["exclusion_reason"].notna())
    wide = fits.set_index(["participant", "model"]).filter(regex="^looic$|^log_evidence$|_mean$|_sd$").unstack()
    table["best_model"] = wide["looic"][list(study.models)].idxmin(axis=1)
    wide = wide.dropna(axis=1, how="all").swaplevel(axis=1)[fits["model"].unique()]
    table = table.join(wide.set_axis(["_".join(column) for column in wide], axis=1))
    own = study.everyone.drop(columns=list(COLUMNS[1:]), errors="ignore").groupby("participant")
    return table.join(own.first().loc[:, own.nunique().max() <= 1], rsuffix="_original").reset_index()


def _files(folder: Path, prefix: str) -> dict[str, Path]:
    return {prefix + path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
