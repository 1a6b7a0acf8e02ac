"""Carry a model's memories through a run of trials."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ynat.choices import NEW_BLOCK, OPTIONS, RESTART, Choices, Schedule
from ynat.model import Model


class Players:
    """Agents, or parameter values, that go through a schedule side by side, one trial at a time.

    If they all `choose_alike`, they share one column of each memory that no parameter changes.
    """

    def __init__(
        self, model: Model, schedule: Schedule, parameters: Mapping[str, Any], width: int, choose_alike: bool = False
    ) -> None:
        self.model, self.schedule, self.parameters, self.width = model, schedule, parameters, width
        self._features, own = schedule.features(), learned_memories(model) if choose_alike else model.used_memories
        self._state = model.blank(model.used_memories, 1) | model.blank(own, width)

    def face(self, trial: int) -> dict[str, Any]:
        """All that the model sees as the trial begins."""
        self._state = self.model.recall(self._state, int(self.schedule.boundary[trial]))
        seen = {name: values[trial, :, None] for name, values in self._features.items()}
        return self.model.derive({**seen, **self.parameters, **self._state})

    def probabilities(self, seen: Mapping[str, Any]) -> np.ndarray:
        """36 × players."""
        return self.model.probabilities(seen, (len(OPTIONS), self.width))

    def learn(self, seen: Mapping[str, Any], chosen: Any) -> None:
        self._state = self.model.learn(self._state, {**seen, "chosen": OPTIONS[:, None] == chosen})


def learned_memories(model: Model) -> list[str]:
    """The memories that depend on parameters, and so must be replayed for every parameter value."""
    return [name for name in model.used_memories if model.depends_on([name]) & set(model.priors)]


def fixed_features(model: Model, choices: Choices) -> dict[str, np.ndarray]:
    """Every trials × 36 array that the model uses and that no parameter changes."""
    features = choices.schedule.features() | {"chosen": choices.chosen[:, None] == OPTIONS}
    features |= _built_in_paths(model, features["chosen"], choices.schedule.boundary)
    names = [name for name in model.used_memories if name not in {*features, *learned_memories(model)}]
    features |= {name: path[..., 0] for name, path in replay(model, names, choices, features, {}).items()}
    return model.derive(features)


def _built_in_paths(model: Model, chosen: np.ndarray, boundary: np.ndarray) -> dict[str, np.ndarray]:
    """What `replay` would give for the built-in memories. Its loop over the trials took a fifth of a fit's time."""
    before = np.cumsum(chosen, axis=0, dtype=float) - chosen

    def count_since(least: int) -> np.ndarray:
        return before - before[np.maximum.accumulate(np.arange(len(boundary)) * (boundary >= least))]

    paths = {
        "count": lambda: count_since(RESTART),
        "tried": lambda: 1.0 * (count_since(NEW_BLOCK) > 0),
        "last": lambda: 1.0 * np.roll(chosen, 1, axis=0) * (boundary < RESTART)[:, None],
    }
    return {name: path() for name, path in paths.items() if name in model.used_memories}


def width_of(points: Mapping[str, np.ndarray]) -> int:
    return max((len(values) for values in points.values()), default=1)


def replay(
    model: Model,
    names: Sequence[str],
    choices: Choices,
    features: Mapping[str, np.ndarray],
    points: Mapping[str, np.ndarray],
) -> dict[str, np.ndarray]:
    """The memories `names` before each trial, as trials × 36 × points arrays."""
    if not names:
        return {}
    width = width_of(points)
    paths = {name: np.empty((len(choices.chosen), len(OPTIONS), width)) for name in names}
    needed = model.depends_on(names)
    given = {name: values[..., None] for name, values in features.items() if name in needed}
    derives = bool(needed - {*given, *names, *points})
    state = model.blank(names, width)
    for trial, boundary in enumerate(choices.schedule.boundary.tolist()):
        values = model.recall(state, boundary)
        for name in names:
            paths[name][trial] = values[name]
        values.update(points)
        for name, path in given.items():
            values[name] = path[trial]
        state = model.learn(names, model.derive(values) if derives else values)
    return paths
