"""One participant's likelihood under one model, at many parameter points at once."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from ynat.choices import Choices
from ynat.history import fixed_features, learned_memories, replay, width_of
from ynat.inference import kernels
from ynat.inference.compiled.replay import CompiledReplay
from ynat.inference.compiled.tracing import Uncompilable
from ynat.inference.lanes import LANES
from ynat.inference.tables import Summands, Table
from ynat.inference.vector_math import exp_of, log_of
from ynat.model import Model, with_lapse

Points = Mapping[str, np.ndarray]

# Points are taken in runs whose tables stay in the processor's cache.
RUN_ELEMENTS, WIDEST_RUN = 400_000, 512
CHECKED_POINTS = 8


class Likelihood:
    """The model goes through all of `choices`, which are completed. Every result is about the scored ones."""

    def __init__(self, model: Model, choices: Choices) -> None:
        self.model, self.choices = model, choices
        self.chosen, self.features = choices.chosen[choices.scored], fixed_features(model, choices)
        self.compiled: CompiledReplay | None = None
        self.obstacle = ""  # what keeps a model that learns from being compiled
        try:
            self.compiled = self._checked(CompiledReplay(model, choices, self.features)) if self.learns else None
        except Uncompilable as error:
            self.obstacle = str(error)

    @property
    def learns(self) -> bool:
        return bool(learned_memories(self.model))

    def _checked(self, compiled: CompiledReplay) -> CompiledReplay:
        """A record can't show everything that a function does, such as an `if` on the data."""
        rng = np.random.default_rng(0)
        points = {
            name: prior.quantile(rng.uniform(0.05, 0.95, CHECKED_POINTS)) for name, prior in self.model.priors.items()
        }
        found, expected = compiled.pointwise(points, CHECKED_POINTS), self._from_tables(points)
        if not np.allclose(np.where(np.isfinite(found), found, expected), expected, 1e-6, 1e-6, equal_nan=True):
            raise Uncompilable("a step that needs one trial at a time, such as an `if` on a feature")
        return compiled

    @cached_property
    def tables(self) -> list[Table]:
        scored = {name: values[self.choices.scored] for name, values in self.features.items()}
        return [Table.of(self.model, rule, scored) for rule in self.model.rules]

    @cached_property
    def summands(self) -> Summands:
        return Summands.of(self.tables, self.chosen)

    def log_weights(self, tables: Sequence[Table], points: Points) -> np.ndarray:
        """The tables stacked, one column a point, each shifted so that its largest entry is 0.

        The points may lie along axes of their own, as from `np.ix_`. Most of a term's steps then see few values.
        """
        return self._defined(self._log_weights(tables, points))

    def _defined(self, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values.min()):
            raise self.model.undefined()
        return values

    def _log_weights(self, tables: Sequence[Table], points: Points) -> np.ndarray:
        shape = np.broadcast_shapes((1,), *(values.shape for values in points.values()))
        with np.errstate(all="ignore"):
            paths = replay(self.model, learned_memories(self.model), self.choices, self.features, points)
        shared = {**points, **{name: path[self.choices.scored].reshape(-1, *shape) for name, path in paths.items()}}
        stacked = np.empty((sum(table.size for table in tables), *shape))
        start, down = 0, (-1, *[1] * len(shape))
        for table in tables:
            part = stacked[start : start + table.size]
            with np.errstate(all="ignore"):
                part[:] = table.rule(shared | {name: row.reshape(down) for name, row in table.inputs.items()})
                part -= part.max(axis=0)
            start += table.size
        return stacked.reshape(len(stacked), -1)

    def pointwise(self, points: Points) -> np.ndarray:
        """The log probability of each choice: trials × points."""
        return self._defined(self.pointwise_or_nan(points))

    def pointwise_or_nan(self, points: Points) -> np.ndarray:
        """The same, with NaN for a point at which a term is not finite."""
        if self.compiled is None:
            return self._from_tables(points)
        log_p = self.compiled.pointwise(points, width_of(points))
        if (lost := np.flatnonzero(~np.isfinite(log_p.sum(axis=0)))).size:
            log_p[:, lost] = self._from_tables({name: values[lost] for name, values in points.items()})
        return log_p

    def total(self, points: Points) -> np.ndarray:
        return np.concatenate([self.pointwise(run).sum(axis=0) for run in runs_of(points, WIDEST_RUN)])

    def _from_tables(self, points: Points) -> np.ndarray:
        parts = [self._from_tables_at_once(run) for run in runs_of(points, longest_run(self.summands))]
        return np.hstack(parts) if len(parts) > 1 else parts[0]

    def _from_tables_at_once(self, points: Points) -> np.ndarray:
        summands, log_weights = self.summands, self._log_weights(self.tables, points)
        is_undefined = ~np.isfinite(log_weights.min(axis=0))
        log_weights[:, is_undefined] = 0
        layout = summands.layout
        z = kernels.each_normaliser(layout.normalisers(exp_of(log_weights), layout.multiplicity), len(is_undefined))
        log_z = log_of(z)
        if (lost := np.flatnonzero(z.min(axis=0) < kernels.TINY)).size:
            each = log_weights[:, lost][summands.rows].sum(axis=1) + np.log(summands.multiplicity[:, None])
            top = np.maximum.reduceat(each, summands.starts[:-1])
            each -= np.repeat(top, np.diff(summands.starts), axis=0)
            log_z[:, lost] = top + np.log(np.add.reduceat(np.exp(np.maximum(each, -50)), summands.starts[:-1]))
        log_z[:, is_undefined] = np.nan
        log_p = summands.log_chosen(log_weights)[summands.chosen]
        log_p -= log_z
        return with_lapse(log_p, points, exp_of, log_of)


def longest_run(summands: Summands, widest: int = WIDEST_RUN) -> int:
    """How many points to take at once, which is fewer if each has many weights."""
    return max(min(RUN_ELEMENTS // len(summands.layout.products), widest) // LANES, 1) * LANES


def runs_of(points: Points, step: int) -> Iterator[Points]:
    for start in range(0, width_of(points), step):
        yield {name: values[start : start + step] for name, values in points.items()}
