"""A fit as the DataTree that ArviZ reads.

A value for every draw and choice takes 350 MB a model for 70 people, so those are computed when they are read.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import arviz as az
import joblib
import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from ynat.errors import YnatError
from ynat.inference.posterior import CHAINS, DRAWS
from ynat.inference.predictions import predicted_choices
from ynat.runtime.parallel import parallel_map, stream

if TYPE_CHECKING:
    from ynat.inference.fit import Fit

BY_CHOICE = ("log_likelihood", "posterior_predictive", "observed_data")


class _OnDemand(BackendArray):
    """Chains × draws × everyone's choices. `compute` gives choices × draws for one of the `owners`."""

    def __init__(self, compute: Callable[[int], np.ndarray], owners: np.ndarray, dtype: type) -> None:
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

        def fill(owner: int) -> None:
            is_theirs, first = self.owners[places] == owner, np.argmax(self.owners == owner)
            values = np.broadcast_to(self.compute(owner).T, (CHAINS * DRAWS, np.sum(self.owners == owner)))
            result[..., is_theirs] = values.reshape(CHAINS, DRAWS, -1)[key[:2]][..., places[is_theirs] - first]

        with joblib.parallel_config(backend="threading"):  # a cluster's workers would fill their own copies
            parallel_map(fill, list(dict.fromkeys(self.owners[places])), "Predicting", threads=True)
        return result.reshape(*result.shape[:-1], *wanted.shape)


class _Lazy(indexing.LazilyIndexedArray):
    def transpose(self, order: Any) -> Any:
        """xarray's own makes an index of every element, which takes eight times the memory of the values."""
        return np.asarray(self).transpose(order)


def owner_coordinates(owners: pd.DataFrame) -> tuple[str, dict[str, Any]]:
    """The dimension along which the sets of parameters lie, and its labels. Not everyone need have every level."""
    if len(owners.columns) == 1:
        return "participant", {"participant": owners["participant"].tolist()}
    dimension = "_".join(owners)
    labels = {name: (dimension, column.tolist()) for name, column in owners.items()}
    return dimension, labels | {dimension: [", ".join(map(str, row)) for row in owners.to_numpy()]}


def inference_data(fit: "Fit") -> xr.DataTree:
    if not (keys := list(fit.posteriors)):
        raise YnatError("Nobody completed a trial, so there is nothing to draw.")
    draws = parallel_map(fit.draws, keys, "Drawing", threads=True)
    stats = [getattr(fit.posteriors[key], "sample_stats", {}) for key in keys]
    dimension, coordinates = owner_coordinates(fit.only(keys).owners)
    arrays = {
        group: {name: np.stack([part[name].reshape(CHAINS, DRAWS) for part in parts], -1) for name in parts[0]}
        for group, parts in {"posterior": draws, "sample_stats": stats}.items()
        if parts[0]
    }
    groups = {
        group: az.dict_to_dataset(values, dims={name: [dimension] for name in values}).assign_coords(coordinates)
        for group, values in arrays.items()
    }

    def log_p(owner: int) -> np.ndarray:
        return fit.likelihood(keys[owner]).pointwise(draws[owner])

    @cache  # simulating takes far longer than the likelihood, a plot reads it many times, and a choice is one byte
    def predicted(owner: int) -> np.ndarray:
        rng = stream(fit.seed, "predictions", fit.model.name, keys[owner])
        return predicted_choices(fit.model, fit.choices[keys[owner]], draws[owner], rng).astype(np.int8)

    chosen = [fit.choices[key].chosen[fit.choices[key].scored] for key in keys]
    trials = fit.by_trial([{"sequence": each} for each in chosen])
    owners = np.repeat(np.arange(len(keys)), list(map(len, chosen)))
    labels: dict[str, Any] = {name: ("choice", trials[name].tolist()) for name in trials.columns.drop("sequence")}
    labels["choice"] = np.arange(len(trials))

    def on_demand(compute: Callable[[int], np.ndarray], dtype: type) -> xr.Dataset:
        values = xr.Variable(("chain", "draw", "choice"), _Lazy(_OnDemand(compute, owners, dtype)))
        return xr.Dataset({"sequence": values}, labels | {"chain": np.arange(CHAINS), "draw": np.arange(DRAWS)})

    observed = xr.Dataset({"sequence": ("choice", trials["sequence"].to_numpy())}, labels)
    by_choice = on_demand(log_p, np.float32), on_demand(predicted, np.int8), observed
    return xr.DataTree.from_dict(groups | dict(zip(BY_CHOICE, by_choice, strict=True)))
