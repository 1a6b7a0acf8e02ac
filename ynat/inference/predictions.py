"""What a fitted model expects on each trial, given what the participant really did before it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ynat import task
from ynat.choices import OPTIONS, TIME_OUT, Choices
from ynat.history import Players, learned_memories, width_of
from ynat.inference.likelihood import Points
from ynat.inference.tables import distinct
from ynat.model import Model
from ynat.simulation import pick

TRIALWISE_DRAWS = 1000


def expectations(
    model: Model, played: Choices, draws: Points, wanted: np.ndarray
) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """For each `wanted` trial: what the model sees, and its choice probabilities (36 × draws)."""
    players = Players(model, played.schedule, draws, width_of(draws), choose_alike=True)
    inputs = {name for rule in model.rules for name in rule.needs} - set(model.priors)
    columns, learns = inputs & set(model.columns), bool(learned_memories(model))

    def probabilities(seen: dict[str, Any]) -> np.ndarray:
        if not all(np.isfinite(seen[name]).all() for name in columns):  # a time-out may lack them
            return np.full((len(OPTIONS), players.width), np.nan)
        if learns:
            return players.probabilities(seen)
        # Most sequences look alike to the terms, and are worked out once.
        features = {name: np.broadcast_to(seen[name], (len(OPTIONS), 1)) for name in inputs}
        rows, example = distinct([each[:, 0] for each in features.values()], len(OPTIONS))
        examples = {name: each[example] for name, each in features.items()}
        return model.probabilities(seen | examples, (len(example), players.width), rows)

    for trial, chosen in enumerate(played.chosen):
        seen = players.face(trial)
        if wanted[trial]:
            yield seen, probabilities(seen)
        if chosen != TIME_OUT:
            players.learn(seen, chosen)


def predicted_choices(model: Model, choices: Choices, draws: Points, rng: np.random.Generator) -> np.ndarray:
    """One simulated choice for each scored trial and draw: trials × draws."""
    expected = expectations(model, choices, draws, choices.scored)
    return np.array([pick(each, rng.random(each.shape[1:])) for _, each in expected])


def trialwise(model: Model, played: Choices, draws: Points | None, match: np.ndarray | None) -> pd.DataFrame:
    """The rows of `trialwise.csv` for one set of parameters. Without `draws` there is no fit, and they are left empty.

    `match` is the exact probability of each scored choice. Draws estimate the smallest ones badly.
    """
    own = played.take(np.flatnonzero(played.is_own))
    rows, is_completed = np.arange(len(own.chosen)), own.chosen != TIME_OUT
    expected = np.full((1 + len(model.used_memories), len(rows), len(OPTIONS)), np.nan)
    steps = () if draws is None else expectations(model, played, draws, played.is_own)
    for trial, (seen, probabilities) in enumerate(steps):
        for k, values in enumerate([probabilities, *(seen[name] for name in model.used_memories)]):
            expected[k, trial] = np.atleast_2d(values).mean(axis=1)
    if match is not None:
        expected[0, own.scored, own.chosen[own.scored]] = match

    of_choice = np.where(is_completed, expected[:, rows, own.chosen], np.nan)
    of_das = expected[:, rows, own.schedule.das_index]
    p_choice = np.where(own.scored, of_choice[0], np.nan)
    table = own.labels(rows).assign(
        sequence=np.where(is_completed, np.take(task.SEQUENCES, own.chosen), ""),
        p_choice=p_choice,
        surprise=-np.log(p_choice),
        entropy=special.entr(expected[0]).sum(axis=1),
        p_das=of_das[0],
    )
    table.insert(1, "model", model.name)
    for k, name in enumerate(model.used_memories, 1):
        heading = f"{name}_memory" if {name, f"{name}_das"} & set(table) else name
        table[heading], table[f"{heading}_das"] = of_choice[k], of_das[k]
    return table.set_axis(own.rank)
