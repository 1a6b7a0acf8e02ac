"""Signs that well-formed data is wrong. Tables here are sorted, and indexed by file and row."""

import unicodedata

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ynat import task
from ynat.choices import Schedule
from ynat.columns import is_free, running_blocks, sequence_index
from ynat.data.problems import Note, Problems, place_of, some_of

POINTS_SD = 2.7  # of the noise in a trial's points
ROUNDING_SD = 0.2  # where the points are recorded, the reward follows from them exactly
# Distances, in SDs of the noise. Chance passes FAR once in 10**8 trials, and NEAR on this share of them.
FAR, NEAR, NEAR_BY_CHANCE = 5.7, 2.8, 0.006
ISOLATED = 2  # this many odd trials are slips of the recording, and only noted
LATE_SHARE = 0.1  # a fourth move just past the deadline pays 0, as once in the authors' data
RT_RANGE_MS = (20, 60_000)
RT_RATIO = 6  # people differ by less, and units by more
LEAST_FOR_A_COPY = 10  # changes from trial to trial, which two people would not share by chance


def check_doubts(trials: pd.DataFrame, problems: Problems) -> None:
    if len(free := trials[is_free(trials)]):  # a forced trial is paid by other rules, and is the same for many
        _check_outcomes(free, problems)
        _check_bonus_blocks(free, problems)
        _check_copies(free, problems)
    if "rt_ms" in trials:
        _check_reaction_times(trials, problems)
    _check_ids(trials, problems)
    if "simulated" in trials and not trials["simulated"].all():
        agents = trials["participant"][trials["simulated"] == 1]
        evidence = f"{some_of(agents.unique())} are simulated agents, and the others are not."
        problems.doubt("mixed", agents.index, "simulated", evidence, "Keep the two apart.")


def _check_outcomes(trials: pd.DataFrame, problems: Problems) -> None:
    schedule, chosen = Schedule.of(trials), sequence_index(trials["sequence"])
    person, completed, is_das = pd.factorize(trials["participant"])[0], chosen >= 0, chosen == schedule.das_index
    is_other = completed & ~is_das
    largest_bonus = np.asarray(trials.get("bonus_value", task.BONUS_VALUE)) / task.BONUS_CHANCE
    reach = task.LENGTH * np.abs(schedule.grids).max() + FAR * POINTS_SD
    points = _possible(trials, "points", -reach, reach, problems)
    reward = _possible(trials, "reward", 0, task.MAX_REWARD + largest_bonus.max(), problems)

    def judge(name: str, column: str, wrong: np.ndarray, fault: str, remedy: str) -> None:
        evidence = f"on {wrong.sum():,} trials of {some_of(trials['participant'][wrong].unique())}, {fault}."
        problems.doubt(name, trials.index[wrong], column, evidence, remedy)

    on_grid = np.where(completed, task.sequence_points(schedule.grids)[schedule.layout, chosen], np.nan)
    off_grid = np.abs(points - on_grid) / POINTS_SD
    # The DAS has the same sum on every grid, so only other sequences show which grid was played.
    wrong_points = _beyond_chance(off_grid, person, is_other)
    remedy = "Check that grids run row by row, that L is up-left and R up-right, and the design and its numbering."
    judge("points", "points", wrong_points, "the points do not fit the grid", remedy)

    extra = reward - task.reward(np.where(np.isnan(points), on_grid, points), schedule.goal)
    unexplained = extra - np.clip(extra, 0, is_das * schedule.bonus / task.BONUS_CHANCE)
    reward_sd = np.where(np.isnan(points), task.COST_PER_POINT * POINTS_SD, ROUNDING_SD)
    off_goal = np.abs(unexplained) / reward_sd
    unpaid = completed & (reward == 0) & (off_goal > NEAR)
    off_goal[~completed | (unpaid & (_total(unpaid, person) <= LATE_SHARE * _total(completed, person)))] = np.nan
    like_a_bonus = is_das & (schedule.bonus == 0) & (np.abs(extra - largest_bonus) < NEAR * reward_sd)
    wrong_reward = _beyond_chance(np.where(like_a_bonus, np.nan, off_goal), person, is_other)
    remedy = "Check the goals, the grids and the numbering. Trials keep their numbers when time-outs are deleted."
    judge("reward", "reward", wrong_reward, "the reward does not follow from the points and the goal", remedy)

    like_a_bonus &= _total(wrong_reward, person) == 0
    wrong_bonus = _beyond_chance(np.where(like_a_bonus, off_goal, np.nan), person, like_a_bonus)
    judge("bonus", "bonus", wrong_bonus, "a bonus was paid outside bonus blocks", "Write 1 in bonus blocks only.")

    paid_time_out = ~completed & (reward > 0)
    lost_moves = paid_time_out & (_total(paid_time_out, person) > ISOLATED) & (_total(completed, person) > 0)
    judge("values", "sequence", lost_moves, "a time-out paid a reward", "Were the moves of these trials lost?")

    slips = ((off_grid > FAR) & ~wrong_points) | ((off_goal > FAR) & ~wrong_reward & ~wrong_bonus)
    if (slips := slips | (paid_time_out & ~lost_moves)).any():
        place = place_of(trials.index[slips], "")
        problems.notes.append(Note(f"{place}: the outcome does not fit the moves, which are taken as right."))


def _check_bonus_blocks(trials: pd.DataFrame, problems: Problems) -> None:
    marked = trials[trials["bonus"] == 1]
    only_das = len(marked) > ISOLATED and (marked["sequence"] == marked["default"]).all()
    if only_das and (trials.groupby(["participant", running_blocks(trials)])["bonus"].nunique() > 1).any():
        evidence = "it is 1 only on DAS trials, and changes within blocks, as if it said when a bonus was paid."
        problems.doubt("bonus", marked.index, "bonus", evidence, "Write 1 on every trial of a bonus block.")


