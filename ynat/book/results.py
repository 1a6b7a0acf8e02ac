"""The folder `results`: tables and figures for the researcher, with the real IDs."""

import base64
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd
from nbformat import NotebookNode

from ynat.analysis.behaviour import measures
from ynat.book import citations
from ynat.book.manuscript import methods
from ynat.book.records import record_of, records_in, unpacked
from ynat.book.study import Study
from ynat.data.read import BUILT_IN
from ynat.inference.extras import Extras, write_extras
from ynat.inference.fit import Fit
from ynat.runtime.files import write_table

NAMES = ("claims", "findings", "fits", "participants", "tests", "sources")
FOR_OWNER = 0o600


def write_results(chapters: dict[str, NotebookNode], study: Study, folder: Path, extras: Extras) -> None:
    ids, whole = study.identities["participant"], [study.fit(model) for model in study.models]
    fits = [study.fit(model, by=study.settings.by or None) for model in study.models]
    parts = defaultdict(list, fits=[fit.summary for fit in fits])
    for name in sorted(chapters):
        for table, content in record_of(chapters[name])["results"].items():
            parts[table].append(unpacked(content))
    tables = {name: pd.concat(each, ignore_index=True) for name, each in parts.items()}
    tables["participants"] = _participants(study, pd.concat(fit.summary for fit in whole))
    tables |= {name: _under_real_ids(tables[name], ids) for name in ("fits", "shrunken") if name in tables}
    tables["sources"] = pd.DataFrame(study.sources.items(), columns=["file", "sha256"])
    if study.settings.hides_ids:
        tables["key"] = ids.reset_index()
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
    write_extras([_named(fit, ids) for fit in fits], extras, folder)
    if study.settings.data not in BUILT_IN:
        for path in folder.iterdir():  # so far, just the files that name people
            path.chmod(FOR_OWNER)

    for name, notebook in chapters.items():
        _write_figures_and_tables(name, notebook, folder)
        for title, text in record_of(notebook)["texts"].items():
            (folder / f"{title}.md").write_text(f"# {title.capitalize()}\n\n{text}\n", "utf-8")
    text = methods(study)
    cited = "\n".join(f"- {reference}" for reference in citations.references(text))
    (folder / "methods.md").write_text(
        f"# Methods\n\n{citations.spelled_out(text)}\n\n# References\n\n{cited}\n", "utf-8"
    )
    (folder / "references.bib").write_bytes(citations.BIBLIOGRAPHY.read_bytes())


def _named(fit: Fit, ids: pd.Series) -> Fit:
    """The fit under the real IDs, in their order."""
    in_order = sorted(fit.played.values(), key=lambda each: ids.index.get_loc(each.owner["participant"]))
    played, posteriors = {}, {}
    for coded in in_order:
        owner = coded.owner | {"participant": ids[coded.owner["participant"]]}
        named = replace(coded, owner=owner)
        played[named.key] = named
        if coded.key in fit.posteriors:
            posteriors[named.key] = fit.posteriors[coded.key]
    return replace(fit, played=played, posteriors=posteriors)


def _under_real_ids(fits: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    place = pd.DataFrame(
        {"model": pd.factorize(fits["model"])[0], "person": ids.index.get_indexer(fits["participant"])}
    )
    return fits.assign(participant=fits["participant"].map(ids)).loc[
        place.sort_values(["model", "person"], kind="stable").index
    ]


def _participants(study: Study, fits: pd.DataFrame) -> pd.DataFrame:
    """One row for everyone who was read: their behaviour, their fits and their own columns."""
    trials = study.annotated(study.everyone)
    reason = study.excluded.set_index("participant")["reason"].reindex(study.identities.index)
    counts = trials.groupby("participant")["completed"].agg(trials="size", completed="sum")
    table = pd.DataFrame(
        {"participant": study.identities["participant"], "excluded": reason.notna(), "exclusion_reason": reason}
    )
    wide = fits.set_index(["participant", "model"]).filter(regex="^looic$|^log_evidence$|_mean$|_sd$").unstack()
    table = (
        table.join(counts).join(measures(trials)).assign(best_model=wide["looic"][list(study.models)].idxmin(axis=1))
    )
    wide = wide.dropna(axis=1, how="all").swaplevel(axis=1)[fits["model"].unique()]
    table = table.join(wide.set_axis(["_".join(column) for column in wide], axis=1))
    return table.join(study.identities.drop(columns="participant"), rsuffix="_original")


def _write_figures_and_tables(chapter: str, notebook: NotebookNode, folder: Path) -> None:
    """Each under the name that its cell gives it. A figure without one is numbered within its chapter."""
    figures = [
        (cell, out.data)
        for cell in notebook.cells
        for out in cell.get("outputs", ())
        if "application/pdf" in out.get("data", ())
    ]
    for place, (cell, data) in enumerate(figures, 1):
        path = folder / "figures" / cell.metadata.get("figure", f"{chapter}-{place}")
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".svg").write_text(data["image/svg+xml"], "utf-8")
        path.with_suffix(".pdf").write_bytes(base64.b64decode(data["application/pdf"]))
    shown = [(cell, record["shown"]) for cell in notebook.cells for record in records_in(cell) if "shown" in record]
    for cell, each in shown:
        if "table" in cell.metadata:
            write_table(unpacked(each["table"]), folder / "tables" / f"{cell.metadata.table}.csv")
