"""The one reader: files in any of the accepted formats become the trial table."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from ynat import task
from ynat.data import paper
from ynat.data.answers import with_answers
from ynat.data.authors import check_exports
from ynat.data.checks import check_rows, without_copies
from ynat.data.covariates import with_covariates
from ynat.data.doubts import check_doubts
from ynat.data.folders import OWN_OUTPUT, Listing, data_files
from ynat.data.formats import Tables
from ynat.data.own_columns import harmonised
from ynat.data.pairing import with_design
from ynat.data.problems import DOUBTS, Note, Problems
from ynat.data.sessions import session_order, typed, without_gaps
from ynat.data.sheet import File
from ynat.data.table import COLUMNS, OPTIONAL_COLUMNS
from ynat.errors import DataWarning, YnatError, unknown
from ynat.runtime.parallel import parallel_map, workers
from ynat.simulation import simulated_cohort

type Source = str | PathLike[str] | pd.DataFrame

BUILT_IN = ("paper", "simulated")
WORTH_PROCESSES = 50_000_000  # bytes


@dataclass(frozen=True)
class Reading:
    trials: pd.DataFrame
    notes: list[Note]
    covariates: list[str]  # the columns that came from that file


def read_trials(
    source: Source,
    design: Source | None = None,
    columns: Mapping[str, str] | None = None,
    accept: str | Iterable[str] = (),
    covariates: Source | None = None,
) -> pd.DataFrame:
    """The trial table of `source`: "paper", "simulated", a file, a folder or a DataFrame.

    `design` supplies design columns that the data lack. `columns` maps our column names to the
    data's, such as {"participant": "Subject"}. Nobody is dropped. All problems are raised at once.
    `accept` names doubts that are not to stop the reading. The table remembers them in its `attrs`.
    `covariates` has one row a participant, or a participant and session, and is joined by ID.

    >>> read_trials("simulated").participant.nunique()
    70
    """
    reading = read(source, design, columns, accept, covariates)
    for note in reading.notes:
        warnings.warn(note.text, DataWarning, stacklevel=2)
    return reading.trials


def read(
    source: Source,
    design: Source | None,
    columns: Mapping[str, str] | None,
    accept: str | Iterable[str],
    covariates: Source | None = None,
) -> Reading:
    """As `read_trials`, but its notes are returned and not warned of."""
    if not isinstance(source, str | PathLike | pd.DataFrame):
        raise YnatError(f"Give one trial table or one path, not a {type(source).__name__}.")
    columns = {name.strip().lower(): theirs for name, theirs in (columns or {}).items()}
    for name in columns:
        if name not in COLUMNS:
            raise unknown("column (our name comes first, then yours):", name, COLUMNS)
    if isinstance(source, str) and source in BUILT_IN:
        if design is not None or columns:
            raise YnatError(f"The {source!r} data has its own design and column names. Leave those options out.")
        source = paper.fetch(paper.TRIALS) if source == "paper" else simulated_cohort()
    plan = None if design is None else read_design(design)
    tables = Tables(columns, plan is not None, problems=Problems(doubts_named(accept)))
    if isinstance(source, pd.DataFrame):
        tables.problems.accepted |= doubts_named(source.attrs.get("accept", ()))
        tables.add_file("the table", source)
    else:
        _add_files(tables, data_files(source, but=[design, covariates]))

    problems, parts = tables.problems, []
    if tables.ours:
        ours = _joined(tables.ours)
        parts.append(ours if plan is None else with_design(ours, plan, problems))
    if tables.authors:
        paired = with_design(_joined(tables.authors), paper.design() if plan is None else plan, problems)
        parts.append(check_exports(paired, problems))
    if not parts:
        _refuse_nothing(tables)
    trials = with_answers(without_gaps(pd.concat(parts), problems))
    own_columns = set(trials)
    if covariates is not None:
        sheets = tables.covariates(*_named(covariates, "covariates"))
        trials = with_covariates(trials, sheets, columns.get("participant", ""), problems)
    trials = _in_order(without_copies(harmonised(trials, problems), problems), problems)
    check_doubts(trials, problems)
    problems.raise_any()
    trials = trials.reset_index(drop=True)
    if problems.accepted:
        trials.attrs["accept"] = sorted(problems.accepted)
    return Reading(
        trials, _skipped(tables.skipped) + problems.notes, [name for name in trials if name not in own_columns]
    )


def read_design(source: Source) -> pd.DataFrame:
    """The design "paper", or one from a file with the columns block, trial, goal, bonus, grid and default."""
    if isinstance(source, str) and source == "paper":
        return paper.design()
    tables = Tables()
    tables.add_design(*_named(source, "design"))
    if not tables.ours:
        _refuse_nothing(tables)
    return _in_order(without_gaps(_joined(tables.ours), tables.problems), tables.problems).reset_index(drop=True)


def _named(source: Source, role: str) -> tuple[str, Path | pd.DataFrame]:
    """One table or file, with the name that messages give it."""
    if isinstance(source, pd.DataFrame):
        return f"the {role}", source
    if not (path := Path(source).expanduser()).is_file():
        others = ", or 'paper'" if role == "design" else ""
        raise YnatError(f"The {role} file {path} does not exist. Give a file's path{others}.")
    return path.name, path


def doubts_named(accept: str | Iterable[str]) -> frozenset[str]:
    names = re.findall(r"\w+", (accept if isinstance(accept, str) else " ".join(accept)).lower())
    for name in names:
        if name not in DOUBTS:
            raise unknown("doubt", name, DOUBTS)
    return frozenset(names)


def input_files(data: str, design: str | None, covariates: str | None) -> dict[str, Path]:
    """The user's files that `read` would open, by name."""
    found = {} if data in BUILT_IN else data_files(data, but=[design, covariates]).files
    files = {name: file for name, file in found.items() if isinstance(file, Path)}
    for role, path in {"design": design, "covariates": covariates}.items():
        if path and path != "paper":
            files[f"{Path(path).name} ({role})"] = Path(path).expanduser()
    return files


