"""One participant's choices replayed through a learning model, for many parameter points at once."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np

from ynat.choices import OPTIONS, Choices
from ynat.history import learned_memories
from ynat.inference.compiled import kernel, operations
from ynat.inference.compiled.tracing import Node, StandIn, Uncompilable, evaluate, node_of, record
from ynat.inference.lanes import LANES
from ynat.inference.tables import distinct
from ynat.model import LAPSE, Model, with_lapse

# A part of a model that no learning touches is worked out once for each distinct input, if it has this few.
MOST_ROWS = 1000
SMALLEST_NORMALISER = 1e-280


def record_trial(model: Model, features: Mapping[str, np.ndarray]) -> kernel.Trial:
    """`features` are trials × 36. All trials are recorded at once, side by side as agents are in a simulation."""
    names, shape = learned_memories(model), features["chosen"].T.shape
    values: dict[str, Any] = {name: each.T.copy() for name, each in features.items() if name in model.inputs}
    values |= {name: StandIn(Node(np.ones(shape[1]), parameter=name)) for name in model.priors}
    values |= {name: StandIn(Node(np.ones(shape), memory=name)) for name in names}
    try:
        with np.errstate(all="ignore"):
            terms = [rule({name: copy(values[name]) for name in rule.needs}) for rule in model.rules]
            log_p = with_lapse(_log_probability(terms, shape, LAPSE in values), values)
            after = model.learn(names, values)
    except Exception as error:  # a user's function can refuse a stand-in in any way
        raise Uncompilable(str(error).partition("\n")[0]) from error
    return kernel.Trial(log_p.node, {name: node_of(after[name]) for name in names}, model.used_memories)


def _log_probability(terms: list[Any], shape: tuple[int, ...], may_be_zero: bool) -> Any:
    """The choice rule, arranged to take few exponentials and logarithms. It is NaN where it can't be trusted.

    Under a lapse, a probability below 1e-300 `may_be_zero`. That saves a pass to find the largest exponent.
    """
    parts = [part for term in terms for part in _summands(node_of(term))]
    logarithms = [part for part in parts if part.is_learned and part.function is np.log]
    rest = [StandIn(part) for part in parts if part not in logarithms]
    if all(_is_tabulated(part.node) for part in rest):
        exponents: list[Any] = [record(_below_zero, part) for part in rest]
    else:
        exponent: Any = reduce(add, sorted(rest, key=lambda part: part.node.is_learned))  # the others make one table
        exponent = exponent if exponent.node.by_sequence else exponent + np.zeros(shape)
        shift = record(kernel.at_chosen, exponent) if may_be_zero else record(operations.largest, exponent, axis=0)
        exponents = [exponent - shift]

    factors: list[Any] = [StandIn(part.arguments[0]) for part in logarithms]
    weight: Any = reduce(
        mul, [np.where(each > 0, each, np.nan) for each in factors] + [np.exp(each) for each in exponents]
    )
    normaliser = np.sum(weight if weight.node.by_sequence else weight * np.ones(shape), axis=0)
    trusted = (normaliser > SMALLEST_NORMALISER) & ((normaliser < np.inf) | may_be_zero)
    log_weight = reduce(add, [*map(StandIn, logarithms), *exponents])
    return record(kernel.at_chosen, log_weight) - np.log(np.where(trusted, normaliser, np.nan))


def _summands(node: Node) -> list[Node]:
    if node.example.dtype == bool:  # NumPy adds truth values as "or"
        return [StandIn(node).astype(float).node]
    if node.function is np.add and node.is_learned:
        return [part for argument in node.arguments for part in _summands(argument)]
    return [node]


def _below_zero(table: np.ndarray) -> np.ndarray:
    """Shifting all of a table's rows alike changes no probability."""
    return table - np.max(np.atleast_2d(table), axis=0)


def _is_tabulated(node: Node) -> bool:
    if node.is_learned or not all(
        operations.is_elementwise(each) or each.function is _below_zero for each in node.steps
    ):
        return False
    return not node.data or _Table.of(node.data).size <= MOST_ROWS


