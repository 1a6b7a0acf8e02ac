"""The rules for the paper's central claims, which are about causes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ynat.analysis.forced import FEWEST_PEOPLE, TAIL, Exposure, direction, randomisation_test
from ynat.analysis.order import CONSTANTS, order_test, overall_p
from ynat.book.rules import ALPHA, HOLDS, SIGNIFICANT, UNDECIDED, Outcome, Rule, decided
from ynat.book.words import listed, number, p_is, p_value, share


@dataclass(frozen=True)
class ForcingWorks(Rule):
    """The columns hold each person's rows of `Exposure`."""

    columns: tuple[str, ...] = ("forced", "used")
    least: int = FEWEST_PEOPLE

    def judge(self, people: pd.DataFrame) -> Outcome:
        if not set(self.columns) <= set(people.columns):
            return Outcome(UNDECIDED, "not tested, because people chose every path themselves")
        return super().judge(people)

    def _criterion(self) -> str:
        return (
            "Only forced trials can decide it, because tastes that change can mimic any pattern in free choices. If a "
            f"two-sided randomisation test gives p ≤ {share(2 * TAIL)}, it holds when being forced to a path raises "
            "its later use, and is contradicted when that lowers it. The rule takes it that forced trials paid little, "
            "as ours do. If they paid well, learning from reward would pass it too."
        )

    def _judge(self, *values: np.ndarray) -> Outcome:
        exposure = Exposure(*(pd.DataFrame(np.stack(list(each))) for each in values))
        if len(exposure.forced.drop_duplicates()) < 2:
            return Outcome(UNDECIDED, "not tested, because everyone was forced to the same path")
        found = randomisation_test(exposure, np.random.default_rng(0))
        effect, low, high = (number(100 * found[name], 1) for name in ("effect", "low", "high"))
        evidence = f"its use changed by {effect} percentage points, 95% CI [{low}, {high}], {p_is(found['p'])}"
        return Outcome(decided(direction(found) > 0, direction(found) < 0), evidence)


@dataclass(frozen=True)
class CarriesOver(Rule):
    columns: tuple[str, ...] = ("by_order",)
    least: int = 10

    def _criterion(self) -> str:
        return (
            f"It holds if the test of block order gives a one-sided {SIGNIFICANT}, allowing for its three constants, "
            f"{listed(map(str, CONSTANTS))}. Otherwise it is undecided."
        )

    def _judge(self, *values: np.ndarray) -> Outcome:
        p, each = overall_p(values[0]), listed(map(p_value, order_test(values[0])["p"]))
        evidence = f"the test of block order gives {p_is(p)} (for each constant alone, {each})"
        return Outcome(HOLDS if p < ALPHA else UNDECIDED, evidence)
