"""Tell what each file holds, and read it by the rules of its format."""

import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import pandas as pd

from ynat.assignment import without_play
from ynat.data import authors
from ynat.data.cells import SOME_SEQUENCE, Cells
from ynat.data.covariates import ID_HEADINGS, QUALTRICS
from ynat.data.folders import unpacked
from ynat.data.numbers import Notation
from ynat.data.problems import Problems
from ynat.data.sessions import named_by_path, with_path
from ynat.data.sheet import File, Rows, Sheet, key, keys_of, read_sheet, tables_in
from ynat.data.table import COLUMNS, OPTIONAL_COLUMNS, read_table, require
from ynat.design import DESIGN_COLUMNS
from ynat.errors import YnatError
from ynat.simulation import MAX_TRIALS

_EXPORT_KEYS = set(map(key, authors.EXPORT + authors.EXPORT_OPTIONAL))
_KNOWN_KEYS = set(map(key, COLUMNS + authors.CLEANED)) | _EXPORT_KEYS
_FOUR_MOVES = re.compile(r"\b[LDR]{4}\b", re.I)


@dataclass
class Tables:
    """What some files held, by the names that messages give them."""

    columns: Mapping[str, str] = field(default_factory=dict)  # our names for the user's
    has_design: bool = False
    ours: dict[str, pd.DataFrame] = field(default_factory=dict)
    authors: dict[str, pd.DataFrame] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    problems: Problems = field(default_factory=Problems)
    size: int = 0

    def add_file(self, name: str, source: File | pd.DataFrame) -> None:
        if isinstance(source, pd.DataFrame):
            self._add_trials(_cells_of(name, source, self.problems))
            return
        listing = unpacked(name, source)
        self.skipped |= listing.skipped
        for inner, file in listing.files.items():
            for cells in self._sheets(inner, file, self._holds_trials):
                self._add_trials(cells)

    def add_design(self, name: str, source: File | pd.DataFrame) -> None:
        if isinstance(source, pd.DataFrame):
            sheets = [_cells_of(name, source, self.problems)]
        else:
            sheets = list(self._sheets(name, source, lambda rows: bool({"goal", "grid"} & set(rows.keys))))
        for cells in sheets:
            require(
                cells, (name for name in DESIGN_COLUMNS if name not in OPTIONAL_COLUMNS), "`ynat design` writes one."
            )
            table = read_table(cells, {})
            if "forced" in table:
                vague = table.index[table["forced"] == SOME_SEQUENCE]
                cells.report("forced", vague, "a design has to name the sequence that must be played, such as LDDL.")
            self.ours[cells.sheet.name] = table.filter(["participant"]).join(without_play(table))

    def covariates(self, name: str, source: File | pd.DataFrame) -> list[Cells]:
        if isinstance(source, pd.DataFrame):
            return [_cells_of(name, source.reset_index(drop=source.index.names == [None]), self.problems)]
        return list(self._sheets(name, source, lambda rows: True, {*ID_HEADINGS, *QUALTRICS, self._key("participant")}))

    def merge(self, other: "Tables") -> None:
        self.ours |= other.ours
        self.authors |= other.authors
        self.skipped |= other.skipped
        self.problems.found |= other.problems.found
        self.problems.notes += other.problems.notes
        self._count(other.size)

    def _count(self, trials: int) -> None:
        self.size += trials
        if self.size > MAX_TRIALS:
            raise YnatError(f"The data has more than the limit of {MAX_TRIALS:,} trials. Analyse it in parts.")

    def _key(self, ours: str) -> str:
        return key(self.columns.get(ours, ours))

    def _holds_trials(self, rows: Rows) -> bool:
        """Generous, so that faulty trials are refused with their faults, and not passed over."""
        keys = set(rows.keys)
        paths_a_row = [len(_FOUR_MOVES.findall(line)) for line in map(" ".join, rows.top) if line.strip()]
        if {"grid", "default"} <= keys and not keys & {self._key("participant"), self._key("sequence")}:
            return max(paths_a_row) > 1 + ("forced" in keys)  # more than a design has
        about_trials = {self._key("sequence"), self._key("trial"), "trialn", "movestrial", "senderid"}
        if keys & about_trials and len(keys & {*_KNOWN_KEYS, *map(key, self.columns.values())}) > 1:
            return True
        return 3 * sum(map(bool, paths_a_row)) > max(3, len(paths_a_row))

    def _sheets(
        self, name: str, file: File, is_wanted: Callable[[Rows], bool], known: Collection[str] = ()
    ) -> Iterator[Cells]:
        tables = []
        with self._reporting(name):
            tables = tables_in(name, file, known or {*_KNOWN_KEYS, *map(key, self.columns.values())})
        for rows in tables:
            if not is_wanted(rows):
                self.skipped[rows.name] = f"it holds no trials (it begins {', '.join(rows.header)[:60]!r})"
                continue
            with self._reporting(rows.name):
                sheet = read_sheet(rows, _EXPORT_KEYS if _is_export(rows.keys) else rows.keys)
                # An ID such as 1.10, or the moves 1,2, say nothing about how numbers are written.
                numeric = sheet.cells.columns.difference([self._key("participant"), "participantid", "movestrial"])
                texts = (text for column in numeric for text in sheet.cells[column].cat.categories.tolist())
                notation = Notation.of(texts, rows.separator) if rows.separator else Notation()
                yield Cells(sheet, self.problems, notation)

    @contextmanager
    def _reporting(self, name: str) -> Iterator[None]:
        try:
            yield
        except YnatError as error:
            self.problems.add(name, f"the file {error}")
        except (OSError, EOFError, UnicodeError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            self.problems.add(name, f"the file can't be read ({reason}). Save or copy it again.")

    def _add_trials(self, cells: Cells) -> None:
        name, keys = cells.sheet.name, list(cells.sheet.headings)
        if _is_export(keys):
            participant = named_by_path(name).get("participant") or PurePosixPath(name.removesuffix(".gz")).stem
            home, trials = self.authors, authors.read_export(cells, participant)
        elif self._key("sequence") not in keys and {"movestrial", "blockn"} & set(keys):
            home, trials = self.authors, authors.read_cleaned(cells)
        else:
            home, trials = self.ours, self._our_format(cells)
        if trials is not None:
            home[name] = with_path(trials, name, self.problems)
            self._count(len(trials))

    def _our_format(self, cells: Cells) -> pd.DataFrame | None:
        essential = ["participant", "block", "trial", "sequence"]
        needed = essential if self.has_design else [name for name in COLUMNS if name not in OPTIONAL_COLUMNS]
        remedy = (
            "Rename a column, or map it with --column OURS=YOURS. --design can supply goal, bonus, grid and default."
        )
        if len(cells.sheet.headings) == 1:
            remedy = "Everything is in one column. Use the original file, or split the text into columns."
        named = named_by_path(cells.sheet.name)
        wanted = [self.columns.get(name, name) for name in [*needed, *self.columns] if name not in named]
        require(cells, dict.fromkeys(wanted), remedy)
        trials = read_table(cells, self.columns)
        return trials if set(essential) <= {*trials, *named} else None


def _is_export(keys: list[str]) -> bool:
    return "senderid" in keys or {"sender", "movestrial"} <= set(keys)


def _cells_of(name: str, table: pd.DataFrame, problems: Problems) -> Cells:
    if table.empty:
        raise YnatError(f"There are no rows in {name}.")
    header = list(map(str, table.columns))
    keys = keys_of(header, _KNOWN_KEYS)
    if twice := [heading for heading, each in zip(header, keys, strict=True) if keys.count(each) > 1]:
        raise YnatError(f"There are two columns named {twice[0]!r} in {name}. Rename one.")
    own = table.set_axis(keys, axis=1).set_axis(range(1, len(table) + 1))
    own.attrs = {}
    if "grid" in own and own["grid"].dtype == object:  # lists or arrays, perhaps
        own["grid"] = own["grid"].map(str, "ignore")
    return Cells(Sheet(name, own, dict(zip(keys, header, strict=True))), problems, Notation())
