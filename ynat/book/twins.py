"""Simulated twins of the participants, analysed just as the participants are."""

import warnings

import numpy as np
import pandas as pd

from ynat.analysis.agents import values_of
from ynat.analysis.cohorts import Pool
from ynat.analysis.order import order_table
from ynat.analysis.people import behaviour_table, fit_table
from ynat.analysis.tastes import fit_weights, with_tastes
from ynat.book.conclusions import CONCLUSIONS, verdicts
from ynat.book.rules import HOLDS
from ynat.book.study import Study
from ynat.columns import free_blocks
from ynat.errors import ConvergenceWarning
from ynat.inference.fit import fit
from ynat.model import Model
from ynat.models import MODELS
from ynat.runtime.parallel import stream
from ynat.simulation import simulate

HABIT = "Habit"
HABIT_FREE = ("Reward alone", "Likes the DAS", "Fixed taste", "Taste and practice", "Drifting taste")
_OF_THE_PAPER = {"Reward alone": "EVPM", "Likes the DAS": "EVPBM", HABIT: "EVPRM"}
ORDERS = 200  # fewer than for the participants, because the cohorts average out what that adds


def fitted_as(study: Study, kind: str) -> tuple[Model, pd.DataFrame]:
    """A kind of player's model, and each participant's parameters under it."""
    if kind in _OF_THE_PAPER:
        found = study.fit(_OF_THE_PAPER[kind], "auto")
        return found.model, found.means
    model = with_tastes(len(study.design))[kind]
    return model, study.cache.remember(("tastes", study.cache_key, kind), lambda: fit_weights(study.trials, model))


def twin_trials(study: Study, kind: str, copies: int) -> pd.DataFrame:
    """The trials of so many twins of each participant, whom column `twin_of` names.

    If people played different designs, those are dealt out afresh. A taste that was fitted after forced trials would
    otherwise meet the same forced path again, and pass for its effect.
    """
    (model, people), rng, parts = fitted_as(study, kind), stream(study.settings.seed, "twins", kind), []
    played = np.repeat(np.arange(len(study.designs)), [len(players) for _, players in study.designs])
    dealt = rng.permuted(np.tile(played, (copies, 1)), axis=1)
    for place, (design, _) in enumerate(study.designs):
        copy, person = np.nonzero(dealt == place)
        values, seed = values_of(people.iloc[person], model), int(rng.integers(2**32))
        agents = simulate(model, parameters=values, design=design, restart=study.restart, seed=seed)
        twin_of, agent = pd.array(people.index[person], "str"), np.repeat(np.arange(len(person)), len(design))
        names = pd.array([f"{number}/{name}" for number, name in zip(copy, twin_of, strict=True)], "str")
        parts.append(agents.assign(participant=names.take(agent), twin_of=twin_of.take(agent)))
    return pd.concat(parts, ignore_index=True)


def twin_pools(study: Study, copies: int, cohorts: int, seed: int) -> dict[str, Pool]:
    """For each kind of player, its twins with the columns that conclusions are judged on. Chapters share the work."""

    def table(kind: str) -> pd.DataFrame:
        return study.cache.remember(("twins", study.cache_key, kind, copies), lambda: _twin_table(study, kind, copies))

    return {kind: Pool(table(kind), cohorts, seed) for kind in (*HABIT_FREE, HABIT)}


def participants_table(study: Study) -> pd.DataFrame:
    """The same for the participants. It is about the paper's four models, whichever the run compares."""
    fits = [study.fit(name, "auto") for name in MODELS]
    return study.behaviour.join([fit_table(study.annotated(), fits[0], fits), study.in_order])


def _twin_table(study: Study, kind: str, copies: int) -> pd.DataFrame:
    trials = twin_trials(study, kind, copies)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the table has columns for that
        fits = [fit(trials, study.settings.model(name), restart=study.restart) for name in MODELS]
    annotated, in_order = study.annotated(trials), order_table(trials, ORDERS, free_blocks(study.everyone))
    parts = [fit_table(annotated, fits[0], fits), in_order, study.exposures(trials)]
    return behaviour_table(annotated).join([*parts, trials.groupby("participant")[["twin_of"]].first()])


def how_often_each_holds(pool: Pool) -> pd.DataFrame:
    """For each conclusion that agents can be judged on, the share of the cohorts in which it holds."""
    names = [name for name, conclusion in CONCLUSIONS.items() if conclusion.suits_agents]
    return pool.share(pool.each(lambda cohort: verdicts(names, cohort)) == HOLDS)


def without_habit(shares: pd.DataFrame) -> dict[str, dict]:
    """From `how_often_each_holds` by kind and conclusion: the habit-free kind in which each holds most often."""
    habit_free = shares.drop(HABIT).rename_axis(["kind", "conclusion"]).reset_index("kind")
    return habit_free.sort_values("value", ascending=False, kind="stable").groupby(level=0).first().to_dict("index")
