"""From rows of the trial table to the arrays that a model sees."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ynat import task
from ynat.errors import YnatError

OPTIONS = np.arange(len(task.SEQUENCES))
TIME_OUT = -1


@dataclass(frozen=True)
class Schedule:
    """What a run of trials offers. Every array but `grids` has one entry a trial."""

    block: np.ndarray
    goal: np.ndarray
    bonus: np.ndarray  # the expected bonus for the DAS, 0 outside bonus blocks
    das_index: np.ndarray
    layout: np.ndarray  # which of `grids` is shown
    grids: np.ndarray
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # those of the table that a model asks for

    @classmethod
    def of(cls, trials: pd.DataFrame, columns: Iterable[str] = ()) -> "Schedule":
        layout, grids = pd.factorize(trials["grid"])
        size = trials["bonus_value"].to_numpy(float) if "bonus_value" in trials else task.BONUS_VALUE
        return cls(
            block=trials["block"].to_numpy(int),
            goal=trials["goal"].to_numpy(int),
            bonus=trials["bonus"].to_numpy(int) * size,
            das_index=sequence_index(trials["default"]),
            layout=layout,
            grids=np.array([task.parse_grid(grid) for grid in grids]).reshape(-1, task.SIDE**2),
            columns={name: numbers_in(trials, name) for name in columns},
        )

    def take(self, rows: np.ndarray) -> "Schedule":
        shown, layout = np.unique(self.layout[rows], return_inverse=True)
        by_trial = self.block[rows], self.goal[rows], self.bonus[rows], self.das_index[rows]
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Schedule(*by_trial, layout, self.grids[shown], columns)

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
            **{name: np.broadcast_to(values[:, None], points.shape) for name, values in self.columns.items()},
        }


@dataclass(frozen=True)
class Choices:
    """One participant's trials, in order."""

    participant: str
    schedule: Schedule
    chosen: np.ndarray  # TIME_OUT where there was no choice
    trial: np.ndarray

    @cached_property
    def completed(self) -> "Choices":
        """What a model is fitted to. A time-out tells it nothing."""
        rows = np.flatnonzero(self.chosen != TIME_OUT)
        return Choices(self.participant, self.schedule.take(rows), self.chosen[rows], self.trial[rows])

    def is_same_as(self, other: "Choices") -> bool:
        """Whether both hold the same choices, made for the same goals."""
        return np.array_equal(self.chosen, other.chosen) and np.array_equal(self.schedule.goal, other.schedule.goal)


def sequence_index(sequences: pd.Series) -> np.ndarray:
    """Each sequence's place in `task.SEQUENCES`, or `TIME_OUT`."""
    codes, distinct = pd.factorize(sequences)
    return np.array([task.INDEX.get(moves, TIME_OUT) for moves in distinct] + [TIME_OUT])[codes]


def numbers_in(trials: pd.DataFrame, name: str) -> np.ndarray:
    """The column that a model asks for as `name`. Only a time-out may lack its value."""
    wanted = "reward" if name == "obtained" else name
    headings = {str(heading).casefold(): heading for heading in trials} | {heading: heading for heading in trials}
    if (heading := headings.get(wanted, headings.get(wanted.casefold()))) is None:
        raise YnatError(
            f"The model asks for {name!r}. That is no parameter, memory or feature of it, and the table has no "
            f"column {wanted!r}. Check the spelling. The columns are: {', '.join(map(str, trials))}."
        )
    values = pd.to_numeric(trials[heading], errors="coerce").astype(float).to_numpy()
    is_needed = sequence_index(trials["sequence"]) != TIME_OUT if "sequence" in trials else True
    if (lacking := trials[~np.isfinite(values) & is_needed]).size:
        place = ", ".join(
            f"{key} {value}" for key, value in lacking.filter(["participant", "block", "trial"]).iloc[0].items()
        )
        raise YnatError(
            f"The model needs a number in column {heading!r} on every completed trial, and {len(lacking):,} have none. "
            f"The first is {place}. Fill them in, or leave those participants out."
        )
    return values


def rows_by_participant(trials: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """Each participant with the positions of their rows, in the order of play."""
    person, names = pd.factorize(trials["participant"])
    order = np.lexsort((trials["trial"].to_numpy(), trials["block"].to_numpy(), person))
    return zip(map(str, names), np.split(order, np.cumsum(np.bincount(person))[:-1]), strict=False)


def choices_of(trials: pd.DataFrame, columns: Iterable[str] = ()) -> list[Choices]:
    """Everyone's completed trials."""
    return [each.completed for each in trials_of(trials, columns)]


def trials_of(trials: pd.DataFrame, columns: Iterable[str] = ()) -> list[Choices]:
    """Everyone's trials, time-outs too."""
    schedule, chosen = Schedule.of(trials, columns), sequence_index(trials["sequence"])
    trial = trials["trial"].to_numpy(int)
    return [Choices(name, schedule.take(rows), chosen[rows], trial[rows]) for name, rows in rows_by_participant(trials)]
