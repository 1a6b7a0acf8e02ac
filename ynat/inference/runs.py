"""The sums over one part of a lattice: a run of inner points, crossed with all outer points.

The run is a `mesh`, in which each parameter has an axis of its own.
Every `log_mass` and every result for points is outer × inner points.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ynat.history import width_of
from ynat.inference import kernels
from ynat.inference.likelihood import Likelihood, Points
from ynat.inference.pointwise import trial_sums
from ynat.inference.tables import Summands, Table
from ynat.inference.vector_math import exp_of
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


class _ChosenWeights(NamedTuple):
    """The inner weight of each chosen row with its column's highest mass, scaled so that nothing overflows."""

    top: np.ndarray  # inner points: the highest log mass
    over: np.ndarray  # for each chosen row, in blocks: that mass over the weight, divided by exp(shift)
    under: np.ndarray  # for each chosen row, in blocks: that mass times the weight
    shift: np.ndarray  # trials


class ProductRun:
    """The fast way, which multiplies the normalisers and takes one logarithm a point."""

    def __init__(self, split: Split, outer: OuterWeights, mesh: Points) -> None:
        summands, log_weights = split.summands, split.likelihood.log_weights(split.inner, mesh)
        self._row, self._log_outer = summands.chosen, outer.log_chosen
        self._log_inner = log_weights[summands.chosen_rows].sum(axis=1)
        self._normalisers = summands.layout.normalisers(log_weights, outer.scale)
        self._width = log_weights.shape[1]
        self._chosen: _ChosenWeights | None = None
        self.size = self._normalisers.weights.size

    def total(self) -> np.ndarray | None:
        """The log-likelihood, or None if a weight or a normaliser underflowed."""
        log_z, smallest = kernels.log_normaliser_sum(self._normalisers)
        if smallest < kernels.TINY or self._log_outer.min() < np.log(SMALLEST_OUTER_WEIGHT):
            return None
        return np.bincount(self._row) @ self._log_inner + self._log_outer.sum(axis=0)[:, None] - log_z[:, : self._width]

    def predictions(self, log_mass: np.ndarray) -> Predictions:
        chosen = self._chosen_weights(log_mass)
        over = kernels.Factor(np.exp(-self._log_outer), chosen.over, self._row)
        under = kernels.Factor(np.exp(self._log_outer), chosen.under, self._row)
        inverse, match = kernels.weighted_sums(
            self._normalisers, kernels.in_blocks(np.exp(log_mass - chosen.top)), over, under
        )
        return Predictions(np.log(inverse) + chosen.shift, match)

    def envelope(self, log_mass: np.ndarray, whole: Predictions) -> np.ndarray:
        """Each point's largest log share in any sum of the `whole` lattice."""
        chosen = self._chosen_weights(log_mass)
        over = np.exp((chosen.shift - whole.log_inverse)[:, None] - self._log_outer)
        under = np.exp(self._log_outer) / whole.match[:, None]
        factors = kernels.Factor(over, chosen.over, self._row), kernels.Factor(under, chosen.under, self._row)
        with np.errstate(divide="ignore"):
            return np.log(kernels.largest_share(self._normalisers, *factors)[:, : self._width]) + log_mass - chosen.top

    def _chosen_weights(self, log_mass: np.ndarray) -> _ChosenWeights:
        """A run only ever meets one `log_mass`."""
        if self._chosen is None:
            top = log_mass.max(axis=0)
            log_over = top - self._log_inner
            shift = log_over.max(axis=1)
            log_over -= shift[:, None]
            over, under = (kernels.in_blocks(exp_of(each)) for each in (log_over, top + self._log_inner))
            self._chosen = _ChosenWeights(top, over, under, shift[self._row])
        return self._chosen


class LogRun:
    """The same from each choice's log probability. That is slower, but it suits any model and can't underflow."""

    def __init__(self, likelihood: Likelihood, outer: Points, mesh: Points) -> None:
        points = flattened(mesh)
        self._shape = width_of(outer), width_of(points)
        crossed = {name: np.tile(values, self._shape[0]) for name, values in points.items()}
        crossed |= {name: np.repeat(values, self._shape[1]) for name, values in outer.items()}
        self._log_p = likelihood.pointwise(crossed)
        self.size = self._log_p.size

    def total(self) -> np.ndarray:
        return self._log_p.sum(axis=0).reshape(self._shape)

    def predictions(self, log_mass: np.ndarray) -> Predictions:
        sums = trial_sums(self._log_p, log_mass.ravel())
        return Predictions(sums.log_inverse, sums.match)

    def envelope(self, log_mass: np.ndarray, whole: Predictions) -> np.ndarray:
        left_out = -(self._log_p + whole.log_inverse[:, None]).min(axis=0)
        predicted = (self._log_p - np.log(whole.match)[:, None]).max(axis=0)
        return log_mass + np.maximum(left_out, predicted).reshape(self._shape)


def flattened(mesh: Points) -> dict[str, np.ndarray]:
    return {name: values.ravel() for name, values in zip(mesh, np.broadcast_arrays(*mesh.values()), strict=True)}
