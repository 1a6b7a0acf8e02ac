"""Simulated agents that stand in for people."""

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from ynat.model import Memory, Model
from ynat.models import EVPM, EVPRM, proxy_value, repetition
from ynat.simulation import simulate


def with_fading_habit(half_life: float) -> Model:
    """EVPRM, but a choice counts half as much after `half_life` trials."""
    faded = Memory(lambda faded, chosen: 0.5 ** (1 / half_life) * faded + chosen)
    return Model("Fading habit", EVPRM.priors, [proxy_value, lambda faded, h: repetition(faded, h)], {"faded": faded})


def learning_from_pay(rate: float) -> Model:
    """EVPM, but its guess for a path moves from R0 towards what that path has paid, on any grid. It has no tally."""
    memories = {
        "paid": Memory(lambda paid, chosen, obtained: paid + rate * chosen * (obtained - paid)),
        "untaught": Memory(lambda untaught, chosen: untaught * (1 - rate * chosen), start=1),
    }

    def value(known: Array, known_reward: Array, paid: Array, untaught: Array, r0: Array, beta: Array) -> Array:
        return proxy_value(known, known_reward, paid + untaught * r0, beta)

    return Model("Reward learner", EVPM.priors, [value], memories)


def values_of(people: pd.DataFrame, model: Model) -> dict[str, Array]:
    """The model's parameters from a table with a row an agent. A cell may hold a value for each sequence."""
    return {name: np.array(people[name].tolist()) for name in model.priors}


def agents_like(people: pd.DataFrame, model: Model, design: pd.DataFrame, seed: int) -> pd.DataFrame:
    return simulate(model, parameters=values_of(people, model), design=design, seed=seed)
