"""The trial table's columns, as models and fits ask for them. Rows are in the order of play."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ynat import task
from ynat.errors import YnatError

PLACE = ["participant", "session", "block", "trial"]  # these name a trial. Not every table has sessions.
NO_SEQUENCE = -1
PARTS_OF_A_RUN = {"half": 2, "segment": 4}


def sequence_index(sequences: pd.Series) -> np.ndarray:
    """Each sequence's place in `task.SEQUENCES`, or `NO_SEQUENCE`."""
    codes, distinct = pd.factorize(sequences)
    return np.array([task.INDEX.get(moves, NO_SEQUENCE) for moves in distinct] + [NO_SEQUENCE])[codes]


def is_free(trials: pd.DataFrame) -> np.ndarray:
    """Whether the player could choose."""
    if "forced" not in trials:
        return np.ones(len(trials), bool)
    return (trials["forced"].isna() | trials["forced"].isin(["", "0", 0])).to_numpy()


def first_free(trials: pd.DataFrame, count: int) -> pd.DataFrame:
    """Each participant's trials, until they have had so many free ones."""
    return trials[pd.Series(is_free(trials), trials.index).groupby(trials["participant"]).cumsum() <= count]


def running_blocks(trials: pd.DataFrame) -> np.ndarray:
    """Block numbers that go on counting where a new session begins them again."""
    block = trials["block"].to_numpy(int)
    if "session" not in trials:
        return block
    visits = trials.reindex(columns=PLACE).groupby(["participant", "session"], sort=False, dropna=False)["block"]
    last_before = visits.max().groupby("participant", dropna=False).shift()
    begins_again = visits.min() <= last_before
    laps = begins_again.groupby("participant", dropna=False).cumsum().to_numpy(int)
    lap_length = int(np.max(last_before[begins_again].to_numpy(), initial=block.min())) - block.min() + 1
    return block + laps[visits.ngroup()] * lap_length


def free_blocks(trials: pd.DataFrame) -> np.ndarray:
    """The running blocks in which anyone could choose."""
    return np.unique(running_blocks(trials)[is_free(trials)])


def part_of_run(trials: pd.DataFrame, parts: int, blocks: ArrayLike | None = None) -> np.ndarray:
    """Which of some equal runs of `blocks` each trial is in, counted from 1. By default they are `free_blocks`."""
    runs = np.array_split(free_blocks(trials) if blocks is None else np.unique(blocks), parts)
    return 1 + np.searchsorted([run[0] for run in runs[1:] if len(run)], running_blocks(trials), side="right")


def column_named(trials: pd.DataFrame, name: str) -> pd.Series | None:
    """Letter case counts only where it tells two columns apart. `half` and `segment` need no column."""
    headings = {str(heading).casefold(): heading for heading in trials} | {heading: heading for heading in trials}
    if (heading := headings.get(name, headings.get(name.casefold()))) is not None:
        return trials[heading]
    if parts := PARTS_OF_A_RUN.get(name.casefold()):
        return pd.Series(part_of_run(trials, parts), trials.index, name=name.casefold())
    return None


def required_column(trials: pd.DataFrame, name: str) -> pd.Series:
    if not isinstance(name, str):
        raise YnatError(f"Name one column, not {name!r}. To cross two, make a column that joins them.")
    if (column := column_named(trials, name)) is None:
        raise YnatError(f"The table has no column {name!r}. Its columns are: {', '.join(map(str, trials))}.")
    return column


def numbers_in(trials: pd.DataFrame, name: str) -> np.ndarray:
    """The column that a model asks for as `name`. Only a time-out may lack its value."""
    wanted = "reward" if name == "obtained" else name
    if (column := column_named(trials, wanted)) is None:
        raise YnatError(
            f"The model asks for {name!r}. That is no parameter, memory or feature of it, and the table has no "
            f"column {wanted!r}. Check the spelling. The columns are: {', '.join(map(str, trials))}."
        )
    if pd.api.types.is_string_dtype(column):
        column = column.str.casefold().replace({"true": "1", "false": "0"})
    values = pd.to_numeric(column, errors="coerce").astype(float).to_numpy()
    _refuse_gaps(trials, ~np.isfinite(values), f"The model needs a number in column {column.name!r}")
    return values


def levels_in(trials: pd.DataFrame, name: str) -> pd.Series:
    """The column that divides the trials. A time-out without a value goes with its neighbours."""
    column = required_column(trials, name)
    _refuse_gaps(trials, column.isna().to_numpy(), f"To divide the trials by it, column {column.name!r} needs a value")
    person = trials.get("participant", np.zeros(len(trials)))
    levels = column.groupby(person).ffill().groupby(person).bfill().ffill().bfill()
    is_whole = pd.api.types.is_float_dtype(levels) and (levels % 1 == 0).all()
    return levels.astype(int) if is_whole else levels


def _refuse_gaps(trials: pd.DataFrame, is_gap: np.ndarray, need: str) -> None:
    is_needed = sequence_index(trials["sequence"]) != NO_SEQUENCE if "sequence" in trials else True
    if (lacking := trials[is_gap & is_needed]).size:
        place = ", ".join(f"{key} {value}" for key, value in lacking.filter(PLACE).iloc[0].items())
        raise YnatError(
            f"{need} on every completed trial, and {len(lacking):,} have none. "
            f"The first is {place}. Fill them in, or leave those participants out."
        )
