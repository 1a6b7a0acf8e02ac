"""Record what a NumPy function does, by running it on stand-ins for the parameters and the memories.

The features are real arrays, sequences × trials, so whatever the function does to them alone just happens.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np

from ynat.choices import OPTIONS


class Uncompilable(Exception):
    """The model uses something that only NumPy can run. The message names it."""


@dataclass(frozen=True, eq=False)
class Node:
    """One value in a computation: a function of other nodes, or else a leaf."""

    example: np.ndarray  # has the value's shape and type. For data it is the value.
    function: Callable[..., Any] | None = None
    arguments: tuple["Node", ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    parameter: str = ""
    memory: str = ""

    @property
    def by_sequence(self) -> bool:
        return self.example.ndim == 2 and len(self.example) == len(OPTIONS)

    @cached_property
    def steps(self) -> tuple["Node", ...]:
        """Everything that this is computed from, and itself, in an order that can be run."""
        return (*dict.fromkeys(step for argument in self.arguments for step in argument.steps), self)

    @property
    def is_data(self) -> bool:
        return not (self.function or self.parameter or self.memory) and self.example.ndim > 0

    @cached_property
    def data(self) -> tuple["Node", ...]:
        """The arrays that this is computed from."""
        return tuple(step for step in self.steps if step.is_data)

    @cached_property
    def is_learned(self) -> bool:
        return any(step.memory for step in self.steps)


class StandIn(np.lib.mixins.NDArrayOperatorsMixin):
    """Acts as an array, and holds the node that says how it was computed."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def __array_ufunc__(self, function: np.ufunc, method: str, *arguments: Any, **options: Any) -> "StandIn":
        (target,) = options.pop("out", [StandIn(self.node)])  # `trace *= keep` changes `trace`
        if method != "__call__":
            raise Uncompilable(f"np.{function.__name__}.{method}")
        if not isinstance(target, StandIn):
            raise Uncompilable("changing a feature in place")
        target.node = record(function, *arguments, **options).node
        return target

    def __array_function__(self, function: Callable[..., Any], types: Any, arguments: Any, options: Any) -> Any:
        if function in (np.zeros_like, np.ones_like):
            return StandIn(Node(function(self.node.example, *arguments[1:], **options)))
        if function is np.clip:
            return _clip(*arguments, **options)
        if function in (np.sum, np.mean, np.max, np.min) and len(arguments) == 2:
            return function(arguments[0], axis=arguments[1], **options)
        if function is np.mean:
            total = np.sum(*arguments, **options)
            return total / (self.node.example.size / total.node.example.size)
        return record(function, *arguments, **options)

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise Uncompilable("a function that needs a real array, such as np.asarray or one of SciPy's")

    def __bool__(self) -> NoReturn:
        raise Uncompilable("an `if`")

    def __getitem__(self, where: Any) -> NoReturn:
        raise Uncompilable("indexing")

    def __setitem__(self, where: Any, value: Any) -> None:
        mask = node_of(where).example
        if mask.dtype != bool or mask.shape != self.shape or node_of(value).example.ndim:
            raise Uncompilable("indexing")
        self.node = record(np.where, where, value, self).node

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "dtype"):
            return getattr(self.node.example, name)
        if name == "clip":  # before NumPy 2.1, the function doesn't take the method's keywords
            return partial(_clip, self)
        if name in ("sum", "mean", "max", "min", "copy"):
            return partial(getattr(np, name), self)
        raise AttributeError(f".{name}")

    def astype(self, kind: Any) -> "StandIn":
        if np.dtype(kind) != float:
            raise Uncompilable(f"astype({np.dtype(kind)})")
        return 1.0 * self


def _clip(values: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for limit, function in ((a_min, np.maximum), (min, np.maximum), (a_max, np.minimum), (max, np.minimum)):
        values = values if limit is None else function(values, limit)
    return values


def node_of(value: Any) -> Node:
    return value.node if isinstance(value, StandIn) else Node(np.array(value))


def record(function: Callable[..., Any], *arguments: Any, **options: Any) -> StandIn:
    nodes = tuple(map(node_of, arguments))
    if any(isinstance(each, StandIn) for each in options.values()):
        raise Uncompilable(f"the keywords of np.{function.__name__}")
    if (example := function(*(np.copy(node.example)[()] for node in nodes), **options)) is None:
        raise Uncompilable(f"np.{function.__name__}")  # it works by changing its argument
    return StandIn(Node(np.asarray(example), function, nodes, options))


def evaluate(node: Node, known: dict[Node, Any], points: Mapping[str, np.ndarray]) -> np.ndarray:
    """Run the recorded steps in NumPy, on the data in `known`. Each step's value is added to it."""
    for step in (step for step in node.steps if step not in known):
        if step.function:
            known[step] = step.function(*(known[argument] for argument in step.arguments), **step.options)
        else:
            known[step] = points[step.parameter] if step.parameter else step.example[()]
    return known[node]