def _add_files(tables: Tables, listing: Listing) -> None:
    """In one batch, or in one for each worker where there is enough to read."""
    files = list(listing.files.items())
    size = sum(file.stat().st_size for _, file in files if isinstance(file, Path) and file.exists())
    step = math.ceil(len(files) / (workers() if size > WORTH_PROCESSES else 1))
    batches = [files[start : start + step] for start in range(0, len(files), step)]
    read_batch = partial(_read_batch, columns=tables.columns, has_design=tables.has_design)
    tables.skipped |= listing.skipped
    for batch in parallel_map(read_batch, batches, "Reading") if len(batches) > 1 else map(read_batch, batches):
        tables.merge(batch)


def _read_batch(files: list[tuple[str, File]], columns: Mapping[str, str], has_design: bool) -> Tables:
    tables = Tables(columns, has_design)
    for name, file in files:
        tables.add_file(name, file)
    return tables


def _refuse_nothing(tables: Tables) -> None:
    if not tables.problems.found:
        for name, reason in (tables.skipped or {"the data": "it is empty"}).items():
            tables.problems.add(name, f"{reason}. A table needs columns such as block and trial, and one row a trial.")
    tables.problems.raise_any()


def _skipped(skipped: Mapping[str, str]) -> list[Note]:
    by_reason = defaultdict(list)
    for name, reason in skipped.items():
        by_reason[reason].append(name)
    notes = []
    for reason, names in by_reason.items():
        public = "" if reason == OWN_OUTPUT else "Some files or sheets held no new trials, and were skipped."
        notes.append(Note(f"Skipped, because {reason}: {', '.join(names)}", public))
    return notes


def _joined(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A heading is spelled as in the first file that has it."""
    spelling: dict[str, str] = {}
    for name in (name for part in parts.values() for name in part):
        spelling.setdefault(name.casefold(), name)
    renamed = {
        file: part.set_axis([spelling[name.casefold()] for name in part], axis=1) for file, part in parts.items()
    }
    return pd.concat(renamed, names=["file", "row"])


def _in_order(table: pd.DataFrame, problems: Problems) -> pd.DataFrame:
    """The table with its final types, rows and columns, if it has no problem."""
    table = table.drop(columns=[name for name in OPTIONAL_COLUMNS if name in table and table[name].isna().all()])
    check_rows(table, problems)
    problems.raise_any()
    if "bonus_value" in table:
        table["bonus_value"] = table["bonus_value"].fillna(task.BONUS_VALUE)
    if "simulated" in table:
        marks = table.pop("simulated").fillna(0).astype(int)
        table = table.assign(simulated=marks) if marks.any() else table
    table = table.astype(dict.fromkeys(("block", "trial", "goal", "bonus"), int))
    table["grid"] = pd.Categorical(table["grid"], sorted(table["grid"].unique()))
    order = table[["block", "trial"]].assign(visit=session_order(table, problems), person=0)
    problems.raise_any()
    if "participant" in table:
        people = sorted(table["participant"].unique(), key=_natural)
        order["person"] = pd.Categorical(table["participant"], people).codes
    if "session" in table:
        table["session"] = typed(table["session"])
    rows = order.reset_index(drop=True).sort_values(["person", "visit", "block", "trial"]).index
    ours = [name for name in COLUMNS if name in table]
    return table.iloc[rows][ours + [name for name in table if name not in ours]]


def _natural(name: str) -> tuple[str, str]:
    """Sorts p2 before p10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(30), name), name
