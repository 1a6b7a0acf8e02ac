"""Fits as the tables that `ynat fit` and `ynat build` write, by the names of their files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from ynat.analysis.comparison import compare
from ynat.columns import required_column
from ynat.inference.fit import Fit

if TYPE_CHECKING:
    from ynat.inference.population.result import Population


def fit_tables(fits: Sequence[Fit], trials: pd.DataFrame, covariates: Sequence[str]) -> dict[str, pd.DataFrame]:
    """Each row of the fits gets those `covariates` that have one value in it, and the mark of simulated agents."""
    summary, keys = pd.concat(fit.summary for fit in fits), list(fits[0].owners)
    own = trials.filter([name for name in (*covariates, "simulated") if name not in keys])
    by_owner = own.groupby([required_column(trials, key) for key in keys])
    constant = by_owner.first().loc[:, by_owner.nunique().max() <= 1]
    return {"fits": summary.join(constant, keys, rsuffix="_covariate"), "comparison": compare(fits).reset_index()}


def population_tables(populations: Sequence["Population"]) -> dict[str, pd.DataFrame]:
    effects, people = [], []
    for each in populations:
        effects.append(pd.concat([each.summary, each.spread]).assign(converged=each.converged))
        effects[-1].insert(0, "model", each.model.name)
        people.append(each.people.assign(converged=each.converged))
        people[-1].insert(1, "model", each.model.name)
    return {"population": pd.concat(effects), "shrunken": pd.concat(people)}
