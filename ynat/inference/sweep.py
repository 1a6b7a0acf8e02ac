"""Sums over a lattice of parameter points, without ever holding trials × points at once."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ynat.history import width_of
from ynat.inference.likelihood import spans
from ynat.inference.pointwise import log_sum_exp
from ynat.inference.runs import LogRun, OuterWeights, Predictions, ProductRun, Split

KEPT_ELEMENTS = 20_000_000
SMALLEST_MATCH = 1e-200


class LeaveOneOut(NamedTuple):
    elpd: np.ndarray  # trials: log p(choice | all other choices)
    match: np.ndarray  # trials: the choice's posterior mean probability
    envelope: np.ndarray  # the lattice's shape: each point's largest log share in any of those sums


class _Part(NamedTuple):
    span: slice  # of the inner points
    kept: ProductRun | LogRun | None  # None once the memory for keeping runs is used up
    make: Callable[[], ProductRun | LogRun]

    @property
    def run(self) -> ProductRun | LogRun:
        return self.kept or self.make()


class Sweep:
    """The likelihood on the lattice spanned by `axes`. Arrays in and out have the lattice's shape."""

    def __init__(self, split: Split, axes: Mapping[str, np.ndarray]) -> None:
        names, likelihood = list(axes), split.likelihood
        outer_names = [name for name in names if split.outer and name in split.outer.parameters]
        inner_names = [name for name in names if name not in outer_names]
        self._order = [names.index(name) for name in outer_names + inner_names]
        self._shape = [len(axes[name]) for name in outer_names + inner_names]
        outer, inner = _cross(axes, outer_names), _cross(axes, inner_names)
        self._flat_shape = width_of(outer), width_of(inner)
        weights = OuterWeights.of(split, outer) if split.is_product else None

        self._parts: list[_Part] = []
        flat, held = np.empty(self._flat_shape), 0
        for span, points in spans(inner, [] if likelihood.compiled else split.inner):
            in_logs = partial(LogRun, likelihood, outer, points)
            make: Callable[[], ProductRun | LogRun] = (
                partial(ProductRun, split, weights, points) if weights else in_logs
            )
            run = make()
            if (total := run.total()) is None:
                make, run = in_logs, in_logs()
                total = run.total()
            flat[:, span], held = total, held + run.size
            self._parts.append(_Part(span, run if held < KEPT_ELEMENTS else None, make))
        self.log_likelihood = self._unflatten(flat)

    def leave_one_out(self, log_mass: np.ndarray) -> LeaveOneOut:
        flat = log_mass.transpose(self._order).reshape(self._flat_shape)
        log_inverse, match = np.swapaxes([part.run.predictions(flat[:, part.span]) for part in self._parts], 0, 1)
        whole = Predictions(log_sum_exp(log_inverse, axis=0), np.maximum(match.sum(axis=0), SMALLEST_MATCH))
        envelope = np.hstack([part.run.envelope(flat[:, part.span], whole) for part in self._parts])
        return LeaveOneOut(-whole.log_inverse, whole.match, self._unflatten(envelope))

    def _unflatten(self, flat: np.ndarray) -> np.ndarray:
        return flat.reshape(self._shape).transpose(np.argsort(self._order))


def _cross(axes: Mapping[str, np.ndarray], names: list[str]) -> dict[str, np.ndarray]:
    grids = np.meshgrid(*(axes[name] for name in names), indexing="ij")
    return {name: grid.ravel() for name, grid in zip(names, grids, strict=True)}
