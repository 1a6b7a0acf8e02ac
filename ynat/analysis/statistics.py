"""Tests across participants, quick enough to run on thousands of simulated cohorts.

Each takes complete values, one a participant, and gives None where they do not vary.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

CONSTANT = 1e-12
NEARLY_ALL = 0.9999


@dataclass(frozen=True)
class Test:
    symbol: str
    statistic: float
    dof: int
    p: float  # two-sided
    n: int
    estimate: float = np.nan  # the mean of first minus second, r, or eta squared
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
    n, dof, eta = len(values), len(samples) - 1, h / (len(values) - 1)
    f = eta / max(1 - eta, CONSTANT) * (n - 1 - dof) / dof  # of an ANOVA on the ranks
    return Test("H", h, dof, p, n, eta, *eta_interval(f, dof, n - 1 - dof), size=eta)


def eta_interval(f: float, dof: float, error_dof: float) -> tuple[float, float]:
    """The 95% confidence interval of partial eta squared: the values under which this F is in neither tail."""
    from scipy import optimize

    def beyond(eta: float, tail: float) -> float:
        noncentrality = eta / (1 - eta) * (dof + error_dof + 1)
        return np.nan_to_num(special.ncfdtr(dof, error_dof, noncentrality, f)) - tail  # SciPy gives NaN far out

    def limit(tail: float) -> float:
        if beyond(0, tail) <= 0:
            return 0.0
        return 1.0 if beyond(NEARLY_ALL, tail) >= 0 else optimize.brentq(beyond, 0, NEARLY_ALL, (tail,), xtol=1e-6)

    return (limit(0.975), limit(0.025)) if f >= 0 and error_dof > 0 else (np.nan, np.nan)


def with_eta_interval(anova: pd.DataFrame) -> pd.DataFrame:
    """One of pingouin's ANOVA tables, with partial eta squared as `np2` and its interval as `CI95`."""
    f, dof, error_dof = (anova[name].astype(float) for name in ("F", "ddof1", "ddof2"))
    intervals = [np.round(eta_interval(*row), 4) for row in zip(f, dof, error_dof, strict=True)]
    return anova.assign(np2=f * dof / (f * dof + error_dof), CI95=intervals)
