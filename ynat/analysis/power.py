"""How many people a study needs, from a pool of simulated agents or of pilot participants."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from ynat.errors import YnatError

ALPHA, FEWEST, MOST = 0.05, 3, 400
STUDIES, NEW_POOLS, STUDIES_A_POOL = 4000, 60, 300


def sample_size(
    first: ArrayLike, second: ArrayLike | None = None, *, paired: bool = False, power: float = 0.8, seed: int = 0
) -> pd.Series:
    """The `n` at which a two-sided t-test finds `first` above 0, or above `second`, in that share of studies.

    Each pool has one value a person. Two pools are two groups of `n` each, compared by Welch's test, unless they are
    `paired`. `low` and `high` hold 95% of the answers that other pools of this size would give: the Monte Carlo
    error. Pools of equal length are taken to be matched, row by row. Beyond 400 people, an answer is infinite.

    >>> rng = np.random.default_rng(0)
    >>> found = sample_size(rng.normal(0.5, 1, 20_000))
    >>> bool(found.low <= 34 <= found.high)
    True
    """
    pools, rng = _pools(first, second, paired), np.random.default_rng(seed)
    if not 0 < power < 1:
        raise YnatError("The power is a share, such as 0.8.")

    def needed(pools: list[np.ndarray], studies: int) -> float:
        curve = _power(pools, studies, rng)
        # The curve is noisy, so the sizes that fall short are counted, wherever they lie.
        return FEWEST + int((curve < power).sum()) if curve[-1] >= power else np.inf

    others = []
    for _ in range(NEW_POOLS):
        rows = {len(pool): rng.integers(len(pool), size=len(pool)) for pool in pools}
        others.append(needed([pool[rows[len(pool)]] for pool in pools], STUDIES_A_POOL))
    low, high = np.quantile(others, [0.025, 0.975], method="nearest")
    n = needed(pools, STUDIES)
    return pd.Series({"n": n, "low": min(low, n), "high": max(high, n)})


def power_curve(first: ArrayLike, second: ArrayLike | None = None, *, paired: bool = False, seed: int = 0) -> pd.Series:
    """The same test's power at each number of people."""
    curve = _power(_pools(first, second, paired), STUDIES, np.random.default_rng(seed))
    return pd.Series(curve, pd.RangeIndex(FEWEST, MOST + 1, name="n"), name="power")


def _pools(first: ArrayLike, second: ArrayLike | None, paired: bool) -> list[np.ndarray]:
    pools = [np.ravel(np.asarray(each, float)) for each in (first, second) if each is not None]
    if any(len(pool) < 2 or not np.isfinite(pool).all() for pool in pools):
        raise YnatError("A pool needs two or more people, each with a finite value.")
    if paired and [len(pool) for pool in pools] != [len(pools[0])] * 2:
        raise YnatError("A paired test needs two pools of the same people, in the same order.")
    return [pools[0] - pools[1]] if paired else pools


def _power(pools: list[np.ndarray], studies: int, rng: np.random.Generator) -> np.ndarray:
    """Each study grows by one person at a time, so that all sizes share their random numbers."""
    n, means, variances = np.arange(FEWEST, MOST + 1), [], []
    for pool in pools:
        people = rng.choice(pool, (studies, MOST))
        total, squares = (each.cumsum(axis=1)[:, FEWEST - 1 :] for each in (people, people**2))
        means.append(total / n)
        variances.append(np.maximum(squares - total**2 / n, 1e-100) / (n - 1) / n)  # of the mean
    difference, variance = means[0] - sum(means[1:]), np.sum(variances, axis=0)
    dof = (n - 1) * variance**2 / np.sum(np.square(variances), axis=0)
    critical = special.stdtrit(np.arange(1, 2 * MOST), 1 - ALPHA / 2)[np.rint(dof).astype(int) - 1]
    return (difference > critical * np.sqrt(variance)).mean(axis=0)
