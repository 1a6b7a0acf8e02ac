"""Sums over a lattice of parameter points, without ever holding trials × points at once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ynat.history import learned_memories
from ynat.inference import kernels
from ynat.inference.likelihood import Likelihood, Points, runs, width_of
from ynat.inference.tables import Summands, Table
from ynat.model import LAPSE

KEPT_ELEMENTS = 20_000_000
SMALLEST_MATCH = 1e-200


def log_sum_exp(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """As SciPy's, which takes ten times as long on small arrays."""
    top = values.max(axis=axis, keepdims=True)
    return np.log(np.exp(values - top).sum(axis=axis)) + top.squeeze(axis)


@dataclass(frozen=True)
class Split:
    """A term whose parameters appear nowhere else is *outer*: it costs nothing per lattice point."""

    inner: list[Table]
    outer: Table | None
    summands: Summands

    @classmethod
    def of(cls, likelihood: Likelihood) -> "Split":
        tables, model = likelihood.tables, likelihood.model
        if LAPSE not in model.priors and not learned_memories(model):
            for table in sorted(tables, key=lambda table: len(table.parameters)):
                rest = [other for other in tables if other is not table]
                elsewhere = frozenset().union(*(other.parameters for other in rest))
                if table.parameters and elsewhere and not table.parameters & elsewhere:
                    return cls(rest, table, Summands.of(rest, likelihood.choices.chosen))
        return cls(tables, None, likelihood.summands)


