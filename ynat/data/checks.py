"""Rules that hold between rows. Tables here are indexed by file and row."""

from collections.abc import Mapping

import pandas as pd

from ynat.columns import PLACE
from ynat.data.problems import PROBLEMS_SHOWN_A_COLUMN, Note, Problems, place_of, quoted, some_of
from ynat.design import MAX_TRIALS_EACH


def without_copies(trials: pd.DataFrame, problems: Problems) -> pd.DataFrame:
    """A row that is the same as another in every column was saved or sent twice."""
    repeated = trials[trials.filter(PLACE).duplicated(keep=False)]
    copies = repeated[repeated.astype("str").duplicated()]
    if copies.empty:
        return trials
    count = f"{len(copies):,} rows are identical copies of others, and were read once"
    text = f"{place_of(copies.index, '')}: {count} (participants {some_of(copies['participant'].unique())})."
    problems.notes.append(Note(text, f"{count}."))
    return trials[~trials.index.isin(copies.index)]


def check_rows(table: pd.DataFrame, problems: Problems) -> None:
    """`table` is a trial table, or a design, which need have no participants."""
    if not {"block", "trial"} <= set(table):
        return
    who = [name for name in ("participant", "session") if name in table]
    table = table.dropna(subset=[*who, "block", "trial"])
    repeated = table[table.duplicated([*who, "block", "trial"], keep=False)]
    for _, rows in repeated.groupby(who or (lambda row: 0)):
        _report_repeats(rows, problems)
    for column in (name for name in ("grid", "default") if name in table):
        variants = table.dropna(subset=column).drop_duplicates([*who, "block", column])
        mixed = variants[variants.duplicated([*who, "block"])].drop_duplicates([*who, "block"])
        blocks = table.groupby([*who, "block"])
        for place in mixed[[*who, "block"]].head(10 * PROBLEMS_SHOWN_A_COLUMN).itertuples(index=False):
            values = blocks.get_group(tuple(place))[column].dropna()
            fault = f"{_whose(place._asdict())}the {column} changes within block {place.block:.0f}"
            message = f"{fault}. Correct it, or start a new block there."
            problems.add_rows(values.index[values != values.value_counts().idxmax()], column, message)
    sizes = table.groupby("participant").size() if "participant" in table else pd.Series()
    for person, size in sizes[sizes > MAX_TRIALS_EACH].items():
        message = f"{quoted(person)} has {size:,} trials, above the limit of {MAX_TRIALS_EACH:,}. Check the IDs."
        problems.add_rows(table.index[table["participant"] == person][:1], "participant", message)


def _whose(row: Mapping[str, object]) -> str:
    person = f"participant {quoted(row['participant'])}, " if "participant" in row else ""
    return person + (f"session {row['session']}, " if "session" in row else "")


def _report_repeats(rows: pd.DataFrame, problems: Problems) -> None:
    files, whose = rows.index.unique("file"), _whose(rows.iloc[0].to_dict())
    trials, visits = rows.groupby(["block", "trial"]), "If these are two visits, number them in a column session."
    if len(files) > 1:
        message = f"duplicated {whose}also in {', '.join(files[1:])}, with other values. Give each person their own ID."
        problems.add_rows(rows.loc[files[:1]].index, "participant", f"{message} {visits}")
    elif trials.ngroups > 5:
        message = (
            f"{whose}{trials.ngroups:,} trials are duplicated, with other values. Correct the ID or the numbering."
        )
        column = "participant" if "participant" in rows else "trial"
        problems.add_rows(rows.index[rows.duplicated(["block", "trial"])], column, f"{message} {visits}")
    else:
        for (block, trial), copies in trials:
            message = f"{whose}block {block:.0f}, trial {trial:.0f} is duplicated. Remove the copy, or renumber it."
            problems.add_rows(copies.index, "trial", message)
