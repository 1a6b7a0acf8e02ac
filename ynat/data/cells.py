"""What the text in a cell means. Each distinct text is parsed once."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ynat import task
from ynat.data.problems import PROBLEMS_SHOWN_A_COLUMN, Problems, quoted
from ynat.data.sheet import Sheet, as_text

MISSING = {"", "na", "nan", "n/a", "#n/a", "#nv", "null", "none", "<na>", ".", "-"}
YES, NO = {"true", "yes", "y", "wahr", "ja"}, {"false", "no", "n", "falsch", "nein"}
LARGEST = 10**9
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234: a decimal or a thousands mark
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_WRITTEN_WITH = {
    decimal: re.compile(rf"[-+]?(\d*|\d{{1,3}}([{group} '’\u00a0\u202f]\d{{3}})+)(\{decimal}\d*)?(e[-+]?\d+)?", re.I)
    for decimal, group in (".,", ",.")
}


class Unreadable(ValueError):
    """Its message continues a sentence that starts with the cell's text."""


@dataclass(frozen=True)
class Cells:
    sheet: Sheet
    problems: Problems

    def __contains__(self, name: str) -> bool:
        return name in self.sheet.cells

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

    def numbers(self, name: str, whole: bool = False, required: bool = False, least: float = -LARGEST) -> pd.Series:
        def acceptable(value: Any) -> Any:
            return (value >= least) & (value <= LARGEST) & ((value % 1 == 0) | (not whole))

        column = self.sheet.cells[name]
        if pd.api.types.is_numeric_dtype(column):
            values = column.astype(float)
            if (acceptable(values) | (values.isna() & (not required))).all():
                return values
        marks = decimal_marks(self.texts(name), whole)
        if not marks and (unclear := list(filter(_EITHER.fullmatch, self.texts(name)))):
            message = f"{quoted(unclear[0])} could have a decimal mark or a thousands mark. Save the column without "
            self.report(name, column.index[column.isin(unclear)], message + "thousands marks, or with fewer decimals.")
        wanted = (
            f"a {'whole ' * whole}number from {least:,} to {LARGEST:,}"
            if least > -LARGEST
            else f"a {'whole ' * whole}number"
        )

        def parse(text: str) -> float:
            if text.casefold() in MISSING and not required:
                return np.nan
            if not acceptable(value := number(text, marks)):
                raise Unreadable(f"is not {wanted}. Correct it.")
            return value

        return self.parsed(name, parse).astype(float)

    def participants(self, name: str) -> pd.Series:
        # 4.0 is participant 4 only where a program wrote every ID that way.
        floats = all(re.fullmatch(r"\d+[.,]0+|", text) for text in self.texts(name))

        def parse(text: str) -> str:
            if not text:
                raise Unreadable("names no participant. Put the ID in every row, as text and not a formula.")
            return re.split("[.,]", text)[0] if floats else text

        return self.parsed(name, parse)

    def extra(self, name: str) -> pd.Series:
        """A column of the user's own: numbers if every entry is one, else text."""
        if not isinstance(self.sheet.cells[name].dtype, pd.CategoricalDtype):
            return self.sheet.cells[name]
        filled = [text for text in self.texts(name) if text.casefold() not in MISSING]
        marks = decimal_marks(filled, whole=False) or "."
        if all(np.isfinite(number(text, marks)) and not re.match(r"0\d", text) for text in filled):
            return self.parsed(name, lambda text: number(text, marks)).astype(float)
        return self.parsed(name, lambda text: text or None)


def _text(value: object) -> str:
    return value.strip() if isinstance(value, str) else "" if pd.isna(value) else as_text(value)


def decimal_marks(texts: list[str], whole: bool) -> str:
    """The column's decimal mark, as its unambiguous entries show it. Empty if they don't."""
    shown = {
        mark
        for text in texts
        if ("." in text or "," in text) and not _EITHER.fullmatch(text)
        for mark, pattern in _WRITTEN_WITH.items()
        if pattern.fullmatch(text)
    }
    if not shown and whole and all(re.fullmatch(r"-?\d+[.,]000|", text) for text in texts):
        shown = {text[-4] for text in texts if text}
    return shown.pop() if len(shown) == 1 else ""


def number(text: str, mark: str = ".") -> float:
    """NaN for what is no number.

    >>> number("2.261,7", ","), number("−3")
    (2261.7, -3.0)
    """
    if _PLAIN.fullmatch(text) and (mark != "," or "." not in text):
        return float(text)
    text = text.replace("−", "-").replace("–", "-")
    for decimal in mark or ".,":
        if _WRITTEN_WITH[decimal].fullmatch(text) and re.match(r"[-+]?[.,]?\d", text):
            return float(re.sub(rf"[^-+\deE\{decimal}]", "", text).replace(",", "."))
    return np.nan


def flag(text: str) -> float:
    value = 1.0 if text.casefold() in YES else 0.0 if text.casefold() in NO else number(text.replace(",", "."))
    if value not in (0, 1):
        raise Unreadable("is neither 0 nor 1. Write 1 in a bonus block and 0 elsewhere.")
    return value


def grid(text: str) -> str:
    values = [number(part) for part in re.sub(r"[.,]0+\b", "", text).replace(",", " ").strip("[]").split()]
    if len(values) != task.SIDE**2 or not all(value % 1 == 0 and abs(value) <= LARGEST for value in values):
        raise Unreadable(f"is not a grid (it has {len(values)} entries). Write 25 whole numbers with spaces between.")
    return task.format_grid(values)


def sequence(text: str) -> str:
    """Four moves, or the legal beginning that a time-out leaves."""
    moves = "" if text.casefold() in MISSING else re.sub(r"[\s,-]", "", text.upper())
    if moves in task.INDEX or moves in task.BEGINNINGS:
        return moves
    if set(moves) - set(task.MOVES):
        fault = "the moves are L (up-left), D (down) and R (up-right)"
    else:
        fault = "it has more than four moves" if len(moves) > task.LENGTH else "it leaves the grid or revisits a field"
    raise Unreadable(f"is an illegal sequence: {fault}. Correct it, or leave it empty for a time-out.")


def default(text: str) -> str:
    if (moves := re.sub(r"[\s,-]", "", text.upper())) not in task.INDEX:
        raise Unreadable("is not a legal sequence of four moves. Write the DAS like LDDL.")
    return moves