def _possible(trials: pd.DataFrame, column: str, low: float, high: float, problems: Problems) -> np.ndarray:
    """The column's values, with NaN where it has none or an impossible one."""
    values = trials[column].to_numpy() if column in trials else np.full(len(trials), np.nan)
    outside = (values < low) | (values > high)
    shown = some_of(f"{value:g}" for value in np.unique(values[outside]))
    remedy = "Leave a missing value empty, and give each trial's own value, not a running total."
    evidence = f"{shown} can't occur, because the task gives from {low:.0f} to {high:.0f}."
    problems.doubt("values", trials.index[outside], column, evidence, remedy)
    return np.where(outside, np.nan, values)


def _beyond_chance(distance: np.ndarray, person: np.ndarray, telling: np.ndarray) -> np.ndarray:
    """The outlying trials of each person whose distances neither noise nor a slip or two can explain."""
    far, near, judged = distance > FAR, distance > NEAR, ~np.isnan(distance)
    far_each, near_each, judged_each, telling_each = (
        np.bincount(person[each], minlength=person.max() + 1) for each in (far, near, judged, judged & telling)
    )
    many_far = (far_each > ISOLATED) | (2 * far_each > telling_each)
    many_near = bdtrc(near_each - 1, judged_each, NEAR_BY_CHANCE) < 1e-10
    everyones_slip = far.sum() > ISOLATED and (far_each > 0).mean() > 0.5
    return (far & (many_far[person] | everyones_slip)) | (near & many_near[person])


def _total(values: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Each row's person's sum."""
    return np.bincount(person, values)[person]


def _check_reaction_times(trials: pd.DataFrame, problems: Problems) -> None:
    low, high = RT_RANGE_MS
    done = trials.loc[trials["sequence"].isin(task.SEQUENCES), ["participant", "rt_ms"]]
    medians = done.groupby("participant")["rt_ms"].median()
    usual = medians.median()
    is_apart = ~medians.between(usual / RT_RATIO, usual * RT_RATIO) & medians.notna() & (medians.count() > 2)
    odd = done[(done["rt_ms"] < low) | (done["rt_ms"] > high) | done["participant"].isin(medians.index[is_apart])]
    if len(odd):
        evidence = (
            f"on {len(odd):,} trials of {some_of(odd['participant'].unique())}, four moves took about "
            f"{odd['rt_ms'].median():.6g} ms, which is impossible or far from everyone else."
        )
        remedy = "Give milliseconds, not seconds, and leave a missing value empty."
        problems.doubt("rt", odd.index, "rt_ms", evidence, remedy)


def _check_ids(trials: pd.DataFrame, problems: Problems) -> None:
    ids = trials["participant"].drop_duplicates()
    alike = ids[ids.map(lambda name: unicodedata.normalize("NFKC", name).casefold()).duplicated(keep=False)]
    evidence = f"{some_of(alike)} differ only in letter case, so it is ambiguous whether they are one person."
    problems.doubt("case", alike.index, "participant", evidence, "Spell each ID one way.")


def _check_copies(trials: pd.DataFrame, problems: Problems) -> None:
    """A visit is a copy if most of its blocks are another's, in the choices or in the reaction times."""
    visit = trials["participant"] + (", session " + trials["session"].astype("str") if "session" in trials else "")
    person, names = pd.factorize(visit)
    starts = np.flatnonzero(np.diff(person, prepend=-1) | np.diff(trials["block"].to_numpy(), prepend=0))
    copies = {}
    ordered = trials.assign(place=np.arange(len(trials)) - np.repeat(starts, np.diff(starts, append=len(trials))))
    # Two agents can make the same choices by rule, so for them the noise has to agree as well.
    outcomes = ["points", "reward"] if "simulated" in trials else []
    for varying, others in (("sequence", outcomes), ("rt_ms", ["sequence"])):
        if varying not in trials:
            continue
        rows = pd.util.hash_pandas_object(ordered.filter(["place", varying, *others]), index=False).to_numpy()
        changes = np.diff(pd.factorize(trials[varying])[0], prepend=-1) != 0
        changes[starts] = False
        blocks = pd.DataFrame(
            {
                "person": person[starts],
                "hash": np.add.reduceat(rows, starts),
                "changes": np.add.reduceat(changes, starts),
            }
        )
        # A block that is played one way throughout is common, so it counts for nobody.
        blocks = blocks[blocks["changes"] > 0]
        blocks_each = np.bincount(blocks["person"], minlength=len(names))
        blocks = blocks.assign(first=blocks.groupby("hash")["person"].transform("first"))
        shared = blocks[blocks["first"] != blocks["person"]].groupby(["first", "person"])["changes"]
        for (first, second), (count, changed) in shared.agg(["size", "sum"]).iterrows():
            if changed >= LEAST_FOR_A_COPY and 2 * count > blocks_each[[first, second]].min():
                copies[second] = first
    pairs = [f"{some_of([names[second]])} repeats {some_of([names[first]])}" for second, first in copies.items()]
    evidence = f"trial for trial, {', '.join(pairs[:12])}{' and so on' if len(pairs) > 12 else ''}."
    rows_of_copies = trials.index[np.isin(person, list(copies))]
    problems.doubt(
        "copies", rows_of_copies, "participant", evidence, "Was one person saved under two IDs, or one visit as two?"
    )
