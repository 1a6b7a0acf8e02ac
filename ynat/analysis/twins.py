"""Simulated twins of the participants, analysed just as the participants are."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ynat.analysis.agents import values_of
from ynat.analysis.behaviour import annotate
from ynat.analysis.forced import exposure_table
from ynat.analysis.order import order_table
from ynat.analysis.people import behaviour_table, fit_table
from ynat.errors import ConvergenceWarning
from ynat.inference.fit import fit_as_read
from ynat.model import Model
from ynat.simulation import simulate

TWINS_ORDERS = 200  # fewer than for the participants, because the cohorts average out what that adds


def play_as(
    people: pd.DataFrame,
    model: Model,
    designs: Sequence[tuple[pd.DataFrame, int]],
    copies: int,
    restart: str | None,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The trials of so many twins of each row of `people`, whom column `twin_of` names.

    `designs` says how many people played each, and they are dealt out afresh. A taste that was fitted after forced
    trials would otherwise meet the same forced path again, and pass for its effect.
    """
    played, parts = np.repeat(np.arange(len(designs)), [players for _, players in designs]), []
    dealt = rng.permuted(np.tile(played, (copies, 1)), axis=1)
    for place, (design, _) in enumerate(designs):
        copy, person = np.nonzero(dealt == place)
        values, seed = values_of(people.iloc[person], model), int(rng.integers(2**32))
        agents = simulate(model, parameters=values, design=design, restart=restart, seed=seed)
        twin_of, agent = pd.array(people.index[person], "str"), np.repeat(np.arange(len(person)), len(design))
        names = pd.array([f"{number}/{name}" for number, name in zip(copy, twin_of, strict=True)], "str")
        parts.append(agents.assign(participant=names.take(agent), twin_of=twin_of.take(agent)))
    return pd.concat(parts, ignore_index=True)


def twin_table(trials: pd.DataFrame, models: Sequence[Model], blocks: np.ndarray, restart: str | None) -> pd.DataFrame:
    """One row a twin, with `twin_of` and all that conclusions are judged on.

    The first model is EVPRM. With none, nothing is fitted, which takes a sixtieth of the time.
    """
    annotated, twin_of = annotate(trials, blocks), trials.groupby("participant")[["twin_of"]].first()
    table = behaviour_table(annotated).join([exposure_table(trials), twin_of])
    if not models:
        return table
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the table has columns for that
        fits = [fit_as_read(trials, model, restart=restart) for model in models]
    return table.join([fit_table(annotated, fits[0], fits), order_table(trials, TWINS_ORDERS, blocks)])
