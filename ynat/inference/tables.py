"""A model's terms as small tables.

A participant has about 11,000 (trial, sequence) pairs, but a term sees few distinct inputs: some 50
rewards, or some 200 counts. Each term is evaluated once for each distinct input, and the sequences
of a trial that agree in every term are merged, so a trial's normaliser has a handful of summands.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd
from typing import NamedTuple

import numpy as np
import pandas as pd

from ynat.history import learned_memories
from ynat.inference import kernels
from ynat.model import Model, Rule


@dataclass(frozen=True)
class Table:
    rule: Rule
    parameters: frozenset[str]
    inputs: dict[str, np.ndarray]  # the features of each row
    rows: np.ndarray  # trials × 36: the row that each sequence takes
    size: int

    @classmethod
    def of(cls, model: Model, rule: Rule, features: Mapping[str, np.ndarray]) -> "Table":
        shape = features["chosen"].shape
        columns = {name: features[name].ravel() for name in rule.needs if name in features}
        if set(rule.needs) & set(learned_memories(model)):
            rows = example = np.arange(shape[0] * shape[1])
        else:
            rows, example = distinct(list(columns.values()), shape[0] * shape[1])
        return cls(
            rule,
            frozenset(model.depends_on(rule.needs) & set(model.priors)),
            {name: column[example] for name, column in columns.items()},
            rows.reshape(shape),
            len(example),
        )


@dataclass(frozen=True)
class Summands:
    """The summands of every trial's normaliser, as rows of the tables stacked in order."""

    rows: np.ndarray  # summands × tables
    starts: np.ndarray  # trial t owns summands starts[t] to starts[t + 1]
    slot: np.ndarray  # trials × 36: the summand that each sequence belongs to
    chosen_rows: np.ndarray  # the distinct rows of the chosen sequences
    chosen: np.ndarray  # which of those each trial chose

    @classmethod
    def of(cls, tables: Sequence[Table], chosen: np.ndarray) -> "Summands":
        trials, options = tables[0].rows.shape
        offsets = np.cumsum([0] + [table.size for table in tables])
        stacked = np.stack([table.rows.ravel() + at for table, at in zip(tables, offsets, strict=False)], 1)
        trial = np.repeat(np.arange(trials), options)
        slot, example = distinct([trial, *stacked.T], len(trial))
        picked = stacked[np.arange(trials) * options + chosen]
        which, first = distinct(list(picked.T), trials)
        starts = np.searchsorted(trial[example], np.arange(trials + 1))
        return cls(stacked[example], starts, slot.reshape(trials, options), picked[first], which)

    def log_chosen(self, log_weights: np.ndarray) -> np.ndarray:
        """For each of `chosen_rows`, from the stacked tables."""
        return reduce(iadd, (log_weights[rows] for rows in self.chosen_rows.T))

    @cached_property
    def multiplicity(self) -> np.ndarray:
        return np.bincount(self.slot.ravel()).astype(float)

    @cached_property
    def layout(self) -> "Layout":
        counts = np.diff(self.starts)
        starts = np.r_[0, np.cumsum(counts + -counts % kernels.AT_ONCE)]
        place = np.arange(len(self.rows)) + np.repeat((starts - self.starts)[:-1], counts)
        product, example = distinct(list(self.rows.T), len(self.rows))
        rows, scale = np.zeros(starts[-1], np.uint32), np.zeros((1, starts[-1]))
        rows[place], scale[0, place] = product, self.multiplicity
        return Layout(self.rows[example], rows, starts, place, scale)


class Layout(NamedTuple):
    """The summands as the compiled loops take them. Each trial's are filled up with some whose scale is 0."""

    products: np.ndarray  # the distinct rows of `Summands.rows`
    rows: np.ndarray  # places: which of those each takes
    starts: np.ndarray  # trial t owns places starts[t] to starts[t + 1]
    place: np.ndarray  # summands
    multiplicity: np.ndarray  # 1 × places

    def normalisers(self, weights: np.ndarray, scale: np.ndarray) -> kernels.Normalisers:
        """`weights` are the stacked tables, one column an inner point."""
        blocks = kernels.products_in_blocks(weights, self.products, 1.0)
        return kernels.Normalisers(blocks, self.rows, self.starts, scale)


def distinct(columns: Sequence[np.ndarray], length: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows in order of first appearance, and give one position of each."""
    codes = np.zeros(length, dtype=np.int64)
    for column in columns:
        part, values = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + part)[0] if codes.any() else part
    example = np.empty(codes.max(initial=-1) + 1, dtype=np.int64)
    example[codes] = np.arange(length)
    return codes, example
