"""Simulated agents to hold an analysis against: some with no habit at all, and some with one that fades."""

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from ynat import task
from ynat.model import Memory, Model
from ynat.models import EVPM, EVPRM, proxy_value, repetition
from ynat.priors import Gamma
from ynat.simulation import simulate

TASTE = Gamma(1, 1)  # over all sequences, that is a flat Dirichlet distribution


def liking(taste: Array) -> Array:
    return np.log(taste)


def practised(known: Array, known_reward: Array, r0: Array, beta: Array, elapsed: Array) -> Array:
    return proxy_value(known, known_reward, r0, beta * (0.7 + 0.6 * elapsed))


def half_seeing_and_sticky(reward: Array, last: Array) -> Array:
    return reward / 100 + 0.8 * last


def drifting(taste: Array, later_taste: Array, elapsed: Array) -> Array:
    return (1 - elapsed) * np.log(taste) + elapsed * np.log(later_taste)


def with_tastes(trials: int) -> dict[str, Model]:
    """EVPM with a personal liking for each sequence, in four kinds, for a run of so many `trials`."""
    priors, clock = {**EVPM.priors, "taste": TASTE}, {"elapsed": Memory(lambda elapsed: elapsed + 1 / trials)}
    kinds = [
        Model("Fixed taste", priors, [proxy_value, liking]),
        Model("Fixed taste and practice", priors, [practised, liking], clock),
        Model("Fixed taste, sight and stickiness", priors, [proxy_value, liking, half_seeing_and_sticky]),
        Model("Drifting taste", priors | {"later_taste": TASTE}, [proxy_value, drifting], clock),
    ]
    return {model.name: model for model in kinds}


def with_fading_habit(half_life: float) -> Model:
    """EVPRM, but a choice counts half as much after `half_life` trials."""
    faded = Memory(lambda faded, chosen: 0.5 ** (1 / half_life) * faded + chosen)
    return Model("Fading habit", EVPRM.priors, [proxy_value, lambda faded, h: repetition(faded, h)], {"faded": faded})


def values_like(people: pd.DataFrame, model: Model, count: int, seed: int) -> dict[str, Array]:
    """Parameters for `count` agents: the rows of `people` in turn, and a fresh draw for each sequence of any other."""
    rng, rows = np.random.default_rng(seed), people.iloc[np.arange(count) % len(people)]
    return {
        name: rows[name].to_numpy() if name in rows else rng.gamma(1, size=(count, len(task.SEQUENCES)))
        for name in model.priors
    }


def agents_like(people: pd.DataFrame, model: Model, count: int, design: pd.DataFrame, seed: int) -> pd.DataFrame:
    return simulate(model, count, parameters=values_like(people, model, count, seed), design=design, seed=seed)
