"""Do choices carry over into later blocks, beyond what fixed likings explain?

Under fixed likings a block would be played alike wherever it stood. So we explain each person's choices without any
tally, and set what is left over in each block against their tally from earlier blocks, in the true order of the
blocks and in shuffled ones.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy import ndarray as Array
from numpy.typing import ArrayLike

from ynat.analysis.tastes import fit_person, with_tastes
from ynat.choices import OPTIONS, Choices, choices_of
from ynat.columns import free_blocks
from ynat.model import Model
from ynat.runtime.parallel import parallel_map, stream

CONSTANTS = (1, 3, 10)  # a tally counts as log(constant + tally), as it does in EVPRM with h = 1 / constant
ORDERS = 2000
TIE = 1e-6


class Leftovers(NamedTuple):
    """Arrays have a row for each of the person's blocks, and a column for each sequence."""

    blocks: Array
    counts: Array
    unexplained: Array  # the counts, less those expected
    stay: float  # the log of how much more weight a sequence has if it was the last choice


def leftovers(model: Model, choices: Choices) -> Leftovers:
    values, found = fit_person(model, choices)
    chosen = 1.0 * (choices.chosen[choices.scored, None] == OPTIONS)
    blocks, starts = np.unique(choices.schedule.block[choices.scored], return_index=True)
    counts, unexplained = (np.add.reduceat(each, starts) for each in (chosen, chosen - found.expected))
    return Leftovers(blocks, counts, unexplained, float(values["stay"]))


def by_order(left: Leftovers, orders: Array) -> Array:
    """Constants × orders: the sum of unexplained choices times log(constant + the tally from earlier blocks)."""
    is_used = left.counts.any(axis=0)  # the others add the same in any order
    counts, unexplained = left.counts[:, is_used].astype(int), left.unexplained[:, is_used]
    pulls = np.log(np.add.outer(CONSTANTS, np.arange(counts.sum(axis=0).max() + 1)))
    earlier, total = np.zeros((len(orders), is_used.sum()), int), np.zeros((len(CONSTANTS), len(orders)))
    for block in orders.T:  # one place of all the orders at a time, so that the memory does not grow with the blocks
        total += np.einsum("os,cos->co", unexplained[block], pulls.take(earlier, axis=1))
        earlier += counts[block]
    return total


def order_table(trials: pd.DataFrame, orders: int = ORDERS, blocks: ArrayLike | None = None) -> pd.DataFrame:
    """Each participant's `stay`, and their array `by_order`. Its first order is the true one.

    Everyone gets the same shuffles. People share their grids, so what a grid does to one of them it does to all, and
    shuffles of their own would take that for many separate signs.
    """
    blocks = np.asarray(free_blocks(trials) if blocks is None else blocks)
    ranks = np.vstack([np.arange(len(blocks)), stream(0, "orders").random((orders - 1, len(blocks)))])
    everyone = [choices for choices in choices_of(trials) if choices.scored.any()]
    model = with_tastes(max(len(choices.chosen) for choices in everyone))["Sticky taste"]

    def row(choices: Choices) -> dict:
        left = leftovers(model, choices)
        own_orders = ranks[:, np.searchsorted(blocks, left.blocks)].argsort(axis=1)
        return choices.owner | {"stay": left.stay, "by_order": by_order(left, own_orders)}

    return pd.DataFrame(parallel_map(row, everyone, threads=True)).set_index("participant")


def order_test(people: ArrayLike) -> pd.DataFrame:
    """From a group's `by_order`, for each constant: how far the true order lies above the shuffles' mean, and its p."""
    total = np.sum(list(np.asarray(people)), axis=0)
    true, shuffled = total[:, 0], total[:, 1:]
    found = {"carry_over": true - shuffled.mean(axis=1), "p": (total >= true[:, None] - TIE).mean(axis=1)}
    return pd.DataFrame(found, pd.Index(CONSTANTS, name="constant"))


def overall_p(people: ArrayLike) -> float:
    """One p-value for all the constants: each order counts by the one with which it stands out most."""
    total = np.sum(list(np.asarray(people)), axis=0)
    highest = ((total - total.mean(axis=1, keepdims=True)) / np.maximum(total.std(axis=1, keepdims=True), TIE)).max(
        axis=0
    )
    return float(np.mean(highest >= highest[0] - TIE))
