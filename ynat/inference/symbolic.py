"""A model's likelihood as a PyTensor graph, built by running its NumPy functions on stand-ins."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt

from ynat.errors import YnatError
from ynat.history import learned_memories
from ynat.inference.likelihood import Likelihood
from ynat.model import Model, with_lapse

_RENAMED = {
    **{"multiply": "mul", "subtract": "sub", "divide": "true_div", "negative": "neg", "absolute": "abs"},
    **{"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge", "equal": "eq"},
    **{"not_equal": "neq", "logical_and": "and_", "logical_or": "or_", "logical_not": "invert"},
}


class Traced(np.lib.mixins.NDArrayOperatorsMixin):
    """Passes every NumPy operation on to PyTensor's function of the same name."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor

    def __array_ufunc__(self, function: np.ufunc, method: str, *args: Any, **kwargs: Any) -> "Traced":
        return self.__array_function__(function, (), args, kwargs)

    def __array_function__(self, function: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> "Traced":
        name = function.__name__
        if (twin := getattr(pt, _RENAMED.get(name, name), None)) is None:
            raise YnatError(f"PyMC has no counterpart of np.{name}. Rewrite the model without it.")
        return Traced(twin(*map(tensor, args), **kwargs))

    def __getitem__(self, key: Any) -> "Traced":
        return Traced(self.tensor[key])

    def __getattr__(self, method: str) -> Callable[..., "Traced"]:
        if method.startswith("_"):
            raise AttributeError(method)
        return lambda *args, **kwargs: Traced(getattr(self.tensor, method)(*args, **kwargs))


def tensor(value: Any) -> Any:
    return value.tensor if isinstance(value, Traced) else value


def arrays(likelihood: Likelihood) -> dict[str, np.ndarray]:
    """Everything about one participant that the graph needs. Swapping these needs no new compilation."""
    summands, model = likelihood.summands, likelihood.model
    data = {
        "multiplicity": summands.multiplicity,
        "owner": np.repeat(np.arange(len(summands.chosen)), np.diff(summands.starts)),
    }
    start = 0
    for k, table in enumerate(likelihood.tables):
        data |= {f"table{k}_{name}": column for name, column in table.inputs.items()}
        data[f"table{k}"] = np.zeros(table.size)
        data[f"rows{k}"] = summands.rows[:, k] - start
        data[f"chosen{k}"] = summands.chosen_rows[summands.chosen, k] - start
        start += table.size
    if learned := learned_memories(model):
        needed = model.depends_on(learned)
        data |= {f"path_{name}": values for name, values in likelihood.features.items() if name in needed}
        data |= {"boundary": likelihood.choices.schedule.boundary, "scored": np.flatnonzero(likelihood.choices.scored)}
    return {name: np.ascontiguousarray(values) for name, values in data.items()}


def log_probabilities(model: Model, parameters: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
    """The log probability of each choice."""
    values = {name: Traced(variable) for name, variable in parameters.items()}
    shared = values | _learned(model, values, data)
    weight, log_chosen = data["multiplicity"], 0.0
    for k, rule in enumerate(model.rules):
        inputs = {name: Traced(data[f"table{k}_{name}"]) for name in rule.needs if name not in shared}
        table = tensor(rule(shared | inputs)) + data[f"table{k}"]
        table -= pytensor.gradient.disconnected_grad(table.max())
        weight = weight * pt.exp(table)[data[f"rows{k}"]]
        log_chosen = log_chosen + table[data[f"chosen{k}"]]
    normaliser = pt.zeros_like(log_chosen)[data["owner"]].inc(weight)
    return tensor(with_lapse(Traced(log_chosen - pt.log(normaliser)), values))


def _learned(model: Model, parameters: Mapping[str, Traced], data: Mapping[str, Any]) -> dict[str, Traced]:
    if not (names := learned_memories(model)):
        return {}
    paths = {name.removeprefix("path_"): path for name, path in data.items() if name.startswith("path_")}

    def step(boundary: Any, *given: Any) -> list[Any]:
        seen = {name: Traced(row[:, None]) for name, row in zip(paths, given, strict=False)}
        state = dict(zip(names, map(Traced, given[len(paths) :]), strict=False))
        before = model.recall(state, Traced(boundary))
        fixed = dict(zip(parameters, map(Traced, given[len(paths) + len(names) :]), strict=True))
        after = model.learn(names, {**seen, **fixed, **before})
        shaped = [tensor(after[name]) + pt.zeros_like(tensor(state[name])) for name in names]
        return [pt.specify_shape(value, (36, 1)) for value in shaped] + [tensor(before[name]) for name in names]

    outputs = pytensor.scan(
        step,
        sequences=[data["boundary"], *paths.values()],
        outputs_info=[*map(pt.as_tensor, model.blank(names, 1).values()), *[None] * len(names)],
        non_sequences=[tensor(value) for value in parameters.values()],
        return_updates=False,
    )
    return {name: Traced(path[data["scored"]].ravel()) for name, path in zip(names, outputs[len(names) :], strict=True)}
