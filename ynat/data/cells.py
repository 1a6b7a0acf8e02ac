"""What the text in a cell means. Each distinct text is parsed once."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ynat import task
from ynat.data.numbers import Notation
from ynat.data.problems import PROBLEMS_SHOWN_A_COLUMN, Note, Problems, quoted
from ynat.data.sheet import Sheet, as_text

NO_LABEL = {"", "na", "nan", "n/a", "#n/a", "#nv", "null", "<na>", "."}
MISSING = NO_LABEL | {"none", "-"}  # as labels, these can be groups
YES, NO = {"true", "t", "yes", "y", "wahr", "ja"}, {"false", "f", "no", "n", "falsch", "nein"}
LARGEST = 10**9
SOME_SEQUENCE = "1"  # in `forced`, where a table does not say which
IS_A_CODE = re.compile(r"0\d|\d{16}")  # as a number, it would lose its leading zero or its last digits


class Unreadable(ValueError):
    """Its message continues a sentence that starts with the cell's text."""


@dataclass(frozen=True)
class Cells:
    sheet: Sheet
    problems: Problems
    notation: Notation

    def __contains__(self, name: str) -> bool:
        return name in self.sheet.cells

    def rows(self, keep: pd.Series) -> "Cells":
        return replace(self, sheet=replace(self.sheet, cells=self.sheet.cells[keep]))

    def report(self, name: str, rows: Iterable[int], message: str) -> None:
        if numbers := list(rows):
            self.problems.add(self.sheet.name, message, numbers, self.sheet.headings[name])

    def texts(self, name: str) -> list[str]:
        return [_text(value) for value in self.sheet.cells[name].unique()]

    def parsed(self, name: str, parse: Callable[[str], Any], categories: bool = False) -> pd.Series:
        """The column through `parse`. What it can't read is reported and becomes missing."""
        column = self.sheet.cells[name]
        codes, values = pd.factorize(column, use_na_sentinel=False)
        results, reported = [], 0
        for code, text in enumerate(map(_text, values)):
            try:
                results.append(parse(text))
            except Unreadable as reason:
                results.append(None)
                reported += 1
                rows = column.index[codes == code] if reported <= PROBLEMS_SHOWN_A_COLUMN else column.index[:1]
                self.report(name, rows, f"{quoted(text) if text else 'an empty cell'} {reason}")
        return pd.Series(
            pd.Series(results, dtype="category" if categories else None).array.take(codes), index=column.index
        )

    def numbers(
        self, name: str, whole: bool = False, required: bool = False, least: float = -LARGEST, most: float = LARGEST
    ) -> pd.Series:
        def acceptable(value: Any) -> Any:
            return (value >= least) & (value <= most) & ((value % 1 == 0) | (not whole))

        column = self.sheet.cells[name]
        if pd.api.types.is_numeric_dtype(column):
            values = column.astype(float)
            if (acceptable(values) | (values.isna() & (not required))).all():
                return values
        texts = self.texts(name)
        value_of = dict(zip(texts, self.notation.read(texts).tolist(), strict=True))
        wanted = ("a whole number" if whole else "a number") + (" of 0 or more" if least == 0 else "")

        def parse(text: str) -> float:
            if not self.notation.is_certain and self.notation.sets_off_thousands(text):
                raise Unreadable("could have a decimal mark or a thousands mark. Save it without thousands marks.")
            if acceptable(value_of[text]) or (text.casefold() in MISSING and not required):
                return value_of[text]
            raise Unreadable(f"is not {wanted}. Correct it{'' if required else ', or leave it empty'}.")

        return self.parsed(name, parse).astype(float)

    def participants(self, name: str) -> pd.Series:
        # 4.0 is participant 4 only where a program wrote every ID that way.
        floats = all(re.fullmatch(r"\d+[.,]0+|", text) for text in self.texts(name))

        def parse(text: str) -> str:
            if not text:
                raise Unreadable("names no participant. Put the ID in every row, as text and not a formula.")
            return re.split("[.,]", text)[0] if floats else text

        return self.parsed(name, parse)

    def own(self, name: str) -> pd.Series:
        """A column of the user's own: numbers if every entry is one, else text."""
        column = self.sheet.cells[name]
        if pd.api.types.infer_dtype(column) not in ("string", "categorical") or getattr(column.dtype, "ordered", False):
            return column
        filled = [text for text in self.texts(name) if text.casefold() not in MISSING]
        if np.isfinite(self.notation.read(filled)).all() and not any(map(IS_A_CODE.match, filled)):
            if thousands := [text for text in filled if self.notation.sets_off_thousands(text)]:
                place = f"{self.sheet.name}, column {self.sheet.headings[name]}"
                decimal = f"other cells have {self.notation.decimal!r} as their decimal mark"
                self.problems.notes.append(Note(f"{place}: {thousands[0]} was read as thousands, because {decimal}."))
            return self.numbers(name, least=-np.inf, most=np.inf)
        return self.parsed(name, lambda text: None if text.casefold() in NO_LABEL else text)


def _text(value: object) -> str:
    return value.strip() if isinstance(value, str) else "" if pd.isna(value) else as_text(value)


def _is_yes(text: str) -> bool:
    return text.casefold() in YES or bool(re.fullmatch(r"1([.,]0*)?", text))


def _is_no(text: str) -> bool:
    return text.casefold() in NO or bool(re.fullmatch(r"0([.,]0*)?", text))


def bonus(text: str) -> float:
    if not (_is_yes(text) or _is_no(text)):
        raise Unreadable("is neither 0 nor 1. Write 1 in a bonus block and 0 elsewhere.")
    return float(_is_yes(text))


def simulated(text: str) -> float:
    return float(_is_yes(text))


def grid(text: str) -> str:
    # A spreadsheet marks a cell as text with a leading apostrophe.
    values = Notation().read(re.sub(r"[.,]0+\b", "", text).replace(",", " ").strip("'[]").split())
    if len(values) != task.SIDE**2 or not ((values % 1 == 0) & (np.abs(values) <= LARGEST)).all():
        raise Unreadable(f"is not a grid (it has {len(values)} entries). Write 25 whole numbers with spaces between.")
    return task.format_grid(values)


def _moves(text: str) -> str:
    return re.sub(r"[\s,-]", "", text.upper())


def sequence(text: str) -> str:
    """Four moves, or the legal beginning that a time-out leaves."""
    moves = "" if text.casefold() in MISSING else _moves(text)
    if moves in task.INDEX or moves in task.BEGINNINGS:
        return moves
    if set(moves) - set(task.MOVES):
        fault = "the moves are L (up-left), D (down) and R (up-right)"
    else:
        fault = "it has more than four moves" if len(moves) > task.LENGTH else "it leaves the grid or revisits a field"
    raise Unreadable(f"is an illegal sequence: {fault}. Correct it, or leave it empty for a time-out.")


def default(text: str) -> str:
    if (moves := _moves(text)) not in task.INDEX:
        raise Unreadable("is not a legal sequence of four moves. Write the DAS like LDDL.")
    return moves


def forced(text: str) -> str | None:
    if text.casefold() in MISSING or _is_no(text):
        return None
    if (moves := SOME_SEQUENCE if _is_yes(text) else _moves(text)) in (SOME_SEQUENCE, *task.INDEX):
        return moves
    raise Unreadable("is not a legal sequence. Write the one that had to be played, or 1. Leave a free trial empty.")