class ProductRun:
    """A run of inner points crossed with all outer points. It takes one logarithm a point."""

    def __init__(self, sweep: "Sweep", points: Points) -> None:
        summands = sweep.split.summands
        log_weights = sweep.likelihood.log_weights(sweep.split.inner, points)
        self.chosen, self.log_outer = summands.chosen, sweep.log_outer_chosen
        self.log_inner = log_weights[summands.chosen_rows].sum(axis=1)
        weights = np.exp(log_weights, out=log_weights)
        self.arguments = (weights, summands.rows, summands.starts, sweep.scale)
        self._kept: tuple[np.ndarray, ...] = ()

    def total(self) -> np.ndarray | None:
        """The log-likelihood, or None if a normaliser underflowed."""
        log_z, smallest = kernels.log_normaliser_sum(*self.arguments)
        if smallest < kernels.TINY:
            return None
        numerator = np.bincount(self.chosen) @ self.log_inner + self.log_outer.sum(axis=0)[:, None]
        return numerator - log_z

    def _per_column(self, log_mass: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each column's top mass; that over the chosen weight, with its log scale; and that times it."""
        if not self._kept:
            top = log_mass.max(axis=0)
            shift = (top - self.log_inner).max(axis=1)
            self._kept = (
                top,
                np.exp(top - self.log_inner - shift[:, None]),
                shift[self.chosen],
                np.exp(top + self.log_inner),
            )
        return self._kept

    def sums(self, log_mass: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        top, over, shift, under = self._per_column(log_mass)
        inverse, direct = kernels.trial_sums(*self.arguments, np.exp(log_mass - top), self.chosen, over, under)
        outer = np.exp(self.log_outer)
        return np.log((inverse / outer).sum(axis=1)) + shift, (direct * outer).sum(axis=1)

    def envelope(self, log_mass: np.ndarray, log_inverse: np.ndarray, log_match: np.ndarray) -> np.ndarray:
        top, over, shift, under = self._per_column(log_mass)
        over_outer = np.exp((shift - log_inverse)[:, None] - self.log_outer)
        under_outer = np.exp(self.log_outer - log_match[:, None])
        largest = kernels.largest_share(*self.arguments, self.chosen, (over, over_outer), (under, under_outer))
        with np.errstate(divide="ignore"):
            return np.log(largest) + log_mass - top


class LogRun:
    """The same from each choice's log probability: slower, but it allows a lapse and can't underflow."""

    def __init__(self, sweep: "Sweep", points: Points) -> None:
        rows, columns = width_of(sweep.outer), width_of(points)
        crossed = {name: np.tile(values, rows) for name, values in points.items()}
        crossed |= {name: np.repeat(values, columns) for name, values in sweep.outer.items()}
        self.log_p = sweep.likelihood.pointwise(crossed).reshape(-1, rows, columns)

    def total(self) -> np.ndarray:
        return self.log_p.sum(axis=0)

    def sums(self, log_mass: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return trial_sums(self.log_p.reshape(len(self.log_p), -1), log_mass.ravel())

    def envelope(self, log_mass: np.ndarray, log_inverse: np.ndarray, log_match: np.ndarray) -> np.ndarray:
        without = -(self.log_p + log_inverse[:, None, None]).min(axis=0)
        return log_mass + np.maximum(without, (self.log_p - log_match[:, None, None]).max(axis=0))


def trial_sums(log_p: np.ndarray, log_mass: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each trial, log Σ mass / p and Σ mass × p."""
    return log_sum_exp(log_mass - log_p, axis=1), np.exp(log_p) @ np.exp(log_mass)


class Sweep:
    """The likelihood on the lattice spanned by `axes`. Arrays in and out have the lattice's shape."""

    def __init__(self, likelihood: Likelihood, split: Split, axes: Mapping[str, np.ndarray]) -> None:
        self.likelihood, self.split = likelihood, split
        names = list(axes)
        outer = [name for name in names if split.outer and name in split.outer.parameters]
        inner = [name for name in names if name not in outer]
        self._order = [names.index(name) for name in outer + inner]
        self._shape = [len(axes[name]) for name in outer + inner]
        self.outer, self.inner = _cross(axes, outer), _cross(axes, inner)

        chosen, summands = likelihood.choices.chosen, split.summands
        if split.outer:
            log_outer = likelihood.log_weights([split.outer], self.outer)
            self.log_outer_chosen = log_outer[split.outer.rows[np.arange(len(chosen)), chosen]]
            self.scale = kernels.summand_scales(summands.slot, split.outer.rows, np.exp(log_outer), len(summands.rows))
        else:
            self.log_outer_chosen, self.scale = np.zeros((len(chosen), 1)), summands.multiplicity[:, None]

        self._runs: list[tuple[slice, Points, type, ProductRun | LogRun | None]] = []
        flat, kept = np.empty((width_of(self.outer), width_of(self.inner))), 0
        plain = LAPSE not in names and self.log_outer_chosen.min() > np.log(kernels.TINY)
        for span, points in runs(self.inner, split.inner):
            run: ProductRun | LogRun = ProductRun(self, points) if plain else LogRun(self, points)
            if (total := run.total()) is None:
                run = LogRun(self, points)
                total = run.total()
            flat[:, span] = total
            kept += run.log_p.size if isinstance(run, LogRun) else run.arguments[0].size
            self._runs.append((span, points, type(run), run if kept < KEPT_ELEMENTS else None))
        self.log_likelihood = self._unflatten(flat)

    def leave_one_out(self, log_mass: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Given the posterior's log masses: each trial's log p(choice | the rest), each choice's
        posterior mean probability, and each point's largest log share in any of those sums.
        """
        flat = log_mass.transpose(self._order).reshape(width_of(self.outer), -1)
        parts = [run.sums(flat[:, span]) for span, run in self._each_run()]
        log_inverse = log_sum_exp(np.array([part[0] for part in parts]), axis=0)
        match = np.maximum(np.sum([part[1] for part in parts], axis=0), SMALLEST_MATCH)
        envelope = np.hstack(
            [run.envelope(flat[:, span], log_inverse, np.log(match)) for span, run in self._each_run()]
        )
        return -log_inverse, match, self._unflatten(envelope)

    def _each_run(self) -> Iterator[tuple[slice, ProductRun | LogRun]]:
        return ((span, run or kind(self, points)) for span, points, kind, run in self._runs)

    def _unflatten(self, flat: np.ndarray) -> np.ndarray:
        return flat.reshape(self._shape).transpose(np.argsort(self._order))


def _cross(axes: Mapping[str, np.ndarray], names: list[str]) -> dict[str, np.ndarray]:
    grids = np.meshgrid(*(axes[name] for name in names), indexing="ij")
    return {name: grid.ravel() for name, grid in zip(names, grids, strict=True)}
