"""The paper's behavioural measures."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ynat import task
from ynat.choices import Schedule
from ynat.columns import PARTS_OF_A_RUN, is_free, part_of_run, sequence_index
from ynat.design import NEAR

MEASURES = ("p_das", "reward", "rt_ms", "timeouts", "sequences_used", "p_partial_das")


def annotate(trials: pd.DataFrame, blocks: ArrayLike | None = None) -> pd.DataFrame:
    """The free trials with `completed`, `is_das`, `das_optimal`, `expected_reward`, `nth_block`, `half` and `segment`.

    `nth_block` counts on through the sessions. Halves and segments, counted from 1, split such `blocks` into
    two and four runs; by default the table's own, where the choice was free. A time-out's reward is 0. If rewards
    or reaction times were not recorded, they are NaN.
    """
    schedule, completed = Schedule.of(trials), trials["sequence"].isin(task.SEQUENCES)
    points, chosen = task.sequence_points(schedule.grids), sequence_index(trials["sequence"])
    is_das = chosen == schedule.das_index
    expected = task.reward(points[schedule.layout, chosen], schedule.goal) + is_das * schedule.bonus
    outcomes = trials.reindex(columns=["reward", "rt_ms"])
    has_rewards = outcomes["reward"].groupby(trials["participant"]).transform("count") > 0
    annotated = trials.assign(
        reward=outcomes["reward"].where(completed, 0).where(has_rewards),
        rt_ms=outcomes["rt_ms"],
        completed=completed,
        is_das=is_das,
        das_optimal=np.abs(schedule.goal - points[schedule.layout, schedule.das_index]) <= NEAR,
        expected_reward=np.where(completed, expected, np.nan),
        nth_block=schedule.block,
        **{name: part_of_run(trials, parts, blocks) for name, parts in PARTS_OF_A_RUN.items()},
    )
    return annotated[is_free(trials)]


def equal_lengths(trials: pd.DataFrame, condition: str) -> pd.DataFrame:
    """Each person's conditions cut to the length of their shortest, so that counts can be compared."""
    cells = trials.groupby(["participant", condition])
    shortest = cells.transform("size").groupby(trials["participant"]).transform("min")
    return trials[cells.cumcount() < shortest]


def measures(trials: pd.DataFrame, condition: str | None = None) -> pd.DataFrame:
    """One row for each participant of annotated trials, or for each participant and condition.

    >>> import ynat
    >>> list(measures(annotate(ynat.simulate("EVPM", 2)), "half"))
    ['p_das', 'reward', 'rt_ms', 'timeouts', 'sequences_used', 'p_partial_das']
    """
    by = ["participant", condition] if condition else ["participant"]
    done, (played, sequences) = trials["completed"], pd.factorize(trials["sequence"])
    each = trials[by].assign(
        p_das=trials["is_das"].astype(float).where(done),
        reward=trials["reward"],
        rt_ms=trials["rt_ms"].where(done),
        timeouts=~done,
        sequences_used=pd.Series(played, trials.index).where(done),
        p_partial_das=(sequences.str[:1].to_numpy()[played] == trials["default"].str[:1]).astype(float).where(done),
    )
    table = each.groupby(by, sort=False).mean()
    counted = (equal_lengths(each, condition) if condition else each).groupby(by, sort=False)
    return table.assign(timeouts=counted["timeouts"].sum(), sequences_used=counted["sequences_used"].nunique()).astype(
        float
    )