@dataclass(frozen=True)
class _Table:
    """The distinct values that some data take together."""

    inputs: dict[Node, np.ndarray]  # each size × 1
    rows: np.ndarray  # 36 × trials: the row that each sequence takes
    size: int

    @classmethod
    def of(cls, data: tuple[Node, ...]) -> "_Table":
        columns = np.broadcast_arrays(*(leaf.example for leaf in data), np.ones((1, 1)))
        rows, example = distinct([column.ravel() for column in columns[:-1]], columns[0].size)
        inputs = {leaf: column.ravel()[example, None] for leaf, column in zip(data, columns, strict=False)}
        return cls(inputs, rows.reshape(columns[0].shape), len(example))


def _computed_outside(*results: Node) -> list[Node]:
    """The data and the tables that the kernel needs."""
    found, seen, waiting = [], set(), list(results)
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            if node.is_data or ((node.function or node.parameter) and _is_tabulated(node)):
                found.append(node)
            else:
                waiting.extend(node.arguments)
    return found


def _option(node: Node) -> str:
    return "option" if node.by_sequence else "0"


def _side_by_side(arrays: list[np.ndarray], trials: int, kind: type) -> np.ndarray:
    """Trials × 36 × arrays, from arrays that broadcast to 36 × trials."""
    result: np.ndarray = np.empty((trials, len(OPTIONS), len(arrays)), kind)
    for k, array in enumerate(arrays):
        result.T[k] = array
    return result


class CompiledReplay:
    """Raises `Uncompilable` for a model that only NumPy can run."""

    def __init__(self, model: Model, choices: Choices, features: Mapping[str, np.ndarray]) -> None:
        trial = record_trial(model, features)
        outside = _computed_outside(trial.log_p, *trial.after.values())
        data = [node for node in outside if node.is_data]
        self._tabulated = [node for node in outside if not node.is_data]
        self._tables = {node.data: _Table.of(node.data) for node in self._tabulated}
        # The tables are stacked. Those of a single row come first, so that their places are the same for everyone.
        self._tabulated.sort(key=lambda node: bool(node.data))
        self._starts = np.cumsum([0] + [self._tables[node.data].size for node in self._tabulated])

        places = {node: f"data[trial, {_option(node)}, {k}]" for k, node in enumerate(data)}
        rows: list[np.ndarray] = []
        for node, start in zip(self._tabulated, self._starts, strict=False):
            places[node] = f"table[{start}, lane]"
            if node.data:
                places[node] = f"table[rows[trial, {_option(node)}, {len(rows)}], lane]"
                rows.append(start + self._tables[node.data].rows)
        self.source = kernel.write(trial, places)
        self._data = _side_by_side([node.example for node in data], len(choices.chosen), float)
        self._rows = _side_by_side(rows, len(choices.chosen), np.uint32)
        # A trial that is not scored writes to the row of the next that is, or to a spare one at the end.
        self._scored, slot = choices.scored.sum(), np.cumsum(choices.scored) - choices.scored
        self._by_trial = [each.astype(np.uint32) for each in (choices.chosen, choices.schedule.boundary, slot)]

    def pointwise(self, points: Mapping[str, np.ndarray], width: int) -> np.ndarray:
        """The log probability of each scored choice: trials × points. It is not finite where NumPy must redo it."""
        lanes = np.minimum(np.arange(width + -width % LANES), width - 1)
        padded = {name: values[lanes] for name, values in points.items()}
        known = {data: dict(table.inputs) for data, table in self._tables.items()}
        tables = np.empty((self._starts[-1], len(lanes)))
        with np.errstate(all="ignore"):
            for node, start, stop in zip(self._tabulated, self._starts, self._starts[1:], strict=False):
                tables[start:stop] = evaluate(node, known[node.data], padded)
        log_p = np.empty((self._scored + 1, len(lanes)))
        kernel.compiled(self.source)(self._data, self._rows, tables, *self._by_trial, log_p)
        return log_p[:-1, :width]
