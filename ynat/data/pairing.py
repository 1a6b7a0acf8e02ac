"""Give trials that have no design columns those of a design. Tables here are indexed by file and row."""

import pandas as pd

from ynat import task
from ynat.columns import PLACE
from ynat.data.cells import SOME_SEQUENCE
from ynat.data.problems import Note, Problems, some_of
from ynat.design import DESIGN_COLUMNS
from ynat.errors import YnatError


def with_design(trials: pd.DataFrame, design: pd.DataFrame, problems: Problems) -> pd.DataFrame:
    place = [name for name in PLACE if name in design]
    if "session" in place and "session" not in trials:
        raise YnatError("The design has sessions, and the data has none. Add a column session to the data.")
    design = design.astype({"block": float, "trial": float} | ({"session": "str"} if "session" in design else {}))
    trials = trials.assign(**{name: _renumbered(trials, design, name, problems) for name in ("block", "trial")})
    was_dealt = "participant" in design and "version" in trials and trials["version"].isin(design["participant"]).all()
    keys = trials.assign(participant=trials["version"]) if was_dealt else trials
    planned = keys[place].merge(design, how="left").set_axis(trials.index)
    extent = " and ".join(
        f"{name}s {design[name].min():.0f} to {design[name].max():.0f}" for name in ("block", "trial")
    )
    message = f"the design, with {extent}, has no such {', '.join(place[:-1])} and trial. Check the numbering."
    problems.add_rows(trials.index[planned["goal"].isna() & trials[place].notna().all(axis=1)], "trial", message)
    added = [name for name in planned if name not in place and (name in DESIGN_COLUMNS or name not in trials)]
    for name in trials.columns.intersection(added):
        ours, theirs = trials[name].astype(object), planned[name].astype(object)
        is_stated = ours.notna() & (ours != SOME_SEQUENCE) & theirs.notna()
        is_unplanned = ours.notna() & theirs.isna() & planned["goal"].notna()
        differs = (is_stated & (ours != theirs)) | is_unplanned
        problems.add_rows(trials.index[differs], name, "differs from the design. Correct one, or leave --design out.")
    return trials.assign(**{name: planned[name] for name in added})


def _renumbered(trials: pd.DataFrame, design: pd.DataFrame, name: str, problems: Problems) -> pd.Series:
    """The data's numbers as the design counts, if one starts at 0 and the other at 1. One shift holds for all."""
    numbers, first, last = trials[name], int(design[name].min()), int(design[name].max())
    if {numbers.min(), first} != {0, 1}:
        return numbers
    shift = int(first - numbers.min())
    # Outcomes are checked against the design later, and so is a design column that the data has itself.
    played = trials[trials["sequence"].isin(task.SEQUENCES) & ~trials["sequence"].isin(design["default"])]
    is_verifiable = played.filter(["points", "reward", "goal", "grid"]).notna().any(axis=None)
    if numbers.max() + shift > last or (numbers.max() + shift < last and not is_verifiable):
        evidence = (
            f"the {name}s run from {numbers.min():.0f} to {numbers.max():.0f} and the design's from {first} to {last}, "
            f"so it is ambiguous which is which."
        )
        remedy = "Remove any practice, and number everyone's as the design does."
        problems.doubt("numbering", trials.index[numbers == numbers.min()], name, evidence, remedy)
    if shift < 0 and numbers.max() + shift < last:  # as they stand, the numbers are all in the design
        return numbers
    text = (
        f"The data counts {name}s from {first - shift} and the design from {first}, so they were shifted by {shift:+}."
    )
    starts = numbers.groupby(trials["participant"]).min()
    late = starts.index[starts > numbers.min()]
    whose = f" That includes {some_of(late)}, taken to lack the first {name}." if len(late) else ""
    problems.notes.append(Note(text + whose, text))
    return numbers + shift
