"""Rules that hold between rows. Tables here are indexed by file and row."""

import pandas as pd

from ynat.data.problems import PROBLEMS_SHOWN_A_COLUMN, Problems, quoted
from ynat.design import MAX_TRIALS


def check_rows(table: pd.DataFrame, problems: Problems) -> None:
    """`table` is a trial table, or a design, which need have no participants."""
    who = ["participant"] if "participant" in table else []
    if not {"block", "trial"} <= set(table):
        return
    table = table.dropna(subset=[*who, "block", "trial"])
    repeated = table[table.duplicated([*who, "block", "trial"], keep=False)]
    for person, rows in repeated.groupby(who[0]) if who else [(None, repeated)] * bool(len(repeated)):
        _report_repeats("" if person is None else f"participant {quoted(person)}, ", rows, problems)
    for column in (name for name in ("grid", "default") if name in table):
        variants = table.dropna(subset=column).drop_duplicates([*who, "block", column])
        mixed = variants[variants.duplicated([*who, "block"])].drop_duplicates([*who, "block"])
        blocks = table.groupby([*who, "block"])
        for place in mixed[[*who, "block"]].head(10 * PROBLEMS_SHOWN_A_COLUMN).itertuples(index=False):
            values = blocks.get_group(tuple(place))[column].dropna()
            where = f"block {place.block:.0f}" + (f" of participant {quoted(place[0])}" if who else "")
            message = f"the {column} changes within {where}. Correct it, or start a new block there."
            _report(values[values != values.value_counts().idxmax()], column, message, problems)
    sizes = table.groupby(who[0]).size() if who else pd.Series()
    for person, size in sizes[sizes > MAX_TRIALS].items():
        message = f"participant {quoted(person)} has {size:,} trials, above the limit of {MAX_TRIALS:,}. Check the IDs."
        _report(table[table["participant"] == person].head(1), "participant", message, problems)


def _report_repeats(whose: str, rows: pd.DataFrame, problems: Problems) -> None:
    files = rows.index.unique("file")
    trials = rows.groupby(["block", "trial"])
    if len(files) > 1:
        message = (
            f"duplicated {whose}also in {', '.join(files[1:])}. Remove one copy, or give each person their own ID."
        )
        _report(rows.loc[files[:1]], "participant", message, problems)
    elif trials.ngroups > 5:
        message = (
            f"{whose}{trials.ngroups:,} trials are duplicated. Remove the copies, or correct the participant's ID."
        )
        _report(rows[rows.duplicated(["block", "trial"])], "participant" if whose else "trial", message, problems)
    else:
        for (block, trial), copies in trials:
            message = f"{whose}block {block:.0f}, trial {trial:.0f} is duplicated. Remove the copy, or renumber it."
            _report(copies, "trial", message, problems)


def _report(rows: pd.DataFrame | pd.Series, column: str, message: str, problems: Problems) -> None:
    for file, part in rows.groupby(level="file"):
        problems.add(str(file), message, part.index.get_level_values("row"), column)
