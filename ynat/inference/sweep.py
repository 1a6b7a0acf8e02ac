"""Sums over a lattice of parameter points, without ever holding trials × points at once."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ynat.history import width_of
from ynat.inference.likelihood import WIDEST_RUN, Points, longest_run
from ynat.inference.pointwise import log_sum_exp
from ynat.inference.runs import LogRun, LogSums, OuterWeights, Predictions, ProductRun, ProductSums, Split, flattened

KEPT_ELEMENTS = 10_000_000
LOGGED_ELEMENTS = 4_000_000  # trials × points of a run, in case it has to be redone in logarithms
SMALLEST_MATCH = 1e-200


class LeaveOneOut(NamedTuple):
    elpd: np.ndarray  # trials: log p(choice | all other choices)
    match: np.ndarray  # trials: the choice's posterior mean probability
    envelope: np.ndarray  # the lattice's shape: each point's largest log share in any of those sums


class _Part(NamedTuple):
    span: np.ndarray  # of the inner points
    kept: ProductRun | LogRun | None  # None once the memory for keeping runs is used up
    make: Callable[[], ProductRun | LogRun]

    def weighed(self, columns: np.ndarray, log_mass: np.ndarray) -> Callable[[], ProductSums | LogSums]:
        """How to get the sums over some of its inner points. They are kept if the run was."""

        def sums() -> ProductSums | LogSums:
            return (self.kept or self.make()).weighed(columns, log_mass.take(self.span[columns], axis=1))

        return cache(sums) if self.kept else sums


class Sweep:
    """The likelihood on the lattice spanned by `axes`. Arrays in and out have the lattice's shape."""

    def __init__(self, split: Split, axes: Mapping[str, np.ndarray]) -> None:
        names, likelihood = list(axes), split.likelihood
        outer_names = [name for name in names if split.outer and name in split.outer.parameters]
        inner_names = [name for name in names if name not in outer_names]
        self._order = [names.index(name) for name in outer_names + inner_names]
        self._shape = [len(axes[name]) for name in outer_names + inner_names]
        outer = flattened(_mesh({name: axes[name] for name in outer_names}))
        places = np.arange(math.prod(self._shape) // width_of(outer)).reshape(self._shape[len(outer_names) :])
        self._flat_shape = width_of(outer), places.size
        weights = OuterWeights.of(split, outer) if split.is_product else None

        self._parts: list[_Part] = []
        flat, self._costliest, held = np.empty(self._flat_shape), np.empty(self._flat_shape), 0
        widest = LOGGED_ELEMENTS // (len(likelihood.chosen) * width_of(outer)) if weights else WIDEST_RUN
        longest = widest if likelihood.compiled else longest_run(split.summands, widest)
        for span, mesh in _boxes({name: axes[name] for name in inner_names}, places, longest):
            in_logs = partial(LogRun, likelihood, outer, mesh)
            make: Callable[[], ProductRun | LogRun] = partial(ProductRun, split, weights, mesh) if weights else in_logs
            run = make()
            if (total := run.total()) is None:
                make, run = in_logs, in_logs()
                total = run.total()
            flat[:, span], self._costliest[:, span], held = total, run.costliest(), held + run.size
            self._parts.append(_Part(span, run if held < KEPT_ELEMENTS else None, make))
        self.log_likelihood = self._unflatten(flat)

    def leave_one_out(self, log_mass: np.ndarray, negligible: np.ndarray) -> LeaveOneOut:
        """A point whose log share in every sum is surely below `negligible` may be passed over, with a share of 0."""
        flat = self._flatten(log_mass)
        # Each Σ mass / p is at least 1, and each Σ mass × p at least the part that the best point gives it.
        most_gained = np.maximum(self._costliest, (self._costliest - flat).min())
        matters = (flat + most_gained >= self._flatten(negligible)).any(axis=0)
        parts = [
            (part.span[columns], part.weighed(columns, flat))
            for part in self._parts
            if (columns := np.flatnonzero(matters[part.span])).size
        ]
        log_inverse, match = np.swapaxes([sums().predictions() for _, sums in parts], 0, 1)
        whole = Predictions(log_sum_exp(log_inverse, axis=0), np.maximum(match.sum(axis=0), SMALLEST_MATCH))
        envelope = np.full(self._flat_shape, -np.inf)
        for span, sums in parts:
            envelope[:, span] = sums().envelope(whole)
        return LeaveOneOut(-whole.log_inverse, whole.match, self._unflatten(envelope))

    def _flatten(self, values: np.ndarray) -> np.ndarray:
        return values.transpose(self._order).reshape(self._flat_shape)

    def _unflatten(self, flat: np.ndarray) -> np.ndarray:
        return flat.reshape(self._shape).transpose(np.argsort(self._order))


def _mesh(axes: Points) -> Points:
    return dict(zip(axes, np.ix_(*axes.values()), strict=True))


def _boxes(axes: Points, places: np.ndarray, most: int) -> Iterator[tuple[np.ndarray, Points]]:
    """The lattice cut into meshes of no more than `most` points, each with the `places` of its points."""
    if places.size <= most:
        yield places.ravel(), _mesh(axes)
        return
    longest = int(np.argmax(places.shape))
    name = list(axes)[longest]
    for half in np.array_split(np.arange(len(axes[name])), 2):
        yield from _boxes({**axes, name: axes[name][half]}, places.take(half, longest), most)
