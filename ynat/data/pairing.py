"""Give a table that has no design columns those of a design."""

import pandas as pd

from ynat.data.cells import Cells
from ynat.data.plausibility import TOO_MANY, disagreement

LEAST_TO_JUDGE = 20


def with_design(cells: Cells, trials: pd.DataFrame, design: pd.DataFrame) -> pd.DataFrame:
    def report(rows: pd.Index, column: str, message: str) -> None:
        if len(rows):
            cells.problems.add(cells.sheet.name, message, rows, column)

    place = [name for name in ("participant", "block", "trial") if name in design]
    for name in ("block", "trial"):  # someone whose numbers start at 0 is matched to a design that starts at 1
        from_zero = trials.groupby("participant")[name].transform("min") == 0
        trials = trials.assign(**{name: trials[name] + (from_zero & (design[name].min() == 1))})
    planned = trials[place].merge(design.astype({"block": float, "trial": float}), how="left").set_axis(trials.index)
    extent = " and ".join(f"{name}s {design[name].min()} to {design[name].max()}" for name in ("block", "trial"))
    message = f"the design, with {extent}, has no such {', '.join(place[:-1])} and trial. Check the numbering."
    report(trials.index[planned["goal"].isna() & trials[place].notna().all(axis=1)], "trial", message)
    added = planned.columns.difference(place)
    for name in added.intersection(trials.columns):
        ours, theirs = trials[name].astype(object), planned[name].astype(object)
        differs = ours.notna() & theirs.notna() & (ours != theirs)
        report(trials.index[differs], name, "differs from the design. Correct one, or leave --design out.")
    return trials.assign(**{name: planned[name] for name in added})


def check_pairing(cells: Cells, trials: pd.DataFrame) -> pd.DataFrame:
    """Recorded points and rewards show whether the table was paired with the design that was played."""
    for column, off in disagreement(trials).items():
        if len(off) >= LEAST_TO_JUDGE and off.mean() > TOO_MANY:
            message = (
                f"{off.mean():.0%} of the values are far from what the design gives. Check --design and the "
                "numbering of the blocks. If the column means something else, rename it."
            )
            cells.problems.add(cells.sheet.name, message, off.index[off], str(column))
    return trials
