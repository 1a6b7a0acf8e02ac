"""The kinds of simulated player that a study's results are held against."""

from pathlib import Path

import pandas as pd

from ynat.analysis.cohorts import Pool
from ynat.analysis.people import fit_table
from ynat.analysis.tastes import fit_weights, with_tastes
from ynat.analysis.twins import play_as, twin_table
from ynat.book.conclusions import CONCLUSIONS, verdicts
from ynat.book.rules import HOLDS
from ynat.book.study import Study
from ynat.columns import free_blocks
from ynat.model import Model
from ynat.models import MODELS
from ynat.runtime.files import sha256
from ynat.runtime.parallel import stream

HABIT = "Habit"
HABIT_FREE = ("Reward alone", "Likes the DAS", "Fixed taste", "Taste and practice", "Drifting taste")
_OF_THE_PAPER = {"Reward alone": "EVPM", "Likes the DAS": "EVPBM", HABIT: "EVPRM"}
FITTED_AT_ONCE, PLAYED_AT_ONCE = 200_000, 750_000  # trials, which bounds the memory
_THIS_CODE = sha256(Path(__file__))  # the cache's own hash leaves this folder out


def fitted_as(study: Study, kind: str) -> tuple[Model, pd.DataFrame]:
    """A kind of player's model, and each participant's parameters under it."""
    if kind in _OF_THE_PAPER:
        found = study.fit(_OF_THE_PAPER[kind], "auto")
        return found.model, found.means
    model = with_tastes(len(study.design))[kind]
    key = "tastes", _THIS_CODE, study.cache_key, kind
    return model, study.cache.remember(key, lambda: fit_weights(study.trials, model, study.restart))


def twin_trials(study: Study, kind: str, copies: int, batch: int = 0) -> pd.DataFrame:
    (model, people), designs = fitted_as(study, kind), [(design, len(players)) for design, players in study.designs]
    return play_as(people, model, designs, copies, study.restart, stream(study.settings.seed, "twins", kind, batch))


def twin_pool(study: Study, kind: str, copies: int, cohorts: int, fitted: bool = True) -> Pool:
    """So many twins of every participant. Chapters share them, and a larger pool adds to a smaller one."""
    models, blocks = [study.settings.model(name) for name in MODELS if fitted], free_blocks(study.everyone)
    at_once = max((FITTED_AT_ONCE if fitted else PLAYED_AT_ONCE) // len(study.trials), 1)

    def table(batch: int, size: int) -> pd.DataFrame:
        return study.cache.remember(
            ("twins", _THIS_CODE, study.cache_key, kind, fitted, batch, size),
            lambda: twin_table(twin_trials(study, kind, size, batch), models, blocks, study.restart),
        )

    sizes = (min(at_once, copies - done) for done in range(0, copies, at_once))
    return Pool(pd.concat(table(batch, size) for batch, size in enumerate(sizes)), cohorts, study.settings.seed)


def twin_pools(study: Study, copies: int, cohorts: int, fitted: bool = True) -> dict[str, Pool]:
    return {kind: twin_pool(study, kind, copies, cohorts, fitted) for kind in (*HABIT_FREE, HABIT)}


def participants_table(study: Study) -> pd.DataFrame:
    """The same for the participants. It is about the paper's four models, whichever the run compares."""
    fits = [study.fit(name, "auto") for name in MODELS]
    return study.behaviour.join([fit_table(study.annotated(), fits[0], fits), study.in_order])


def how_often_each_holds(fitted: Pool, unfitted: Pool) -> pd.DataFrame:
    """For each conclusion that agents can be judged on, the share of the cohorts in which it holds."""

    def shares(pool: Pool, needs_fits: bool) -> pd.DataFrame:
        names = [name for name, each in CONCLUSIONS.items() if each.suits_agents and bool(each.fits) == needs_fits]
        return pool.share(pool.each(lambda cohort: verdicts(names, cohort)) == HOLDS)

    return pd.concat([shares(unfitted, needs_fits=False), shares(fitted, needs_fits=True)])


def without_habit(shares: pd.DataFrame, people: int) -> dict[str, dict]:
    """From `how_often_each_holds` by kind and conclusion: the habit-free kind in which each holds most often."""
    habit_free = shares.drop(HABIT).rename_axis(["kind", "conclusion"]).reset_index("kind").assign(people=people)
    return habit_free.sort_values("value", ascending=False, kind="stable").groupby(level=0).first().to_dict("index")
