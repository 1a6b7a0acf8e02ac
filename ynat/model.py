"""What a choice model is. Simulation and every way of fitting are derived from this one definition."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np

from ynat.choices import NEW_BLOCK, NOTHING, OPTIONS, RESTART
from ynat.errors import YnatError
from ynat.priors import Prior

LAPSE = "lapse"
SCHEDULE_FEATURES = ("reward", "points", "goal", "is_das", "option")
# What a trial brought. Only a memory may ask for these, because a term predicts the trial.
OUTCOMES = ("chosen", "obtained", "rt_ms")


@dataclass(frozen=True)
class Rule:
    """A function whose argument names say what it is to be given."""

    function: Callable[..., Any]

    @cached_property
    def needs(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.function).parameters)

    def __call__(self, values: Mapping[str, Any]) -> Any:
        return self.function(**{name: values[name] for name in self.needs})


@dataclass(frozen=True)
class Memory:
    """A number for each sequence that is carried from trial to trial.

    After each completed trial, `update` returns the new value. It may ask for `chosen`, for the
    reward `obtained`, for all that a term may, and for its own last value. Sequences run along axis 0.
    """

    update: Callable[..., Any]
    start: float = 0.0
    per_block: bool = False

    def __post_init__(self) -> None:
        if np.ndim(self.start):
            raise YnatError("A memory's start is one number, which holds for every sequence.")

    @property
    def cleared_by(self) -> int:
        """The least boundary between two trials that sets it back to its start."""
        return NEW_BLOCK if self.per_block else RESTART


BUILT_IN_MEMORIES = {
    "count": Memory(lambda count, chosen: count + chosen),
    "tried": Memory(lambda tried, chosen: np.maximum(tried, chosen), per_block=True),
    "last": Memory(lambda chosen: 1.0 * chosen),
}
# `known_reward` is 0 for every untried sequence, so that fitting can treat them all as one.
DERIVED_FEATURES = {
    "known": Rule(lambda tried, is_das: tried + is_das > 0),
    "known_reward": Rule(lambda known, reward: known * reward),
}
FEATURES = (*SCHEDULE_FEATURES, *BUILT_IN_MEMORIES, *DERIVED_FEATURES)


@dataclass(frozen=True)
class Model:
    """Sequence a is chosen with probability proportional to exp(sum of the terms at a).

    A term is an element-wise NumPy function of parameters, features, memories and columns of the
    trial table, which it asks for by name. A parameter called `lapse` is the share of choices made
    uniformly at random.

    >>> from ynat import Gamma
    >>> Model("Greedy", {"beta": Gamma(2, 20)}, [lambda reward, beta: beta * reward]).parameters
    ('beta',)
    """

    name: str
    priors: Mapping[str, Prior]
    terms: Sequence[Callable[..., Any]]
    memories: Mapping[str, Memory] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, prior in self.priors.items():
            if not isinstance(prior, Prior):
                raise YnatError(f"{self.name}: the prior of {name} must be one like ynat.Gamma(3, 1).")
        if callable(self.terms) or not all(isinstance(memory, Memory) for memory in self.memories.values()):
            raise YnatError(f"{self.name}: give terms as a list of functions, and each memory as ynat.Memory(update).")
        names = [*FEATURES, *self.priors, *self.memories]
        for name in names:
            if names.count(name) > 1 or name in OUTCOMES:
                raise YnatError(f"{self.name}: the name {name!r} is taken. Rename your parameter or memory.")
        for name in (name for rule in self.rules for name in rule.needs if name in OUTCOMES):
            raise YnatError(f"{self.name}: a term can't see {name}, which comes after the choice. Use it in a Memory.")
        if unused := set(self.priors) - self.inputs - {LAPSE}:
            raise YnatError(f"{self.name}: no term uses {', '.join(sorted(unused))}. Add one, or remove the prior.")
        if LAPSE in self.priors and self.priors[LAPSE].bounds != (0, 1):
            raise YnatError(f"{self.name}: lapse is a share, so give it a Beta or LogitNormal prior.")
        for rule in self.rules:
            self._try_term(rule)
        for name in self.memories:
            for size in (1, 50):  # a floor or a cap can hide the fault at one of them
                self._try_memory(name, size)

    def __getstate__(self) -> bytes:
        # Plain pickle can't store a lambda, or a function from a notebook.
        return cloudpickle.dumps({each.name: getattr(self, each.name) for each in fields(self)})

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def _try_memory(self, name: str, size: float) -> None:
        """Agents, or parameter values, are run side by side in columns, and a memory must keep them apart."""
        rng, width = np.random.default_rng(0), 3
        shape = (len(OPTIONS), width)
        values: dict[str, Any] = {
            each: size * rng.uniform(0.1, 0.9, shape) for each in (*BUILT_IN_MEMORIES, *self.memories)
        }
        values |= {each: np.tile(size * rng.uniform(0.1, 0.9, width), (len(OPTIONS), 1)) for each in self.columns}
        values |= {each: rng.integers(1, 100, shape) for each in ("reward", "known_reward", "points", "goal")}
        values |= {"option": np.tile(OPTIONS[:, None], width), "known": rng.random(shape) < 0.5}
        values |= {"chosen": OPTIONS[:, None] == [4, 9, 20], "is_das": OPTIONS[:, None] == [4, 4, 4]}
        values |= {each: prior.quantile([0.3, 0.5, 0.7]) for each, prior in self.priors.items()}

        def update(columns: list[int]) -> np.ndarray:
            given = {each: value[..., columns] for each, value in values.items()}
            return np.broadcast_to(self._updates[name](given), (len(OPTIONS), len(columns))).astype(float)

        fault = f"{self.name}: the memory {name} gets arrays with a row for each sequence and a column for each agent"
        try:
            with np.errstate(all="ignore"):
                together, apart = update(list(range(width))), np.hstack([update([k]) for k in range(width)])
        except (TypeError, ValueError, IndexError) as error:
            raise YnatError(f"{fault}, and must return one like them: {error}") from error
        if not np.allclose(together, apart, equal_nan=True):
            raise YnatError(f"{fault}, and it mixes the columns. Give axis=0 to a sum, mean or maximum.")

    def _try_term(self, rule: Rule) -> None:
        """Fitting pools the sequences of all trials, so a term that looks across them would be fitted wrongly."""
        values = self._made_up_features(steps := np.arange(1, 5)[:, None])
        points = {name: prior.quantile([0.5, 0.7]) for name, prior in self.priors.items()}

        def term(rows: list[int], columns: list[int]) -> np.ndarray:
            given = {name: each[rows] for name, each in values.items()}
            return rule(given | {name: each[columns] for name, each in points.items()}) + np.zeros(
                (len(rows), len(columns))
            )

        fault = f"{self.name}: the term {getattr(rule.function, '__name__', '')} must work element by element"
        try:
            with np.errstate(all="ignore"):
                together = term(list(range(len(steps))), [0, 1])
                apart = [term([row], [column]) for row in range(len(steps)) for column in (0, 1)]
        except (TypeError, ValueError) as error:
            raise YnatError(f"{fault}, on NumPy arrays (np.where, np.log), and return the result: {error}") from error
        if not np.allclose(np.ravel(together), np.ravel(apart), equal_nan=True):
            raise YnatError(f"{fault}. It can't take a maximum, mean or sum; a Memory can, over sequences.")

    def _made_up_features(self, steps: np.ndarray) -> dict[str, Any]:
        values: dict[str, Any] = dict.fromkeys([*FEATURES, *self.memories, *self.columns], steps / 5)
        values |= dict.fromkeys(("reward", "known_reward", "count"), 20.0 * steps)
        return (
            values | dict.fromkeys(("points", "goal", "option"), steps) | dict.fromkeys(("is_das", "known"), steps > 2)
        )

    @cached_property
    def broadcasts(self) -> bool:
        """Whether the terms work with each parameter along an axis of its own. One that uses `+=` may not."""
        axes = [prior.quantile(np.linspace(0.3, 0.7, 5 + k)) for k, prior in enumerate(self.priors.values())]
        shape = 4, *map(len, axes)

        def terms(points: Iterable[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
            steps = np.arange(1, 5).reshape(-1, *[1] * (len(shape) - 1))
            values = self._made_up_features(steps) | dict(zip(self.priors, points, strict=True))
            return np.ravel([np.broadcast_to(rule(values), shape) for rule in self.rules])

        with np.errstate(all="ignore"):
            in_a_row = terms(map(np.ravel, np.meshgrid(*axes, indexing="ij")), (4, math.prod(shape[1:])))
            try:
                return np.allclose(terms(np.ix_(*axes), shape), in_a_row, equal_nan=True)
            except (ValueError, IndexError):
                return False

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.priors)

    @cached_property
    def rules(self) -> list[Rule]:
        return [Rule(term) for term in self.terms] or [Rule(lambda: 0.0)]

    @cached_property
    def _updates(self) -> dict[str, Rule]:
        return {name: Rule(memory.update) for name, memory in {**BUILT_IN_MEMORIES, **self.memories}.items()}

    def depends_on(self, names: Iterable[str]) -> set[str]:
        """`names`, and everything that they are computed from."""
        sources = {**self._updates, **DERIVED_FEATURES}
        found, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting.extend(sources[name].needs if name in sources else ())
        return found

    @cached_property
    def inputs(self) -> set[str]:
        return self.depends_on(name for rule in self.rules for name in rule.needs)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """What the model asks of the trial table, beyond the design and the choices."""
        asked = self.inputs | self.depends_on(self.memories)
        return tuple(sorted(asked - {*FEATURES, *self.priors, *self.memories, "chosen"}))

    @cached_property
    def used_memories(self) -> dict[str, Memory]:
        everything = {**BUILT_IN_MEMORIES, **self.memories}
        return {name: memory for name, memory in everything.items() if name in self.inputs}

    def derive(self, values: dict[str, Any]) -> dict[str, Any]:
        """Add to `values` the features that follow from it."""
        for name, rule in DERIVED_FEATURES.items():
            if name in self.inputs and name not in values and all(need in values for need in rule.needs):
                values[name] = rule(values)
        return values

    def recall(self, state: Mapping[str, Any], boundary: Any) -> dict[str, Any]:
        """The memories as a trial begins, after that entry of `Schedule.boundary`."""
        memories = self.used_memories
        if isinstance(boundary, int) and boundary == NOTHING:
            return dict(state)
        return {
            name: np.where(boundary >= memories[name].cleared_by, memories[name].start, value)
            for name, value in state.items()
        }

    def learn(self, names: Iterable[str], values: Mapping[str, Any]) -> dict[str, Any]:
        """The memories `names` after the choice in `values`."""
        # An update may change its own last value in place, and the other memories must not see that.
        return {name: self._updates[name]({**values, name: copy(values[name])}) for name in names}

    def blank(self, names: Iterable[str], width: int) -> dict[str, np.ndarray]:
        return {name: np.full((len(OPTIONS), width), float(self.used_memories[name].start)) for name in names}

    def probabilities(self, values: Mapping[str, Any], shape: tuple[int, ...], rows: Any = slice(None)) -> np.ndarray:
        """Choice probabilities, with the sequences along axis 0. They take those `rows` of values of that `shape`."""
        log_weight = sum((rule(values) for rule in self.rules), np.zeros(shape))
        weight = np.exp(log_weight - log_weight.max(axis=0))[rows]
        if np.isnan(total := weight.sum(axis=0)).any():
            raise self.undefined()
        return _lapsed(weight / total, values[LAPSE]) if LAPSE in values else weight / total

    def undefined(self) -> YnatError:
        return YnatError(
            f"A term of {self.name} is not a finite number. Look for the logarithm of 0 or of a negative "
            "number, and add a small constant as the paper's models do."
        )

    def with_priors(self, **priors: Prior) -> "Model":
        """The same model under other priors. Priors for parameters that it lacks are ignored."""
        return replace(self, priors={name: priors.get(name, old) for name, old in self.priors.items()})


def with_lapse(log_probability: Any, values: Mapping[str, Any], exp: Callable = np.exp, log: Callable = np.log) -> Any:
    return log(_lapsed(exp(log_probability), values[LAPSE])) if LAPSE in values else log_probability


def _lapsed(probability: Any, lapse: Any) -> Any:
    return (1 - lapse) * probability + lapse / len(OPTIONS)
