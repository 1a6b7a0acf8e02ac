"""The sums over one part of a lattice: a run of inner points, crossed with all outer points.

The run is a `mesh`, in which each parameter has an axis of its own.
Every `log_mass` and every result for points is outer × inner points.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ynat.choices import OPTIONS
from ynat.history import width_of
from ynat.inference import kernels
from ynat.inference.likelihood import Likelihood, Points
from ynat.inference.pointwise import trial_sums
from ynat.inference.tables import Summands, Table
from ynat.inference.vector_math import exp_of, log_of
from ynat.model import LAPSE

SMALLEST_OUTER_WEIGHT = 1e-100


class Predictions(NamedTuple):
    """Sums over points, one for each trial."""

    log_inverse: np.ndarray  # log Σ mass / p, which is minus the leave-one-out log probability
    match: np.ndarray  # Σ mass × p


@dataclass(frozen=True)
class Split:
    """A term whose parameters appear nowhere else is *outer*: it costs nothing per lattice point."""

    likelihood: Likelihood
    outer: Table | None

    @classmethod
    def of(cls, likelihood: Likelihood) -> "Split":
        if not cls(likelihood, None).is_product:
            return cls(likelihood, None)
        for table in sorted(likelihood.tables, key=lambda table: len(table.parameters)):
            split = cls(likelihood, table)
            elsewhere = frozenset().union(*(other.parameters for other in split.inner))
            if table.parameters and elsewhere and not table.parameters & elsewhere:
                return split
        return cls(likelihood, None)

    @property
    def is_product(self) -> bool:
        """Whether each choice's probability is a ratio of products of small tables."""
        return LAPSE not in self.likelihood.model.priors and not self.likelihood.learns

    @cached_property
    def inner(self) -> list[Table]:
        return [table for table in self.likelihood.tables if table is not self.outer]

    @cached_property
    def summands(self) -> Summands:
        return Summands.of(self.inner, self.likelihood.chosen)

    @cached_property
    def outer_counts(self) -> sparse.csr_array:
        """How many of each summand's sequences take each row of the outer table."""
        assert self.outer
        layout = self.summands.layout
        cells = layout.place[self.summands.slot.ravel()], self.outer.rows.ravel()
        return sparse.csr_array((np.ones(len(cells[0])), cells), (len(layout.rows), self.outer.size))


class OuterWeights(NamedTuple):
    scale: np.ndarray  # outer points × summands
    log_chosen: np.ndarray  # trials × outer points

    @classmethod
    def of(cls, split: Split, points: Points) -> "OuterWeights":
        chosen = split.likelihood.chosen
        if split.outer is None:
            return cls(split.summands.layout.multiplicity, np.zeros((len(chosen), 1)))
        log_weights = split.likelihood.log_weights([split.outer], points)
        scale = np.ascontiguousarray((split.outer_counts @ exp_of(log_weights)).T)
        return cls(scale, log_weights[split.outer.rows[np.arange(len(chosen)), chosen]])


class ProductRun:
    """The fast way, which multiplies the normalisers and takes one logarithm a point."""

    def __init__(self, split: Split, outer: OuterWeights, mesh: Points) -> None:
        self.summands, self.outer = split.summands, outer
        points = mesh if split.likelihood.model.broadcasts else flattened(mesh)
        log_weights = split.likelihood.log_weights(split.inner, points)
        self.weights, self.log_chosen = exp_of(log_weights), self.summands.log_chosen(log_weights)
        rows_with_its_sums = len(self.summands.layout.products) + 3 * len(self.log_chosen)
        self.size = rows_with_its_sums * self.weights.shape[1]

    def total(self) -> np.ndarray | None:
        """The log-likelihood, or None if a weight or a normaliser underflowed."""
        log_z, smallest = kernels.log_normaliser_sum(self.summands.layout.normalisers(self.weights, self.outer.scale))
        if smallest.min() < kernels.TINY or self.outer.log_chosen.min() < np.log(SMALLEST_OUTER_WEIGHT):
            return None
        log_inner = np.bincount(self.summands.chosen) @ self.log_chosen
        return log_inner + self.outer.log_chosen.sum(axis=0)[:, None] - log_z[:, : len(log_inner)]

    def costliest(self) -> np.ndarray:
        """No choice's -log p is larger than this, because no weight is above 1."""
        return np.log(len(OPTIONS)) - self.log_chosen.min(axis=0) - self.outer.log_chosen.min(axis=0)[:, None]

    def weighed(self, columns: np.ndarray, log_mass: np.ndarray) -> "ProductSums":
        normalisers = self.summands.layout.normalisers(self.weights.take(columns, axis=1), self.outer.scale)
        log_inner = self.log_chosen.take(columns, axis=1)
        return ProductSums(normalisers, self.outer.log_chosen, log_inner, self.summands.chosen, log_mass)


