"""The one reader: files in any of the accepted formats become the trial table."""

import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ynat import task
from ynat.data import authors, paper
from ynat.data.cells import Cells
from ynat.data.checks import check_rows
from ynat.data.folders import data_files, unpacked
from ynat.data.pairing import check_pairing, with_design
from ynat.data.plausibility import warn_of_doubts
from ynat.data.problems import Problems
from ynat.data.sheet import File, Sheet, key, read_sheet
from ynat.data.table import COLUMNS, DESIGN_COLUMNS, OPTIONAL_COLUMNS, TRIAL_COLUMNS, read_table, require
from ynat.errors import YnatError, unknown
from ynat.parallel import parallel_map, workers
from ynat.simulation import MAX_TRIALS, simulated_cohort

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

WORTH_PROCESSES = 50_000_000  # bytes
_EXPORT_KEYS = set(map(key, authors.EXPORT))
_KNOWN_KEYS = set(map(key, COLUMNS + authors.CLEANED)) | _EXPORT_KEYS


def read_trials(source: Source, design: Source | None = None, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """The trial table of `source`: "paper", "simulated", a file, a folder or a DataFrame.

    `design` supplies design columns that the data lack. `columns` maps our column names to the
    data's, such as {"participant": "Subject"}. Nobody is dropped. All problems are raised at once.

    >>> read_trials("simulated").participant.nunique()
    70
    """
    if not isinstance(source, str | PathLike | pd.DataFrame):
        raise YnatError(f"Give one trial table or one path, not a {type(source).__name__}.")
    columns = {name.strip().lower(): theirs for name, theirs in (columns or {}).items()}
    for name in (name for name in columns if name not in COLUMNS):
        raise unknown("column (our name comes first, then yours):", name, COLUMNS)
    if isinstance(source, str) and source in ("paper", "simulated"):
        if design is not None or columns:
            raise YnatError(f"The {source!r} data has its own design and column names. Leave those options out.")
        source = paper.fetch(paper.TRIALS) if source == "paper" else simulated_cohort()
    read = partial(_read_batch, columns=columns, design=None if design is None else read_design(design))
    batches = _batches(source, design)
    problems = Problems()
    parts: dict[str, pd.DataFrame] = {}
    for tables, found in [read(batches[0])] if len(batches) == 1 else parallel_map(read, batches, "Reading"):
        parts |= tables
        problems.found |= found.found
    _check_size(sum(len(part) for part in parts.values()))
    trials = _finish(parts, problems)
    if not isinstance(source, pd.DataFrame):
        warn_of_doubts(trials)
    return trials


def read_design(source: Source) -> pd.DataFrame:
    """The design "paper", or one from a file with the columns block, trial, goal, bonus, grid and default."""
    if isinstance(source, str) and source == "paper":
        return paper.design()
    if not isinstance(source, pd.DataFrame) and not (source := Path(source).expanduser()).is_file():
        raise YnatError(f"The design file {source} does not exist. Give a file's path, or 'paper'.")
    problems, parts = Problems(), {}
    if cells := _open(source.name if isinstance(source, Path) else "the design", source, {}, problems):
        require(cells, ("block", "trial", *DESIGN_COLUMNS), "`ynat design` writes an example.")
        table = read_table(cells, {})
        parts[cells.sheet.name] = table.filter(["participant", "block", "trial", *DESIGN_COLUMNS, "bonus_value"])
    return _finish(parts, problems)


def _batches(source: Source, design: Source | None) -> list[dict[str, Path | pd.DataFrame]]:
    """One batch, or one for each worker where there is enough to read."""
    if isinstance(source, pd.DataFrame):
        return [{"the table": source}]
    files = list(data_files(source, but=design).items())
    large = sum(path.stat().st_size for _, path in files) > WORTH_PROCESSES
    step = -(-len(files) // (workers() if large else 1))
    return [dict(files[start : start + step]) for start in range(0, len(files), step)]


def _read_batch(
    batch: dict[str, Path | pd.DataFrame], columns: Mapping[str, str], design: pd.DataFrame | None
) -> tuple[dict[str, pd.DataFrame], Problems]:
    problems, parts, papers, size = Problems(), {}, cache(paper.design), 0
    for outer, source in batch.items():
        for name, each in unpacked(outer, source).items() if isinstance(source, Path) else [(outer, source)]:
            cells = _open(name, each, columns, problems)
            if cells and (part := _read_any(cells, columns, design, papers)) is not None:
                parts[name] = part
                _check_size(size := size + len(part))
    return parts, problems


def _check_size(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise YnatError(f"The data has more than the limit of {MAX_TRIALS:,} trials. Analyse it in parts.")


def _open(name: str, source: File | pd.DataFrame, columns: Mapping[str, str], problems: Problems) -> Cells | None:
    if isinstance(source, pd.DataFrame):
        own = source.rename(columns=key)
        headings = dict(zip(own.columns, map(str, source.columns), strict=True))
        sheet = Sheet(
            name,
            own.loc[:, ~own.columns.duplicated()].set_axis(range(1, len(own) + 1)),
            headings,
            0,
            [],
        )
    else:
        try:
            known = _KNOWN_KEYS | set(map(key, columns.values()))
            sheet = read_sheet(name, source, known, lambda keys: _EXPORT_KEYS if _is_export(keys) else keys)
        except YnatError as error:
            problems.add(name, f"the file {error}")
            return None
        except (OSError, UnicodeError, zipfile.BadZipFile, zlib.error) as error:
            problems.add(name, f"the file can't be read ({getattr(error, 'strerror', error)}). Save or copy it again.")
            return None
    if sheet.cells.empty:
        problems.add(sheet.name, "the file is empty below its header. It needs one row a trial.")
        return None
    return Cells(sheet, problems)


def _is_export(keys: list[str]) -> bool:
    return "senderid" in keys or {"sender", "movestrial"} <= set(keys)


def _read_any(
    cells: Cells, columns: Mapping[str, str], design: pd.DataFrame | None, papers: Callable[[], pd.DataFrame]
) -> pd.DataFrame | None:
    keys = list(cells.sheet.headings)
    is_export = _is_export(keys)
    if is_export or (key(columns.get("sequence", "sequence")) not in keys and {"movestrial", "blockn"} & set(keys)):
        trials = authors.read_export(cells, Path(cells.sheet.name).stem) if is_export else authors.read_cleaned(cells)
        if trials is None:
            return None
        trials = with_design(cells, trials, papers() if design is None else design)
        return authors.check_export(cells, trials) if is_export else check_pairing(cells, trials)
    needed = [*TRIAL_COLUMNS, *(DESIGN_COLUMNS if design is None else ()), *columns]
    remedy = "Rename a column, or map it with --column OURS=YOURS. --design can supply goal, bonus, grid and default."
    if len(keys) == 1:
        remedy = "Everything is in one column. Use the original file, or split the text into columns."
    complete = require(cells, dict.fromkeys(columns.get(name, name) for name in needed), remedy)
    trials = read_table(cells, columns)
    if not complete:  # without participants, every trial would seem duplicated
        return trials if "participant" in trials else None
    return trials if design is None else check_pairing(cells, with_design(cells, trials, design))


def _finish(parts: dict[str, pd.DataFrame], problems: Problems) -> pd.DataFrame:
    if parts:
        table = pd.concat(parts, names=["file", "row"])
        check_rows(table, problems)
    problems.raise_any()
    if "bonus_value" in table:
        table["bonus_value"] = table["bonus_value"].fillna(task.BONUS_VALUE)
    table = table.drop(columns=[name for name in OPTIONAL_COLUMNS if name in table and table[name].isna().all()])
    table = table.astype(dict.fromkeys(("block", "trial", "goal", "bonus"), int))
    table["grid"] = pd.Categorical(table["grid"], sorted(table["grid"].unique()))
    order = table[["block", "trial"]]
    if "participant" in table:
        people = sorted(table["participant"].unique(), key=_natural)
        order = order.assign(person=pd.Categorical(table["participant"], people).codes)[["person", "block", "trial"]]
    rows = order.reset_index(drop=True).sort_values(list(order)).index
    ours = [name for name in COLUMNS if name in table]
    return table.iloc[rows][ours + [name for name in table if name not in ours]].reset_index(drop=True)


def _natural(name: str) -> tuple[str, str]:
    """Sorts p2 before p10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(30), name), name
