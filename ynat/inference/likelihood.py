"""One participant's likelihood under one model, at many parameter points at once."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from ynat.choices import Choices
from ynat.history import fixed_features, learned_memories, replay
from ynat.inference import kernels
from ynat.inference.tables import Summands, Table
from ynat.model import Model, with_lapse

Points = Mapping[str, np.ndarray]

# Points are taken in runs whose tables stay in the processor's cache.
RUN_ELEMENTS, RUN_WIDTH = 250_000, 512


class Likelihood:
    def __init__(self, model: Model, choices: Choices) -> None:
        self.model, self.choices = model, choices
        self.features = fixed_features(model, choices)
        self.tables = [Table.of(model, rule, self.features) for rule in model.rules]

    @cached_property
    def summands(self) -> Summands:
        return Summands.of(self.tables, self.choices.chosen)

    def log_weights(self, tables: Sequence[Table], points: Points) -> np.ndarray:
        """The tables stacked, one column a point, each shifted so that its largest entry is 0."""
        width = width_of(points)
        paths = replay(self.model, learned_memories(self.model), self.choices, self.features, points)
        shared = {**points, **{name: path.reshape(-1, width) for name, path in paths.items()}}
        stacked = np.empty((sum(table.size for table in tables), width))
        start = 0
        for table in tables:
            part = stacked[start : start + table.size]
            with np.errstate(all="ignore"):
                part[:] = table.rule(shared | {name: row[:, None] for name, row in table.inputs.items()})
                part -= part.max(axis=0)
            start += table.size
        if not np.isfinite(stacked.min()):
            raise self.model.undefined()
        return stacked

    def pointwise(self, points: Points) -> np.ndarray:
        """The log probability of each choice: trials × points."""
        return np.hstack([self._pointwise(run) for _, run in runs(points, self.tables)])

    def total(self, points: Points) -> np.ndarray:
        return np.concatenate([self._pointwise(run).sum(axis=0) for _, run in runs(points, self.tables)])

    def _pointwise(self, points: Points) -> np.ndarray:
        summands, log_weights = self.summands, self.log_weights(self.tables, points)
        scale = summands.multiplicity
        z = kernels.normalisers(np.exp(log_weights), summands.rows, summands.starts, scale[:, None])
        log_z = np.log(np.maximum(z, kernels.TINY))
        if (lost := np.flatnonzero(z.min(axis=0) < kernels.TINY)).size:
            each = log_weights[:, lost][summands.rows].sum(axis=1) + np.log(scale)[:, None]
            log_z[:, lost] = np.logaddexp.reduceat(each, summands.starts[:-1])
        return with_lapse(log_weights[summands.chosen_rows].sum(axis=1)[summands.chosen] - log_z, points)


def width_of(points: Points) -> int:
    return max((len(values) for values in points.values()), default=1)


def runs(points: Points, tables: Sequence[Table]) -> Iterator[tuple[slice, Points]]:
    total = width_of(points)
    longest = min(RUN_WIDTH, max(64, RUN_ELEMENTS // sum(table.size for table in tables)))
    step = -(-total // -(-total // longest))
    for start in range(0, total, step):
        span = slice(start, start + step)
        yield span, {name: values[span] for name, values in points.items()}
