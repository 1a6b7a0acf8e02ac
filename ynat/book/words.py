"""Numbers, lists and users' text as they appear in sentences."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ynat.analysis.statistics import Test

if TYPE_CHECKING:
    from ynat.book.study import Study

MOST_ROWS = 60


class _Labels(dict[str, str]):
    def __missing__(self, name: str) -> str:
        """A parameter of a user's model goes by its own name."""
        return name


LABELS = _Labels(
    {
        "p_das": "p(DAS)",
        "reward": "Reward",
        "rt_ms": "RT (ms)",
        "timeouts": "Time-outs",
        "sequences_used": "Sequences used",
        "p_partial_das": "Starts like the DAS",
        "h": "h",
        "beta": "β",
        "r0": "R₀",
        "b_das": "b(DAS)",
    }
)


def number(value: float, digits: int = 2) -> str:
    """
    >>> number(-1234.5, 1), number(-0.001), number(float("nan"))
    ('−1,234.5', '0.00', '–')
    """
    return f"{value:z,.{digits}f}".replace("-", "−") if np.isfinite(value) else "–"


def readable(value: float) -> str:
    """A table's number, to as many digits as its size deserves.

    >>> [readable(value) for value in (70702.95, 8.76296, 66.0, 6.9e-6)]
    ['70,702.9', '8.763', '66', '6.9e-06']
    """
    if np.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value and abs(value) < 0.001:
        return f"{'−' if value < 0 else ''}{abs(value):.1e}"
    return number(value, 0 if value % 1 == 0 else 1 if abs(value) >= 100 else 3)


def share(value: float, digits: int = 2) -> str:
    """A number that can't pass 1, without its leading zero."""
    return re.sub(r"^(−?)0\.", r"\1.", number(value, digits))


def p_value(value: float) -> str:
    return "< .001" if value < 0.001 else share(value, 3)


def p_is(value: float) -> str:
    return f"p {p_value(value)}" if value < 0.001 else f"p = {p_value(value)}"


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{int(count):,} {noun if count == 1 else plural or noun + 's'}"


def span(counts: Iterable[int]) -> str:
    """
    >>> span([320, 1200, 160]), span([16, 16])
    ('160 to 1,200', '16')
    """
    found = set(counts)
    return " to ".join(f"{count:,}" for count in sorted({min(found), max(found)}))


def listed(items: Iterable[str], nothing: str = "none") -> str:
    """
    >>> listed("abc")
    'a, b and c'
    """
    *others, last = list(items) or [nothing]
    return f"{', '.join(others)} and {last}" if others else last


def literal(text: object) -> str:
    """A user's text as a Markdown code span, in which nothing is interpreted."""
    plain = " ".join(str(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", plain)), default=0))
    return f"{fence} {plain} {fence}"


def told(test: Test, one_sided: bool = False) -> str:
    """A test as a journal prints it.

    >>> told(Test("t", -4.68, 69, 0.00001, 70, size=0.26))
    't(69) = −4.68, p < .001, d = 0.26'
    """
    if test.symbol == "r":
        return f"r = {share(test.statistic)}, 95% CI [{share(test.low)}, {share(test.high)}], {p_is(test.p)}"
    size = f"d = {number(test.size)}" if test.symbol == "t" else f"η² = {share(test.size)}"
    p = f"one-sided {p_is(test.p)}" if one_sided else p_is(test.p)
    return f"{test.symbol}({test.dof}) = {number(test.statistic)}, {p}, {size}"


def give_or_take(value: float, error: float, digits: int) -> str:
    """
    >>> give_or_take(54.321, 0.44, 1), give_or_take(54.321, float("nan"), 0)
    ('54.3 ± 0.4', '54')
    """
    return number(value, digits) + (f" ± {number(error, digits)}" if np.isfinite(error) else "")


def _in_one_column(pairs: pd.DataFrame) -> list[str]:
    """A `value` and its `se`, to the first digit of a usual error."""
    usual = pairs["se"][pairs["se"] > 0].median()
    digits = int(np.clip(-np.floor(np.log10(usual)), 0, 3)) if usual > 0 else 2
    return [give_or_take(row.value, row.se, digits) for row in pairs.itertuples()]


def _format_for(column: pd.Series) -> Callable[[float], str] | None:
    """A column that was rounded to one or two places gets no zeros after them."""
    if not pd.api.types.is_float_dtype(column) or np.isinf(column).any():
        return None
    known = column.dropna()
    digits = next((digits for digits in (0, 1, 2) if known.equals(known.round(digits))), 0)
    return partial(number, digits=digits) if digits else None


def html_table(table: pd.DataFrame) -> str:
    """In a box that scrolls sideways, and in which a user's $ is not taken for maths."""
    if table.columns.nlevels == 2 and list(table.columns.unique(1)) == ["value", "se"]:
        table = pd.DataFrame({name: _in_one_column(table[name]) for name in table.columns.unique(0)}, table.index)
    if table.index.nlevels == table.columns.nlevels == 1 and not table.columns.name:  # one row of headings will do
        table = table.rename_axis(index=None, columns=table.index.name)
    if "CI95" in table:
        table = table.assign(CI95=[f"[{', '.join(map(readable, np.ravel(pair)))}]" for pair in table["CI95"]])
    formats = [_format_for(table.iloc[:, place]) for place in range(table.shape[1])]
    html = table.to_html(border=0, formatters=formats, float_format=readable, na_rep="–", max_rows=MOST_ROWS)
    return f'<div class="ynat-table tex2jax_ignore mathjax_ignore">{html}</div>'


def notices(study: "Study") -> list[str]:
    """What a reader must know on every page."""
    found = [f"This data was read despite a doubt. {note.public}" for note in study.notes if note.is_doubt]
    if study.settings.data == "simulated":
        found.append(
            "Simulated data: these pages analyse simulated agents on a generated design, not people, and give "
            "no verdict on the paper. For the real data, run ynat build --data paper."
        )
    elif study.is_simulated:
        who = "the" if study.everyone["simulated"].all() else "some"
        found.append(f"Simulated data: {who} participants on these pages are simulated agents, not people.")
    return list(dict.fromkeys(found))
