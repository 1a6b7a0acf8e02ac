"""Simulated studies, put together from a pool that has several twins of each participant."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

Measure = Callable[[pd.DataFrame], Mapping | pd.Series]  # from a table with a row a person to some named values


@dataclass(frozen=True)
class Pool:
    """Cohorts have twins in common, so more cohorts can't remove the pool's own luck. Only more twins can."""

    twins: pd.DataFrame  # one row an agent, whose participant is named in `twin_of`
    cohorts: int
    seed: int = 0

    @cached_property
    def _rows(self) -> np.ndarray:
        """Participants × their twins."""
        return np.array(list(self.twins.groupby("twin_of", sort=False).indices.values()))

    def each(self, measure: Measure) -> pd.DataFrame:
        """One row a cohort, which has one twin of every participant."""
        people, copies = self._rows.shape
        picks = np.random.default_rng(self.seed).integers(copies, size=(self.cohorts, people))
        twins = self.twins.copy()  # which gathers its columns by type, so that rows are quick to take
        return pd.DataFrame([dict(measure(twins.take(self._rows[range(people), pick]))) for pick in picks])

    def mean(self, values: pd.DataFrame) -> pd.DataFrame:
        """For each column of `each`, its mean as `value`, and its Monte Carlo error as `se`."""
        others = self._rows.shape[1] - 1 or np.nan
        return pd.DataFrame({"value": values.mean(), "se": values.std() * np.sqrt(1 / others + 1 / self.cohorts)})

    def share(self, hits: pd.DataFrame) -> pd.DataFrame:
        """The same for how often a column is true.

        The pool's luck shifts a test statistic by 1 / √(twins a person) of its spread, and we take that as normal.
        """
        share = hits.astype(float).mean()
        inside = share.clip(1 / (2 * self.cohorts), 1 - 1 / (2 * self.cohorts))  # all or none is not certain either
        density = np.exp(-(special.ndtri(inside) ** 2) / 2) / np.sqrt(2 * np.pi)
        error = np.sqrt(density**2 / self._rows.shape[1] + inside * (1 - inside) / self.cohorts)
        return pd.DataFrame({"value": share, "se": error})


def with_errors(groups: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One row for each of several results of `mean` or `share`. Columns are (measure, "value") and (measure, "se")."""
    return pd.DataFrame({name: table.stack() for name, table in groups.items()}).T


def beside(people: pd.DataFrame, pools: Mapping[str, Pool], measure: Measure) -> pd.DataFrame:
    """A measure of the participants, above its mean over the cohorts of each pool."""
    real = pd.DataFrame({"value": pd.Series(measure(people)), "se": np.nan})
    return with_errors({"Participants": real} | {kind: pool.mean(pool.each(measure)) for kind, pool in pools.items()})
