"""From test results to sentences and verdicts, so that the prose can't say more than was computed."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from ynat.book.words import names, number, p_value, share

ALPHA = 0.05
HOLDS, CONTRADICTED, UNDECIDED = "holds", "contradicted", "undecided"


@dataclass(frozen=True)
class Test:
    """A test's result, or why there is none. `effect` has the sign of the change or correlation."""

    n: int = 0
    left_out: tuple[str, ...] = ()
    why_not: str = ""
    symbol: str = ""
    statistic: float = np.nan
    dof: tuple[float, ...] = ()
    p: float = np.nan
    effect: float = np.nan
    size: float = np.nan  # Cohen's d, or generalised eta squared
    p_opposite: float = np.nan  # for a one-sided test, the other side's p

    def __bool__(self) -> bool:
        return not self.why_not

    def __str__(self) -> str:
        if not self:
            return f"not tested, because {self.why_not}"
        value = share(self.statistic) if self.symbol == "r" else number(self.statistic)
        dof = f"({', '.join(f'{round(each, 1):g}' for each in self.dof)})" if self.dof else ""
        parts = [f"{self.symbol}{dof} = {value}", f"p {'= ' * (not self.p < 0.001)}{p_value(self.p)}"]
        parts[-1] = "one-sided " * bool(np.isfinite(self.p_opposite)) + parts[-1]
        if np.isfinite(self.size):
            parts.append(f"η²G = {share(self.size, 3)}" if self.symbol == "F" else f"d = {number(self.size)}")
        return ", ".join([*parts, f"n = {self.n}"])

    @property
    def significant(self) -> bool:
        return bool(self.p < ALPHA)

    @property
    def direction(self) -> int:
        """+1 or -1 for a significant effect, else 0. Against a one-sided test's side, it is judged two-sided."""
        return int(np.sign(self.effect)) if self.significant or 2 * self.p_opposite < ALPHA else 0

    @property
    def claims(self) -> dict[str, float]:
        """The values under the names that the scorecard gives them."""
        size = {"t": {"d": self.size}, "F": {"eta": self.size}}.get(self.symbol, {})
        return {self.symbol: self.statistic, "p": self.p, **size} if self else {}

    def verdict(self, expected: int) -> str:
        return {expected: HOLDS, -expected: CONTRADICTED, 0: UNDECIDED}[self.direction]

    def sentence(
        self,
        subject: str,
        up: str = "rose",
        down: str = "fell",
        flat: str = "showed no significant change",
        verb: str = "",
    ) -> str:
        if not self:
            return f"{subject}: {self}."
        verb = f"{verb} {(flat, up, down)[self.direction]}".strip()
        notes = [f"in the direction opposite to the one tested, two-sided p {p_value(2 * self.p_opposite)}"]
        notes = notes * bool(self.direction and not self.significant)
        notes += [f"left out for missing values: {names(self.left_out)}"] * bool(self.left_out)
        return f"{subject} {verb} ({'; '.join([str(self), *notes])})."


def checked(
    table: pd.DataFrame, run: Callable[[pd.DataFrame], pd.DataFrame], paired: bool = False, least: int = 3
) -> Test:
    """Run a pingouin test on the complete rows of `table`, which has one row a participant.

    pingouin would drop incomplete rows silently, and raise or return NaN where there is too little
    to test. A paired test's effect is the last column minus the first.
    """
    rows = table.dropna()
    test = Test(len(rows), tuple(table.index.difference(rows.index, sort=False)))
    numbers = rows.select_dtypes("number")
    varies = (numbers.diff(axis=1).iloc[:, 1:] if paired else numbers).std() > 1e-12
    if table.empty or table.isna().all().any() or table.shape[1] < 2:
        return replace(test, why_not="the data lacks the values that it needs")
    if len(rows) < least:
        return replace(test, why_not=f"it needs {least} or more participants with complete data, not {len(rows)}")
    if not (varies.any() if paired else varies.all()):
        return replace(test, why_not="the values do not vary")
    with warnings.catch_warnings(action="ignore"):  # on power and Bayes factors, which we don't use
        row = run(rows).iloc[0]
    test = replace(test, **_read(row))
    if paired:
        test = replace(test, effect=float(rows.iloc[:, -1].mean() - rows.iloc[:, 0].mean()))
    return test if np.isfinite(test.p) else replace(test, why_not="the values do not vary")


def _read(row: pd.Series) -> dict:
    if "T" in row:
        opposite = np.nan if row["alternative"] == "two-sided" else 1 - row["p_val"]
        found = {
            "symbol": "t",
            "dof": (row["dof"],),
            "p": row["p_val"],
            "size": row["cohen_d"],
            "p_opposite": opposite,
        }
    elif "r" in row:
        found = {"symbol": "r", "p": row["p_val"]}
    elif "H" in row:
        found = {"symbol": "H", "dof": (row["ddof1"],), "p": row["p_unc"]}
    else:
        p = row.get("p_GG_corr", row["p_unc"])
        found = {"symbol": "F", "dof": (row["ddof1"], row["ddof2"]), "p": p, "size": row.get("ng2", np.nan)}
    statistic = row["T" if "T" in row else found["symbol"]]
    return found | {"statistic": statistic, "effect": statistic}


def above_zero(values: pd.Series) -> Test:
    """A two-sided t-test of the participants' mean, such as that of one model's lead over another."""

    def run(rows: pd.DataFrame) -> pd.DataFrame:
        result = stats.ttest_1samp(rows["value"], 0)
        found = {"T": result.statistic, "dof": result.df, "p_val": result.pvalue, "cohen_d": np.nan}
        return pd.DataFrame([found | {"alternative": "two-sided"}])

    return checked(pd.DataFrame({"zero": 0.0, "value": values}), run, paired=True)


def all_of(*verdicts: str) -> str:
    """A conclusion of several parts holds if all do, and falls with any one."""
    return CONTRADICTED if CONTRADICTED in verdicts else HOLDS if set(verdicts) == {HOLDS} else UNDECIDED


def decided(holds: object, contradicted: object) -> str:
    return CONTRADICTED if contradicted else HOLDS if holds else UNDECIDED
