"""The kinds of rule by which a part of a conclusion is judged.

A rule's `wording` is made from the same fields that it judges by, so the printed rule is the one that runs.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from ynat.analysis.statistics import Test, correlation, kruskal, paired_t
from ynat.book.words import LABELS, number, readable, share, told

ALPHA = 0.05
HOLDS, CONTRADICTED, UNDECIDED = "holds", "contradicted", "undecided"
SIGNIFICANT = f"p < {share(ALPHA)}"


@dataclass(frozen=True)
class Outcome:
    verdict: str
    evidence: str
    test: Test | None = None


_NO_VARIATION = Outcome(UNDECIDED, "not tested, because the values do not vary")


@dataclass(frozen=True)
class Rule(ABC):
    claim: str
    columns: tuple[str, ...]  # of the table that is judged, which has one row a participant
    least: int = 3  # people who have all of those values

    @property
    def wording(self) -> str:
        return f"{self._criterion()} It needs {self.least} people."

    def judge(self, people: pd.DataFrame) -> Outcome:
        if not set(self.columns) <= set(people.columns):
            return Outcome(UNDECIDED, "not tested, because this run lacks the values that it needs")
        rows = self._among(people)
        values = [rows[name].to_numpy() for name in self.columns]
        is_complete = ~np.any([pd.isna(each) for each in values], axis=0)
        if (count := int(is_complete.sum())) < self.least:
            have = f"only {count}" if count else "none"
            return Outcome(
                UNDECIDED, f"not tested, because it needs {self.least} people with such values and has {have}"
            )
        outcome = self._judge(*(each[is_complete] for each in values))
        size = f"n = {count}" + (f" of {len(rows)}" if count < len(rows) else "")
        return replace(outcome, evidence=f"{outcome.evidence}, {size}")

    def _among(self, people: pd.DataFrame) -> pd.DataFrame:
        return people

    @abstractmethod
    def _criterion(self) -> str: ...

    @abstractmethod
    def _judge(self, *values: np.ndarray) -> Outcome: ...


def decided(holds: object, contradicted: object) -> str:
    return CONTRADICTED if contradicted else HOLDS if holds else UNDECIDED


@dataclass(frozen=True)
class Change(Rule):
    """The second column is above the first or, with `sign` -1, below it."""

    sign: int = 1
    one_sided: bool = True

    def _criterion(self) -> str:
        return (
            f"It holds if a {'one' if self.one_sided else 'two'}-sided paired t-test gives {SIGNIFICANT}, and is "
            "contradicted if a two-sided one does so in the other direction."
        )

    def _judge(self, *values: np.ndarray) -> Outcome:
        if not (test := paired_t(*values)):
            return _NO_VARIATION
        as_claimed, shown = self.sign * test.estimate < 0, test
        if self.one_sided and (as_claimed or test.p >= ALPHA):
            shown = replace(test, p=test.p / 2 if as_claimed else 1 - test.p / 2)
        means = " against ".join(readable(each.mean()) for each in values)
        verdict = decided(as_claimed and shown.p < ALPHA, not as_claimed and test.p < ALPHA)
        return Outcome(verdict, f"people's means are {means}, {told(shown, one_sided=shown is not test)}", test)


@dataclass(frozen=True)
class SubgroupChange(Change):
    def _among(self, people: pd.DataFrame) -> pd.DataFrame:
        return people[people["best_model"] == "EVPRM"] if "best_model" in people else people.iloc[:0]


@dataclass(frozen=True)
class NoRise(Change):
    margin: float = 0.05

    def _criterion(self) -> str:
        return (
            f"It is contradicted if a one-sided paired t-test finds a rise at {SIGNIFICANT}. Otherwise it holds if "
            f"the rise is below {100 * self.margin:g} percentage points with {1 - ALPHA:.0%} confidence."
        )

    def _judge(self, *values: np.ndarray) -> Outcome:
        rise = super()._judge(*values)
        if not (test := rise.test):
            return rise
        error = np.std(values[1] - values[0], ddof=1) / np.sqrt(test.n)
        at_most = special.stdtrit(test.dof, 1 - ALPHA) * error - test.estimate
        evidence = f"{rise.evidence}, a rise of at most {number(100 * at_most, 1)} percentage points"
        return Outcome(decided(at_most < self.margin, rise.verdict == HOLDS), evidence, test)


@dataclass(frozen=True)
class Correlated(Rule):
    least: int = 4
    sign: int = 1

    def _criterion(self) -> str:
        return (
            f"If Pearson's r differs from 0 at a two-sided {SIGNIFICANT}, it holds with this sign and is "
            "contradicted with the other."
        )

    def _judge(self, *values: np.ndarray) -> Outcome:
        if not (test := correlation(*values)):
            return _NO_VARIATION
        found = self.sign * test.statistic if test.p < ALPHA else 0
        return Outcome(decided(found > 0, found < 0), told(test), test)


@dataclass(frozen=True)
class NearlyEveryone(Rule):
    least: int = 5
    at_least: float = 0.85

    def _criterion(self) -> str:
        return (
            f"It holds if this is true of at least {self.at_least:.0%}, and is contradicted if a one-sided binomial "
            f"test puts the share below that at {SIGNIFICANT}."
        )

    def _judge(self, *values: np.ndarray) -> Outcome:
        count, n = int(values[0].sum()), len(values[0])
        too_few = special.bdtr(count, n, self.at_least) < ALPHA
        return Outcome(decided(count / n >= self.at_least, too_few), f"true of {count} ({count / n:.0%})")


@dataclass(frozen=True)
class EveryoneAbove(Rule):
    floor: float = 0.0

    def _criterion(self) -> str:
        return f"It holds if everyone's value is above {self.floor:.1%}, and is contradicted otherwise."

    def _judge(self, *values: np.ndarray) -> Outcome:
        lowest = values[0].min()
        return Outcome(HOLDS if lowest > self.floor else CONTRADICTED, f"from {lowest:.1%} to {values[0].max():.1%}")


@dataclass(frozen=True)
class NeverFarBehind(Rule):
    least: int = 10
    far: float = 10
    tolerated: float = 0.1

    def _among(self, people: pd.DataFrame) -> pd.DataFrame:
        return people[people[self.columns[0]] > 0]

    def _criterion(self) -> str:
        return (
            f"Take those whom another model fits best. It is contradicted if EVPRM's LOOIC is more than {self.far:g} "
            f"above the best for over {self.tolerated:.0%} of them, and holds otherwise."
        )

    def _judge(self, *values: np.ndarray) -> Outcome:
        far = values[0] > self.far
        evidence = f"EVPRM is more than {self.far:g} behind for {far.sum()}, and at worst {values[0].max():.0f} behind"
        return Outcome(CONTRADICTED if far.mean() > self.tolerated else HOLDS, evidence)


@dataclass(frozen=True)
class HighestIn(Rule):
    least: int = 6
    group: str = ""

    def _criterion(self) -> str:
        return (
            f"If a Kruskal-Wallis test between the best-fit groups gives {SIGNIFICANT}, it holds when this group "
            "has the highest median, and is contradicted when another has."
        )

    def _judge(self, *values: np.ndarray) -> Outcome:
        if not (test := kruskal(*values)):
            return _NO_VARIATION
        top, differ = pd.Series(values[0]).groupby(values[1]).median().idxmax(), test.p < ALPHA
        return Outcome(decided(differ, differ and top != self.group), f"highest under {top}, {told(test)}", test)


@dataclass(frozen=True)
class AlikeInGroups(Rule):
    least: int = 30

    def _criterion(self) -> str:
        return (
            f"It is contradicted if a Kruskal-Wallis test between the best-fit groups gives {SIGNIFICANT}, and "
            "holds otherwise."
        )

    def _judge(self, *values: np.ndarray) -> Outcome:
        if not (test := kruskal(*values)):
            return _NO_VARIATION
        return Outcome(CONTRADICTED if test.p < ALPHA else HOLDS, told(test), test)


@dataclass(frozen=True)
class Spread(Rule):
    """The columns are a parameter's posterior means and SDs."""

    least: int = 10
    wide: float = 2
    narrow: float = 1

    def _criterion(self) -> str:
        return (
            f"Divide the SD between people by the mean posterior SD. It holds at {self.wide:g} or more, and is "
            f"contradicted below {self.narrow:g}."
        )

    def _judge(self, *values: np.ndarray) -> Outcome:
        ratio = values[0].std(ddof=1) / values[1].mean()
        evidence = f"the SD between people is {ratio:.1f} times the mean posterior SD"
        return Outcome(decided(ratio >= self.wide, ratio < self.narrow), evidence)


@dataclass(frozen=True)
class Recovered(Rule):
    """The one rule about simulated agents. Its table has a row for each agent and parameter."""

    good: float = 0.7
    poor: float = 0.5

    @property
    def wording(self) -> str:
        return self._criterion()

    def judge(self, people: pd.DataFrame) -> Outcome:
        return self._judge(*(people[name].to_numpy() for name in self.columns))

    def _criterion(self) -> str:
        return (
            f"It holds if true and fitted values correlate at {share(self.good)} or more for every parameter of every "
            f"model, and is contradicted if one is below {share(self.poor)}."
        )

    def _judge(self, *values: np.ndarray) -> Outcome:
        true, fitted, model, parameter = values
        r = pd.Series(true).groupby([model, parameter]).corr(pd.Series(fitted))
        weakest = f"{LABELS[r.idxmin()[1]]} in {r.idxmin()[0]}"
        evidence = f"in simulated agents, r runs from {share(r.min())} ({weakest}) to {share(r.max())}"
        return Outcome(decided(r.min() >= self.good, r.min() < self.poor), evidence)
