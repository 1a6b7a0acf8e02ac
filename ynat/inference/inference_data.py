"""A fit as ArviZ's InferenceData.

A value for every draw and choice takes 350 MB a model for 70 people, so those are computed when they are read.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from ynat.errors import YnatError
from ynat.inference.arviz import az
from ynat.inference.posterior import CHAINS, DRAWS
from ynat.inference.predictions import predicted_choices
from ynat.runtime.parallel import parallel_map, stream

if TYPE_CHECKING:
    from ynat.inference.fit import Fit

BY_CHOICE = ("log_likelihood", "posterior_predictive", "observed_data")


class _OnDemand(BackendArray):
    """Chains × draws × everyone's choices. `compute` gives one participant's choices × draws."""

    def __init__(self, compute: Callable[[str], np.ndarray], owners: np.ndarray, dtype: type) -> None:
        self.compute, self.owners = compute, owners
        self.shape, self.dtype = (CHAINS, DRAWS, len(owners)), np.dtype(dtype)

    def __deepcopy__(self, memo: dict) -> "_OnDemand":
        return self

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple) -> np.ndarray:
        wanted = np.arange(len(self.owners))[key[2]]
        places = np.atleast_1d(wanted)
        result = np.empty((*np.empty((CHAINS, DRAWS))[key[:2]].shape, len(places)), self.dtype)

        def fill(participant: str) -> None:
            is_theirs, first = self.owners[places] == participant, np.argmax(self.owners == participant)
            values = np.broadcast_to(self.compute(participant).T, (CHAINS * DRAWS, np.sum(self.owners == participant)))
            result[..., is_theirs] = values.reshape(CHAINS, DRAWS, -1)[key[:2]][..., places[is_theirs] - first]

        parallel_map(fill, list(dict.fromkeys(self.owners[places])), "Predicting", threads=True)
        return result.reshape(*result.shape[:-1], *wanted.shape)


class _Lazy(indexing.LazilyIndexedArray):
    def transpose(self, order: Any) -> Any:
        """xarray's own makes an index of every element, which takes eight times the memory of the values."""
        return np.asarray(self).transpose(order)


def inference_data(fit: "Fit") -> az.InferenceData:
    if not (people := list(fit.posteriors)):
        raise YnatError("Nobody completed a trial, so there is nothing to draw.")
    draws = dict(zip(people, parallel_map(fit.draws, people, "Drawing", threads=True), strict=True))
    stats = [getattr(fit.posteriors[person], "sample_stats", {}) for person in people]
    groups: dict[str, Any] = {
        group: {name: np.stack([part[name].reshape(CHAINS, DRAWS) for part in parts], -1) for name in parts[0]}
        for group, parts in {"posterior": list(draws.values()), "sample_stats": stats}.items()
        if parts[0]
    }
    dims = {name: ["participant"] for group in groups.values() for name in group}
    data = az.from_dict(**groups, coords={"participant": people}, dims=dims)

    def log_p(person: str) -> np.ndarray:
        return fit.likelihood(person).pointwise(draws[person])

    def predicted(person: str) -> np.ndarray:
        rng = stream(fit.seed, "predictions", fit.model.name, person)
        return predicted_choices(fit.model, fit.choices[person], draws[person], rng)

    trials = fit.by_trial([{"sequence": fit.choices[person].chosen} for person in people])
    owners = trials["participant"].to_numpy(str)
    labels: dict[str, Any] = {name: ("choice", trials[name].to_numpy()) for name in ("block", "trial")}
    labels |= {"choice": np.arange(len(trials)), "participant": ("choice", owners)}

    def on_demand(compute: Callable[[str], np.ndarray], dtype: type) -> xr.Dataset:
        values = xr.Variable(("chain", "draw", "choice"), _Lazy(_OnDemand(compute, owners, dtype)))
        return xr.Dataset({"sequence": values}, labels | {"chain": np.arange(CHAINS), "draw": np.arange(DRAWS)})

    observed = xr.Dataset({"sequence": ("choice", trials["sequence"].to_numpy())}, labels)
    by_choice = on_demand(log_p, np.float32), on_demand(predicted, np.int8), observed
    groups = dict(zip(BY_CHOICE, by_choice, strict=True))
    data.extend(az.InferenceData(**groups))
    return data
