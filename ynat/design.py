"""Designs that obey the paper's rules. A design is a table with one row a trial."""

import numpy as np
import pandas as pd

from ynat import task
from ynat.errors import YnatError

TRAJECTORIES = 4
NEAR, NEAR_SHARE = 5, 0.4375  # goals within 5 points make the DAS optimal, on this share of trials
PEAKS = (12, 17, 22, 24)
# Uniformly random grids pay a blind pick about 26, and half the sequences nothing. The study's are kinder.
BLIND_REWARD, ZERO_SHARE = 50, 0.2
MAX_BLOCKS, MAX_TRIALS_EACH, MAX_DAS_SUM = 500, 10_000, 120
DESIGN_COLUMNS = ("session", "block", "trial", "goal", "bonus", "bonus_value", "grid", "default", "forced")


def generate_design(
    seed: int = 0,
    blocks: int = 16,
    trials: int = 20,
    das: str = "LDDL",
    das_sum: int = 0,
    bonus_value: float = task.BONUS_VALUE,
) -> pd.DataFrame:
    """A design of `blocks` blocks of `trials` trials. With `bonus_value=0` it has no bonus blocks.

    >>> design = generate_design(seed=1)
    >>> float((design.goal.abs() <= 5).mean()), float(design.bonus.mean())
    (0.4375, 0.5)
    """
    das = das.strip().upper()
    if das not in task.INDEX:
        raise YnatError(f"The DAS {das!r} is not a legal sequence. Choose from: {', '.join(task.SEQUENCES)}.")
    if not (1 <= blocks <= MAX_BLOCKS and trials >= 3 and blocks * trials <= MAX_TRIALS_EACH):
        raise YnatError(
            f"A design has 1 to {MAX_BLOCKS} blocks of 3 or more trials, and {MAX_TRIALS_EACH:,} trials at most."
        )
    if das_sum % 10 or abs(das_sum) > MAX_DAS_SUM:
        raise YnatError(f"The DAS's sum must be a multiple of 10 from -{MAX_DAS_SUM} to {MAX_DAS_SUM}.")
    if not 0 <= bonus_value <= task.MAX_REWARD:
        raise YnatError(f"The bonus's expected size must be from 0 to {task.MAX_REWARD}.")
    rng = np.random.default_rng(seed)
    trajectories, order = _trajectories(trials, rng), _order(blocks, rng)
    goals = das_sum + trajectories[order] * np.where(_half_of_each(order, rng), -1, 1)[:, None]
    design = pd.DataFrame(
        {
            "block": np.repeat(np.arange(blocks), trials) + 1,
            "trial": np.tile(np.arange(trials), blocks) + 1,
            "goal": goals.ravel(),
            "bonus": np.repeat(_half_of_each(order, rng), trials) * int(bonus_value > 0),
            "grid": np.repeat([task.format_grid(_grid(row, das, das_sum, rng)) for row in goals], trials),
            "default": das,
        }
    )
    return design if bonus_value in (0, task.BONUS_VALUE) else design.assign(bonus_value=float(bonus_value))


def _trajectories(trials: int, rng: np.random.Generator) -> np.ndarray:
    """Four drifting paths of goals that start near the DAS's sum and stray from it by 12 to 24."""
    walks = np.cumsum(rng.normal(size=(TRAJECTORIES, 500, trials)), axis=-1)
    walks[..., :2] *= 0.3
    paths = np.rint(walks / np.abs(walks).max(-1, keepdims=True) * np.reshape(PEAKS, (-1, 1, 1))).astype(int)
    near = np.abs(paths) <= NEAR
    late_start = 1000 * ~near[..., :2].all(axis=-1)
    jumps = np.abs(np.diff(paths)).max(axis=-1) > 7
    picks = rng.integers(paths.shape[1], size=(20_000, TRAJECTORIES))
    which = np.arange(TRAJECTORIES)
    miss = np.abs(near.sum(axis=-1)[which, picks].sum(axis=1) - NEAR_SHARE * TRAJECTORIES * trials)
    return paths[which, picks[np.argmin(miss + (late_start + jumps / 10)[which, picks].sum(axis=1))]]


def _order(blocks: int, rng: np.random.Generator) -> np.ndarray:
    """Each trajectory once in every four blocks, and never twice in a row."""
    order: list[int] = []
    while len(order) < blocks:
        segment = rng.permutation(TRAJECTORIES).tolist()
        if order[-1:] != segment[:1]:
            order += segment
    return np.array(order[:blocks])


def _half_of_each(order: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pick half of the blocks, and as nearly as possible half of each trajectory's."""
    picked = np.zeros(len(order), dtype=bool)
    picked[np.lexsort((rng.random(len(order)), order))[::2]] = True
    return picked


def _grid(goals: np.ndarray, das: str, das_sum: int, rng: np.random.Generator) -> np.ndarray:
    """Improve a random grid, two circles at a time, until it meets the rules for these goals."""
    goals, repeats = np.unique(goals, return_counts=True)
    share, far = repeats / repeats.sum(), np.abs(goals - das_sum) > NEAR
    free = np.delete(np.arange(task.SIDE**2), task.START)
    grid = np.insert(rng.choice(task.CIRCLE_VALUES, len(free)), task.START, 0)
    for _ in range(500):
        tries = np.tile(grid, (200, 1))
        changed = np.arange(1, len(tries))[:, None], rng.choice(free, (len(tries) - 1, 2))
        tries[changed] = rng.choice(task.CIRCLE_VALUES, (len(tries) - 1, 2))
        points = task.sequence_points(tries)
        rewards = task.reward(points[:, :, None], goals)
        unbeaten = (rewards.max(axis=1) <= rewards[:, task.INDEX[das]])[:, far].sum(axis=1)
        broken = np.abs(points[:, task.INDEX[das]] - das_sum) + unbeaten
        off_mean = np.abs(rewards.mean(axis=1) @ share - BLIND_REWARD)
        off_zeros = np.abs((rewards == 0).mean(axis=1) @ share - ZERO_SHARE) * 50
        best = np.argmin(10 * broken + off_mean + off_zeros)
        grid = tries[best]
        if not broken[best] and max(off_mean[best], off_zeros[best]) < 1.5:
            break
    if broken[best]:
        raise YnatError("No grid that obeys the rules was found. Try another seed, or a smaller DAS sum.")
    return grid