class ProductSums:
    """Some inner points of a `ProductRun`, with their mass. Trial t chose row `row[t]` of `log_inner`."""

    def __init__(
        self,
        normalisers: kernels.Normalisers,
        log_outer: np.ndarray,
        log_inner: np.ndarray,
        row: np.ndarray,
        log_mass: np.ndarray,
    ) -> None:
        self._normalisers, self._log_outer, self._row = normalisers, log_outer, row
        # Each inner point's highest mass goes into the weights, and each row's highest value comes out of them,
        # so that nothing overflows.
        top = log_mass.max(axis=0)
        self._below_top, log_over = log_mass - top, top - log_inner
        shift = log_over.max(axis=1, keepdims=True)
        self._shift, self._over = shift[row], kernels.in_blocks(exp_of(log_over - shift))
        self._under = kernels.in_blocks(exp_of(top + log_inner))

    def _factors(self, log_over: np.ndarray, log_under: np.ndarray) -> tuple[kernels.Factor, kernels.Factor]:
        """What turns z into mass / p, and 1 / z into mass × p, each times a number for each trial."""
        return (
            kernels.Factor(np.exp(log_over - self._log_outer), self._over, self._row),
            kernels.Factor(np.exp(log_under + self._log_outer), self._under, self._row),
        )

    def predictions(self) -> Predictions:
        mass, unscaled = kernels.in_blocks(exp_of(self._below_top)), np.zeros(1)
        inverse, match = kernels.weighted_sums(self._normalisers, mass, *self._factors(unscaled, unscaled))
        return Predictions(np.log(inverse) + self._shift[:, 0], match)

    def envelope(self, whole: Predictions) -> np.ndarray:
        """Each point's largest log share in any sum of the `whole` lattice."""
        factors = self._factors(self._shift - whole.log_inverse[:, None], -np.log(whole.match)[:, None])
        largest = log_of(kernels.largest_share(self._normalisers, *factors))
        return largest[:, : self._below_top.shape[1]] + self._below_top


class LogRun:
    """The same from each choice's log probability. That is slower, but it suits any model and can't underflow."""

    def __init__(self, likelihood: Likelihood, outer: Points, mesh: Points) -> None:
        points = flattened(mesh)
        shape = width_of(outer), width_of(points)
        crossed = {name: np.tile(values, shape[0]) for name, values in points.items()}
        crossed |= {name: np.repeat(values, shape[1]) for name, values in outer.items()}
        self._log_p = likelihood.pointwise(crossed).reshape(-1, *shape)
        self.size = self._log_p.size

    def total(self) -> np.ndarray:
        return self._log_p.sum(axis=0)

    def costliest(self) -> np.ndarray:
        return -self._log_p.min(axis=0)

    def weighed(self, columns: np.ndarray, log_mass: np.ndarray) -> "LogSums":
        return LogSums(self._log_p.take(columns, axis=2), log_mass)


class LogSums(NamedTuple):
    log_p: np.ndarray  # trials × outer × inner points
    log_mass: np.ndarray

    def predictions(self) -> Predictions:
        sums = trial_sums(self.log_p.reshape(len(self.log_p), -1), self.log_mass.ravel())
        return Predictions(sums.log_inverse, sums.match)

    def envelope(self, whole: Predictions) -> np.ndarray:
        left_out = -(self.log_p + whole.log_inverse[:, None, None]).min(axis=0)
        predicted = (self.log_p - np.log(whole.match)[:, None, None]).max(axis=0)
        return self.log_mass + np.maximum(left_out, predicted)


def flattened(mesh: Points) -> dict[str, np.ndarray]:
    return {name: values.ravel() for name, values in zip(mesh, np.broadcast_arrays(*mesh.values()), strict=True)}
