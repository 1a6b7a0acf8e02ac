"""From rows of the trial table to the arrays that a model sees."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ynat import task

OPTIONS = np.arange(len(task.SEQUENCES))


@dataclass(frozen=True)
class Schedule:
    """What a run of trials offers. Every array but `grids` has one entry a trial."""

    block: np.ndarray
    goal: np.ndarray
    bonus: np.ndarray  # the expected bonus for the DAS, 0 outside bonus blocks
    das_index: np.ndarray
    layout: np.ndarray  # which of `grids` is shown
    grids: np.ndarray

    @classmethod
    def of(cls, trials: pd.DataFrame) -> "Schedule":
        layout, grids = pd.factorize(trials["grid"])
        size = trials["bonus_value"].to_numpy(float) if "bonus_value" in trials else task.BONUS_VALUE
        return cls(
            block=trials["block"].to_numpy(int),
            goal=trials["goal"].to_numpy(int),
            bonus=trials["bonus"].to_numpy(int) * size,
            das_index=sequence_index(trials["default"]),
            layout=layout,
            grids=np.array([task.parse_grid(grid) for grid in grids]).reshape(-1, task.SIDE**2),
        )

    def take(self, rows: np.ndarray) -> "Schedule":
        shown, layout = np.unique(self.layout[rows], return_inverse=True)
        return Schedule(
            self.block[rows], self.goal[rows], self.bonus[rows], self.das_index[rows], layout, self.grids[shown]
        )

    @cached_property
    def starts_block(self) -> np.ndarray:
        return np.diff(self.block, prepend=self.block[:1] - 1) != 0

    def features(self) -> dict[str, np.ndarray]:
        """The trials × 36 arrays that don't depend on what was chosen."""
        points = task.sequence_points(self.grids)[self.layout]
        is_das = self.das_index[:, None] == OPTIONS
        return {
            "reward": task.reward(points, self.goal[:, None]) + is_das * self.bonus[:, None],
            "points": points,
            "goal": np.broadcast_to(self.goal[:, None], points.shape),
            "is_das": is_das,
            "option": np.broadcast_to(OPTIONS, points.shape),
        }


@dataclass(frozen=True)
class Choices:
    """One participant's completed trials, in order. A time-out tells a model nothing."""

    participant: str
    schedule: Schedule
    chosen: np.ndarray
    trial: np.ndarray

    def is_same_as(self, other: "Choices") -> bool:
        """Whether both hold the same choices, made for the same goals."""
        return np.array_equal(self.chosen, other.chosen) and np.array_equal(self.schedule.goal, other.schedule.goal)


def sequence_index(sequences: pd.Series) -> np.ndarray:
    """Each sequence's place in `task.SEQUENCES`, and -1 for a time-out."""
    codes, distinct = pd.factorize(sequences)
    return np.array([task.INDEX.get(moves, -1) for moves in distinct] + [-1])[codes]


def rows_by_participant(trials: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Each participant with the positions of their rows, in the order of play."""
    person, names = pd.factorize(trials["participant"])
    order = np.lexsort((trials["trial"].to_numpy(), trials["block"].to_numpy(), person))
    return zip(map(str, names), np.split(order, np.cumsum(np.bincount(person))[:-1]), strict=False)


def choices_of(trials: pd.DataFrame) -> list[Choices]:
    schedule, chosen = Schedule.of(trials), sequence_index(trials["sequence"])
    trial = trials["trial"].to_numpy(int)
    everyone = []
    for participant, rows in rows_by_participant(trials):
        completed = rows[chosen[rows] >= 0]
        everyone.append(Choices(participant, schedule.take(completed), chosen[completed], trial[completed]))
    return everyone
