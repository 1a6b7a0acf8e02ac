"""Signs that well-formed data is not what it seems: another design, another unit, or a copy."""

import warnings

import pandas as pd

from ynat import task
from ynat.choices import Schedule, sequence_index
from ynat.data.problems import quoted
from ynat.errors import DataWarning

# The noise in a trial's points has an SD of 2.7. A wrong grid is off by about 40.
POINTS_TOLERANCE, TOO_MANY = 15, 0.2
FASTEST_MEDIAN_MS, LEAST_FOR_A_COPY = 20, 20


def disagreement(trials: pd.DataFrame) -> pd.DataFrame:
    """For each completed trial, whether its `points` and `reward` are far from what its design gives."""
    played = trials.dropna(subset=["block", "goal", "bonus", "grid", "default"])
    played = played[played["sequence"].isin(task.SEQUENCES)]
    schedule = Schedule.of(played)
    points = task.sequence_points(schedule.grids)[schedule.layout, sequence_index(played["sequence"])]
    off = {}
    if "points" in played:
        off["points"] = (played["points"] - points).abs() > POINTS_TOLERANCE
    if "reward" in played:
        extra, slack = played["reward"] - task.reward(points, schedule.goal), task.COST_PER_POINT * POINTS_TOLERANCE
        off["reward"] = (extra < -slack) | (extra > slack + schedule.bonus / task.BONUS_CHANCE)
    return pd.DataFrame(off, index=played.index)


def warn_of_doubts(trials: pd.DataFrame) -> None:
    doubts, person = [], trials["participant"]
    for column, shares in disagreement(trials).groupby(person).mean().items():
        if len(people := shares.index[shares > TOO_MANY]):
            doubts.append(
                f"Column {column} often disagrees with the grids, goals and sequences of {_some(people)}. Check that "
                "grids run row by row, that L is up-left and R up-right, and that the column is not a running total."
            )
    if "rt_ms" in trials:
        if trials["rt_ms"].median() < FASTEST_MEDIAN_MS:
            doubts.append(f"The median rt_ms is {trials['rt_ms'].median():.3g}. Are these seconds, not milliseconds?")
        rows = pd.util.hash_pandas_object(trials[["block", "trial", "sequence", "rt_ms"]], index=False)
        signatures = rows.groupby(person).sum()[trials.groupby("participant")["rt_ms"].nunique() >= LEAST_FOR_A_COPY]
        if len(copies := signatures.index[signatures.duplicated(keep=False)]):
            doubts.append(f"The moves and reaction times of {_some(copies)} match another's. Was a file saved twice?")
    for doubt in doubts:
        warnings.warn(doubt, DataWarning, stacklevel=3)


def _some(people: pd.Index) -> str:
    return ", ".join(map(quoted, people[:5])) + (f" and {len(people) - 5:,} more" if len(people) > 5 else "")
