"""What a fitted model expects on each trial, given what the participant really did before it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ynat import task
from ynat.choices import OPTIONS, TIME_OUT, Choices
from ynat.history import Players
from ynat.inference.likelihood import Points, width_of
from ynat.model import Model

TRIALWISE_DRAWS = 1000


def expectations(model: Model, played: Choices, draws: Points) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """For each trial: what the model sees, and its choice probabilities (36 × draws)."""
    players = Players(model, played.schedule, draws, width_of(draws))
    inputs = {name for rule in model.rules for name in rule.needs} & set(model.columns)
    for trial, chosen in enumerate(played.chosen):
        seen = players.face(trial)
        is_known = all(np.isfinite(seen[name]).all() for name in inputs)  # a time-out may lack them
        yield seen, players.probabilities(seen) if is_known else np.full((len(OPTIONS), players.width), np.nan)
        if chosen != TIME_OUT:
            players.learn(seen, chosen)


def predicted_choices(model: Model, choices: Choices, draws: Points, rng: np.random.Generator) -> np.ndarray:
    """One simulated choice for each trial and draw: trials × draws."""
    cumulative = (probabilities.cumsum(axis=0)[:-1] for _, probabilities in expectations(model, choices, draws))
    return np.array([(each < rng.random(each.shape[1])).sum(axis=0) for each in cumulative])


def trialwise(model: Model, played: Choices, draws: Points | None, match: np.ndarray | None) -> pd.DataFrame:
    """One participant's rows of `trialwise.csv`. Without `draws` there is no fit, and they are left empty.

    `match` is the exact probability of each completed choice. Draws estimate the smallest ones badly.
    """
    rows, is_completed = np.arange(len(played.chosen)), played.chosen != TIME_OUT
    table = {
        "participant": played.participant,
        "model": model.name,
        "block": played.schedule.block,
        "trial": played.trial,
        "sequence": np.where(is_completed, np.take(task.SEQUENCES, played.chosen), ""),
    }
    expected = np.full((1 + len(model.used_memories), len(rows), len(OPTIONS)), np.nan)
    for trial, (seen, probabilities) in enumerate(expectations(model, played, draws) if draws is not None else ()):
        for k, values in enumerate([probabilities, *(seen[name] for name in model.used_memories)]):
            expected[k, trial] = np.broadcast_to(values, probabilities.shape).mean(axis=1)
    if match is not None:
        expected[0, is_completed, played.chosen[is_completed]] = match

    of_choice = np.where(is_completed, expected[:, rows, played.chosen], np.nan)
    of_das = expected[:, rows, played.schedule.das_index]
    table |= {"p_choice": of_choice[0], "surprise": -np.log(of_choice[0])}
    table |= {"entropy": special.entr(expected[0]).sum(axis=1), "p_das": of_das[0]}
    for k, name in enumerate(model.used_memories, 1):
        heading = f"{name}_memory" if {name, f"{name}_das"} & table.keys() else name
        table |= {heading: of_choice[k], f"{heading}_das": of_das[k]}
    return pd.DataFrame(table)
