"""Tests across participants, quick enough to run on thousands of simulated cohorts.

Each takes complete values, one a participant, and gives None where they do not vary.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

CONSTANT = 1e-12


@dataclass(frozen=True)
class Test:
    symbol: str
    statistic: float
    dof: int
    p: float  # two-sided
    n: int
    estimate: float = np.nan  # the mean of first minus second, or r
    low: float = np.nan  # its 95% confidence interval
    high: float = np.nan
    size: float = np.nan  # Cohen's d, or eta squared


def paired_t(first: ArrayLike, second: ArrayLike) -> Test | None:
    """Cohen's d is the mean difference over the root mean of the two variances, as in the paper.

    >>> round(float(paired_t([2, 4, 6], [1, 2, 3]).statistic), 3)
    3.464
    """
    both = np.array([first, second], float)
    difference = both[0] - both[1]
    n, mean = len(difference), difference.mean()
    if (error := difference.std(ddof=1) / np.sqrt(n)) < CONSTANT:
        return None
    t, margin = mean / error, special.stdtrit(n - 1, 0.975) * error
    size = abs(mean) / np.sqrt(both.var(axis=1, ddof=1).mean())
    return Test("t", t, n - 1, 2 * special.stdtr(n - 1, -abs(t)), n, mean, mean - margin, mean + margin, size)


def correlation(x: ArrayLike, y: ArrayLike) -> Test | None:
    """Pearson's r, with Fisher's interval. It takes four or more pairs."""
    both = np.array([x, y], float)
    if both.std(axis=1).min() < CONSTANT:
        return None
    n, r = both.shape[1], float(np.clip(np.corrcoef(both)[0, 1], CONSTANT - 1, 1 - CONSTANT))
    low, high = np.tanh(np.arctanh(r) + special.ndtri([0.025, 0.975]) / np.sqrt(n - 3))
    return Test("r", r, n - 2, special.betainc(n / 2 - 1, 0.5, 1 - r**2), n, r, low, high)


def kruskal(values: ArrayLike, groups: ArrayLike) -> Test | None:
    """The Kruskal-Wallis test, with the share of the ranks' variance that lies between the groups."""
    from scipy import stats

    values, groups = np.asarray(values, float), np.asarray(groups)
    samples = [values[groups == group] for group in np.unique(groups)]
    if len(samples) < 2 or values.std() < CONSTANT:
        return None
    h, p = stats.kruskal(*samples)
    return Test("H", h, len(samples) - 1, p, len(values), size=h / (len(values) - 1))
