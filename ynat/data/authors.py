"""The authors' two formats: their cleaned table, and the raw exports of their lab.js task."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from ynat import task
from ynat.choices import Schedule
from ynat.columns import sequence_index
from ynat.data import cells as parse
from ynat.data.cells import Cells, Unreadable
from ynat.data.problems import Problems
from ynat.data.sessions import session_label
from ynat.data.sheet import key
from ynat.data.table import MOVE_TIMES, require

CLEANED = ("Participant_ID", "blockN", "trialN", "moveCount", "movesTrial")
CLEANED_OPTIONAL = ("reward", "RT", "time_out", "sequence_ID")
# Nothing else is read from an export, so its free-text answers go no further.
EXPORT = (
    "sender",
    "sender_id",
    "duration",
    "blockN",
    "trialN",
    "moveCount",
    "movesTrial",
    "points",
    "diff",
    "reward",
)
EXPORT_OPTIONAL = ("response",)  # of the moves only
MAIN_TRIAL = r"0_12_\d+_\d+_\d+"
MAX_NOISE = 7  # nearly six standard deviations, and less than the step between two colours
_LETTERS = dict(zip("012", task.MOVES, strict=True))
_KEYS = dict(zip(("left", "down", "right"), task.MOVES, strict=True))
_REMEDY = "Use the authors' own column names; --column applies only to our trial table."


def read_cleaned(cells: Cells) -> pd.DataFrame | None:
    if not require(cells, CLEANED, _REMEDY):
        return None
    trials = _trials(cells)
    trials.insert(0, "participant", cells.participants("participantid"))
    if "sequenceid" in cells:
        stated, index = cells.numbers("sequenceid", whole=True), sequence_index(trials["sequence"])
        clash = stated.notna() & trials["sequence"].notna() & (stated != index)
        cells.report("sequenceid", trials.index[clash], "does not match the moves in movesTrial. Correct one.")
    if "rt" in cells:
        trials["rt_ms"] = cells.numbers("rt", least=0)
    if "session" in cells:
        trials["session"] = cells.parsed("session", session_label)
    own = [name for name in cells.sheet.headings if name not in map(key, CLEANED + CLEANED_OPTIONAL)]
    return trials.assign(**{cells.sheet.headings[name]: cells.own(name) for name in own if name not in trials})


def read_export(cells: Cells, participant: str) -> pd.DataFrame | None:
    if not require(cells, EXPORT, _REMEDY):
        return None
    sender = cells.parsed("sender", str.casefold)
    trial_of = cells.sheet.cells["senderid"].astype("str").str.replace(f"^({MAIN_TRIAL})_.*|.*", r"\1", regex=True)
    is_feedback, is_move = ((sender == name) & (trial_of != "") for name in ("feedback", "move"))
    if not is_feedback.any():
        cells.problems.add(cells.sheet.name, "has no trial of the main experiment. Take the file out.")
        return None
    feedback = cells.rows(is_feedback)
    trials = _trials(feedback)
    trials.insert(0, "participant", participant)
    duration = cells.rows(is_move).numbers("duration")
    trials["rt_ms"] = trial_of[is_feedback].map(duration.groupby(trial_of[is_move]).sum())
    if "response" in cells:
        moves = _move_times(cells.sheet.cells.loc[is_move, ["senderid", "response"]], duration)
        trials = trials.join(moves.reindex(trial_of[is_feedback]).fillna({"illegal_moves": 0}).set_axis(trials.index))
    completed = feedback.rows(trials["sequence"].str.len() == task.LENGTH)
    totals = completed.parsed("points", _running_totals).dropna()
    trials["points"] = totals.map(lambda each: each[-1]).astype(float)
    return trials.assign(_totals=totals, _diff=completed.numbers("diff"))


def _move_times(rows: pd.DataFrame, duration: pd.Series) -> pd.DataFrame:
    """By trial: when each legal move was made, and how many were not. An export has a row for each key press."""
    trials = defaultdict(list)
    # A few presses have no duration, and count 0 in rt_ms too.
    for sender, response, time in zip(*rows.to_numpy().T, duration.fillna(0).tolist(), strict=True):
        if move := _KEYS.get(str(response).casefold()):
            trial, _, place = sender.rsplit("_", 2)
            trials[trial].append((int(place), move, time))
    found = []
    for presses in trials.values():
        moves, clock, times = "", 0.0, list[float]()
        for _, move, time in sorted(presses):
            clock += time
            if moves + move in task.BEGINNINGS or moves + move in task.INDEX:
                moves, times = moves + move, [*times, clock]
        found.append([*times, *[np.nan] * (task.LENGTH - len(times)), len(presses) - len(times)])
    return pd.DataFrame(found, list(trials), [*MOVE_TIMES, "illegal_moves"])


def check_exports(trials: pd.DataFrame, problems: Problems) -> pd.DataFrame:
    """An export records neither grids nor goals, but its points show which it was played on."""
    if "_totals" not in trials:
        return trials
    played = trials.dropna(subset=["_totals", "grid"])
    if len(played):
        schedule, fields = Schedule.of(played), task.FIELDS[sequence_index(played["sequence"])]
        noise = np.diff(np.array(played["_totals"].tolist())) - schedule.grids[schedule.layout[:, None], fields]
        other_grid = np.abs(noise).max(axis=1) > MAX_NOISE
        # A trial that ends just past the deadline pays 0 and keeps an earlier trial's diff.
        other_goal = (played["_diff"] != (played["points"] - played["goal"]).abs()) & (played["reward"] > 0)
        remedy = "than the design's. Give the design that it was played on with --design, or take the file out."
        problems.add_rows(played.index[other_grid], "points", f"the points come from other grids {remedy}")
        problems.add_rows(played.index[other_goal], "diff", f"the distances are to other goals {remedy}")
    return trials.drop(columns=["_totals", "_diff"])


def _trials(cells: Cells) -> pd.DataFrame:
    block, trial, count = (cells.numbers(name, whole=True, required=True) for name in ("blockn", "trialn", "movecount"))
    sequence = cells.parsed("movestrial", _moves)
    clash = sequence.notna() & count.notna() & ((sequence.str.len() == task.LENGTH) != (count >= task.LENGTH))
    cells.report("movestrial", sequence.index[clash], "does not have as many moves as moveCount says. Correct one.")
    trials = pd.DataFrame({"block": block + 1, "trial": trial + 1, "sequence": sequence})
    return trials.assign(reward=cells.numbers("reward")) if "reward" in cells else trials


def _moves(text: str) -> str:
    # A spreadsheet turns the single move 1 into 1.0, and in German the two moves 1,2 into 1.2.
    codes = re.findall(r"[^\s,.;\[\]]+", "" if text.casefold() in parse.MISSING else text.replace(".0", ""))
    if not set(codes) <= set(_LETTERS):
        raise Unreadable("is an illegal sequence: the moves are 0 (up-left), 1 (down) and 2 (up-right). Correct it.")
    return parse.sequence("".join(_LETTERS[code] for code in codes))


def _running_totals(text: str) -> tuple[float, ...]:
    totals = re.findall(r"[-−]?\d+", text)
    if len(totals) != task.LENGTH + 1:
        raise Unreadable("is not the five running totals of a completed trial. Correct it.")
    return tuple(float(total.replace("−", "-")) for total in totals)
