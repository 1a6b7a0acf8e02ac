"""From rows of the trial table to the arrays that a model sees."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ynat import task
from ynat.columns import NO_SEQUENCE, PLACE, is_free, levels_in, numbers_in, running_blocks, sequence_index
from ynat.errors import YnatError

OPTIONS = np.arange(len(task.SEQUENCES))
TIME_OUT = NO_SEQUENCE
# What lies between a trial and the one before it.
NOTHING, NEW_BLOCK, RESTART = 0, 1, 2
MAX_LEVELS = 100  # for one participant


@dataclass(frozen=True)
class Schedule:
    """What a run of trials offers. Every array but `grids` has one entry a trial."""

    block: np.ndarray  # counted on through the sessions
    life: np.ndarray  # all memories start afresh when this changes
    goal: np.ndarray
    bonus: np.ndarray  # the expected bonus for the DAS, 0 outside bonus blocks
    das_index: np.ndarray
    forced: np.ndarray  # the sequence that has to be played, or NO_SEQUENCE
    layout: np.ndarray  # which of `grids` is shown
    grids: np.ndarray
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # those of the table that a model asks for

    @classmethod
    def of(cls, trials: pd.DataFrame, columns: Iterable[str] = (), restart: str | None = None) -> "Schedule":
        layout, grids = pd.factorize(trials["grid"])
        size = trials["bonus_value"].to_numpy(float) if "bonus_value" in trials else task.BONUS_VALUE
        level = pd.factorize(levels_in(trials, restart))[0] if restart else np.zeros(len(trials), int)
        return cls(
            block=running_blocks(trials),
            life=np.cumsum(np.diff(level, prepend=0) != 0),
            goal=trials["goal"].to_numpy(int),
            bonus=trials["bonus"].to_numpy(int) * size,
            das_index=sequence_index(trials["default"]),
            forced=sequence_index(trials["forced"]) if "forced" in trials else np.full(len(trials), NO_SEQUENCE),
            layout=layout,
            grids=np.array([task.parse_grid(grid) for grid in grids]).reshape(-1, task.SIDE**2),
            columns={name: numbers_in(trials, name) for name in columns},
        )

    def take(self, rows: np.ndarray) -> "Schedule":
        shown, layout = np.unique(self.layout[rows], return_inverse=True)
        by_trial = ("block", "life", "goal", "bonus", "das_index", "forced")
        columns = {name: values[rows] for name, values in self.columns.items()}
        taken = {name: getattr(self, name)[rows] for name in by_trial}
        return Schedule(**taken, layout=layout, grids=self.grids[shown], columns=columns)

    @cached_property
    def boundary(self) -> np.ndarray:
        """NOTHING, NEW_BLOCK or RESTART. The first trial restarts."""
        new_block, new_life = (np.diff(each, prepend=each[:1] - 1) != 0 for each in (self.block, self.life))
        return np.select([new_life, new_block], [RESTART, NEW_BLOCK], NOTHING)

    @cached_property
    def starts_block(self) -> np.ndarray:
        return self.boundary >= NEW_BLOCK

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
    """A participant's trials in order, as one set of parameters meets them. Arrays have one entry a trial.

    Every completed trial enters the history. Only those that are `scored` enter the likelihood.
    """

    owner: dict[str, Any]  # the participant and, in a fit by levels, the level
    schedule: Schedule
    chosen: np.ndarray  # TIME_OUT where there was no choice
    place: dict[str, np.ndarray]  # each trial's session, block and trial
    rank: np.ndarray  # each trial's row in the table
    is_own: np.ndarray  # false on the trials of other levels
    is_free: np.ndarray

    @property
    def key(self) -> Hashable:
        """The participant, or else the participant and the level."""
        return tuple(self.owner.values()) if len(self.owner) > 1 else self.owner["participant"]

    @cached_property
    def scored(self) -> np.ndarray:
        return self.is_own & self.is_free & (self.chosen != TIME_OUT)

    def take(self, rows: np.ndarray) -> "Choices":
        place = {name: values[rows] for name, values in self.place.items()}
        by_trial = self.chosen[rows], place, self.rank[rows], self.is_own[rows], self.is_free[rows]
        return Choices(self.owner, self.schedule.take(rows), *by_trial)

    @cached_property
    def completed(self) -> "Choices":
        """What a model is fitted to. A time-out tells it nothing."""
        return self.take(np.flatnonzero(self.chosen != TIME_OUT)) if TIME_OUT in self.chosen else self

    def of_level(self, name: str, level: Any, is_own: np.ndarray) -> "Choices":
        """One level's trials, with all earlier ones that are still remembered."""
        own, life = np.flatnonzero(is_own), self.schedule.life
        remembered = np.arange(np.searchsorted(life, life[own[0]]), own[-1] + 1)
        return replace(self, owner=self.owner | {name: level}, is_own=is_own).take(remembered)

    def labels(self, rows: np.ndarray) -> pd.DataFrame:
        """Whose these trials are, and where."""
        place = {name: values[rows] for name, values in self.place.items()}
        return pd.DataFrame(self.owner | place)


def trials_of(
    trials: pd.DataFrame, columns: Iterable[str] = (), by: str | None = None, restart: str | None = None
) -> Iterator[Choices]:
    """Everyone's trials, time-outs too. With `by`, each person comes once for each of their levels."""
    place = {name: trials[name].to_numpy() for name in PLACE[1:] if name in trials}
    schedule, chosen = Schedule.of(trials, columns, restart), sequence_index(trials["sequence"])
    everyone = Choices({}, schedule, chosen, place, np.arange(len(trials)), np.ones(len(trials), bool), is_free(trials))
    column = levels_in(trials, by) if by else None
    for participant, rows in trials.groupby("participant", sort=False).indices.items():
        whole = replace(everyone.take(rows), owner={"participant": str(participant)})
        if column is None:
            yield whole
            continue
        codes, levels = pd.factorize(column.iloc[rows], sort=column.name != "session")
        if len(levels) > MAX_LEVELS:
            raise YnatError(
                f"Participant {participant!r} has {len(levels):,} levels of {by!r}, above the limit of {MAX_LEVELS}. "
                "Fit by a session or a condition. A number that changes on every trial belongs in a term of the model."
            )
        for code, level in enumerate(levels.tolist()):
            yield whole.of_level(str(column.name), level, codes == code)


def choices_of(trials: pd.DataFrame) -> list[Choices]:
    """Everyone's completed trials."""
    return [each.completed for each in trials_of(trials)]
