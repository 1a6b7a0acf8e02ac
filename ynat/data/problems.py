"""What the reader has to say about its input, gathered so that it is reported at once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from ynat.errors import YnatError

ROWS_SHOWN, PROBLEMS_SHOWN_A_COLUMN = 12, 25

# Data that raises one of these is refused, unless the researcher accepts the doubt by its name.
DOUBTS = {
    "points": "The recorded points do not fit the grids.",
    "reward": "The recorded rewards do not follow from the points and goals.",
    "bonus": "The bonuses that were paid do not fit the bonus blocks.",
    "values": "Some outcomes are impossible in this task.",
    "rt": "Some reaction times are not on the scale of milliseconds.",
    "copies": "Some participants' trials are copies of another's.",
    "case": "Some IDs differ only in letter case.",
    "numbering": "Nothing shows that the data's blocks and trials were matched to the design rightly.",
    "mixed": "Simulated agents are pooled with real participants.",
}


class DataError(YnatError):
    """One or more problems in the data, one a line."""


@dataclass(frozen=True)
class Note:
    text: str
    public: str = ""  # the same without names of people or files, if a book's reader should know it
    is_doubt: bool = False


@dataclass
class Problems:
    accepted: frozenset[str] = frozenset()
    found: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def add(self, file: str, message: str, rows: Iterable[int] = (), column: str = "") -> None:
        self.found.setdefault((file, column), []).append(f"{_place(file, rows, column)}: {message}")

    def add_rows(self, rows: pd.Index, column: str, message: str) -> None:
        """`rows` are those of a table that is indexed by file and row."""
        for file, numbers in rows.to_frame(index=False).groupby("file", sort=False)["row"]:
            self.add(str(file), message, numbers, column)

    def doubt(self, name: str, rows: pd.Index, column: str, evidence: str, remedy: str) -> None:
        if rows.empty:
            return
        text = f"{place_of(rows, column)}: {evidence}"
        if name in self.accepted:
            self.notes.append(Note(f"Accepted doubt '{name}'. {text}", DOUBTS[name], is_doubt=True))
        else:
            way_out = f"If the data is right as it is, add --accept {name} (in Python, accept='{name}')."
            self.found.setdefault(("", name), []).append(f"{text} {remedy} {way_out}")

    def raise_any(self) -> None:
        lines, count = [], sum(map(len, self.found.values()))
        for (file, column), messages in self.found.items():
            lines += messages[:PROBLEMS_SHOWN_A_COLUMN]
            if (hidden := len(messages) - PROBLEMS_SHOWN_A_COLUMN) > 0:
                lines.append(f"{file}, column {column}: {hidden:,} more problems like these.")
        if lines:
            raise DataError("\n- ".join([f"{count:,} problem{'' if count == 1 else 's'} in the data:", *lines]))


def place_of(rows: pd.Index, column: str) -> str:
    """Where these rows begin, in a table that is indexed by file and row."""
    files = rows.get_level_values("file")
    place, others = _place(files[0], rows.get_level_values("row")[files == files[0]], column), files.nunique() - 1
    return f"{place} (and {others:,} more of the files)" if others else place


def _place(file: str, rows: Iterable[int], column: str) -> str:
    numbers, place = sorted(rows), [file]
    if numbers:
        place.append(
            f"{'row' if len(numbers) == 1 else 'rows'} {_first(list(map(str, numbers[:ROWS_SHOWN])), numbers)}"
        )
    if column:
        place.append(f"column {column}")
    return ", ".join(place)


def quoted(text: object) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= 40 else shown[:37] + "...")


def some_of(texts: Iterable[object], most: int = ROWS_SHOWN) -> str:
    """
    >>> some_of(["s01", "s02", "s01"])
    "'s01', 's02'"
    """
    distinct = list(dict.fromkeys(texts))
    return _first(list(map(quoted, distinct[:most])), distinct)


def _first(shown: list[str], everything: list) -> str:
    hidden = len(everything) - len(shown)
    return ", ".join(shown) + (f" and {hidden:,} more" if hidden else "")
