"""What a hierarchical fit says, as tables and as ArviZ draws."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr

from ynat.inference.inference_data import owner_coordinates
from ynat.inference.population.gibbs import Draws
from ynat.inference.population.predictors import Predictors
from ynat.model import Model


@dataclass(frozen=True)
class Population:
    """Unless a table says otherwise, it is on each prior's log or logit scale, with 95% intervals."""

    model: Model
    predictors: Predictors
    members: pd.DataFrame  # one row for each set of parameters: whose it is, its `trials` and its `effective_draws`
    draws: Draws
    diagnostics: dict[str, float]  # `r_hat`, `ess`, and the `error` that approximating the likelihoods may cause
    trouble: str  # why the result can't be trusted; empty if it passed its checks

    def __repr__(self) -> str:
        people = self.members["participant"].nunique()
        return f"<Population of {people} under {self.model.name}, by {self.predictors.formula!r}>"

    @property
    def converged(self) -> bool:
        return not self.trouble

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The regression: one row a parameter and term."""
        return self._table("term", dict(zip(self._terms, np.moveaxis(self.draws.effects, 2, 0), strict=True)))

    @cached_property
    def spread(self) -> pd.DataFrame:
        """The SDs that the predictors leave. `reliability` is the share of that variance that lies between people."""
        sds = {f"SD {kind}": sd for kind, sd in self._sds.items()}
        if "within" in self._sds:
            sds["reliability"] = (self._sds["between"] / self._total_sd) ** 2
        return self._table("term", sds)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Between people, of what the predictors leave."""
        pairs, names = list(combinations(range(len(self.model.priors)), 2)), self.model.parameters
        rows = [{"first": names[i], "second": names[j], **_described(self._correlation[..., i, j])} for i, j in pairs]
        return pd.DataFrame(rows, columns=["first", "second", "mean", "sd", "low", "high"])

    @cached_property
    def people(self) -> pd.DataFrame:
        """Everyone's shrunken estimates on the parameters' own scales, as `h_mean`, `h_sd` and so on."""
        moments: dict[str, np.ndarray] = {}
        for name, values in self._own_scale(self.draws.cells).items():
            moments |= {f"{name}_mean": values.mean(axis=(0, 1)), f"{name}_sd": values.std(axis=(0, 1))}
        return self.members.assign(**moments)

    def contrast(self, predictor: str, probability: float = 0.95) -> pd.DataFrame:
        """Each level minus the first, averaged over the other predictors. `d` is that in SDs of the people."""
        differences = self._combined(self.predictors.contrasts(predictor))
        table = self._table("contrast", differences, probability)
        sizes = {label: values / self._total_sd for label, values in differences.items()}
        size = self._table("contrast", sizes, probability)
        medians = np.ravel([np.median(values, axis=(0, 1)) for values in sizes.values()], order="F")
        return table.assign(d=medians, d_low=size["low"], d_high=size["high"])

    def typical(self, predictor: str) -> pd.DataFrame:
        """The middle person at each level of a predictor, on the parameters' own scales."""
        levels = self._combined(self.predictors.averages(predictor)).items()
        return self._table("level", {level: np.dstack(list(self._own_scale(x).values())) for level, x in levels})

    def to_arviz(self) -> xr.DataTree:
        """4 × 1,000 draws of the population, and of everyone's parameters on their own scales."""
        dimension, coordinates = owner_coordinates(self.members.drop(columns=["trials", "effective_draws"]))
        people, sds = self._own_scale(self.draws.cells), {f"sd_{kind}": sd for kind, sd in self._sds.items()}
        dims: dict[str, Any] = dict.fromkeys(people, (dimension,)) | dict.fromkeys(sds, ("parameter",))
        dims |= {"effects": ("term", "parameter"), "correlation": ("parameter", "with_parameter")}
        draws = people | sds | {"effects": self.draws.effects, "correlation": self._correlation}
        posterior = az.dict_to_dataset(draws, dims={name: list(each) for name, each in dims.items()})
        names = list(self.model.priors)
        coordinates |= {"term": self._terms, "parameter": names, "with_parameter": names}
        return xr.DataTree.from_dict({"posterior": posterior.assign_coords(coordinates)})

    @property
    def _terms(self) -> list[str]:
        return list(self.predictors.matrix.columns)

    @cached_property
    def _sds(self) -> dict[str, np.ndarray]:
        between, within = np.moveaxis(np.sqrt(np.diagonal(self.draws.covariances, axis1=-2, axis2=-1)), 2, 0)
        return {"between": between, "within": within} if within.any() else {"between": between}

    @property
    def _total_sd(self) -> np.ndarray:
        return np.linalg.norm(list(self._sds.values()), axis=0)

    @cached_property
    def _correlation(self) -> np.ndarray:
        sd = self._sds["between"]
        return self.draws.covariances[:, :, 0] / (sd[..., None] * sd[..., None, :])

    def _combined(self, weights: pd.DataFrame) -> dict[str, np.ndarray]:
        return {str(label): terms.to_numpy(float) @ self.draws.effects for label, terms in weights.iterrows()}

    def _own_scale(self, x: np.ndarray) -> dict[str, np.ndarray]:
        return {name: prior.unlink(x[..., k]) for k, (name, prior) in enumerate(self.model.priors.items())}

    def _table(self, heading: str, draws: Mapping[str, np.ndarray], probability: float = 0.95) -> pd.DataFrame:
        """Each of `draws` is chains × draws × parameters."""
        rows = [
            {"parameter": name, heading: label, **_described(values[..., k], probability)}
            for k, name in enumerate(self.model.priors)
            for label, values in draws.items()
        ]
        return pd.DataFrame(rows)


def _described(values: np.ndarray, probability: float = 0.95) -> dict[str, Any]:
    low, high = np.quantile(values, [(1 - probability) / 2, (1 + probability) / 2])
    return {"mean": values.mean(), "sd": values.std(), "low": low, "high": high}
