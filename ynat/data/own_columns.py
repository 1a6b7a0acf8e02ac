"""The columns that a researcher adds to the trial table: groups, scores and remarks."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ynat.data.numbers import Notation
from ynat.data.problems import Note, Problems, some_of
from ynat.data.sheet import as_text, key
from ynat.data.table import COLUMNS
from ynat.errors import YnatError, unknown

MAX_NUMBERED_GROUPS = 5  # a numeric column with more different values is a score
MISSING_CODES = (99, 999, 9999)  # with either sign


def harmonised(trials: pd.DataFrame, problems: Problems) -> pd.DataFrame:
    """One spelling for each label, and one type for each column, across all files."""
    for name in trials.columns.difference(COLUMNS):
        kind = pd.api.types.infer_dtype(trials[name])
        if kind not in ("string", "mixed", "mixed-integer"):
            continue
        labels = trials[name] if kind == "string" else trials[name].map(as_text, "ignore")
        spellings = labels.value_counts().index.to_series()  # the commonest first
        usual = spellings.groupby(spellings.str.casefold().to_numpy()).transform("first")
        if len(changed := spellings[usual != spellings]) and "case" not in problems.accepted:
            labels = labels.map(usual)
            text = f"Column {name}: {some_of(changed)} read as {some_of(usual[changed])}."
            problems.notes.append(Note(f"{text} If letter case matters there, add --accept case."))
        if words := _words_among_scores(spellings):
            problems.notes.append(Note(f"Column {name} is text, because it holds {some_of(words)} among numbers."))
        trials[name] = labels.astype("str")
    return trials


def predictor_named(trials: pd.DataFrame, column: str) -> str:
    """The heading of a column of groups, scores or conditions, however its name was typed."""
    own = [name for name in trials if name not in COLUMNS or name in ("session", "bonus")]
    if not (named := [column] if column in own else [name for name in own if key(name) == key(column)]):
        raise unknown("group column", column, own)
    check_predictor(trials.drop_duplicates(["participant", named[0]])[named[0]])
    return named[0]


def is_score(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and values.nunique() > MAX_NUMBERED_GROUPS


def check_predictor(values: pd.Series) -> None:
    """Refuse what would be analysed as something that it is not."""
    if pd.api.types.is_any_real_numeric_dtype(values):
        is_code = values.abs().isin(MISSING_CODES)
        if is_code.any() and values[is_code].abs().min() > 3 * values[~is_code].abs().max():
            code = f"{values[is_code].iloc[0]:g}"
            raise YnatError(
                f"Column {values.name} holds {code}, far from its other values. Leave a missing value empty."
            )
        return
    labels = values.dropna().map(as_text)
    if words := _words_among_scores(labels.unique()):
        raise YnatError(
            f"Column {values.name} holds {some_of(words)} among numbers, so it is neither a score nor a set of groups. "
            "Correct that, or leave the cell empty if the value is missing."
        )
    if labels.is_unique and len(labels) > MAX_NUMBERED_GROUPS:
        raise YnatError(f"Column {values.name} gives everyone a label of their own. For a score, write bare numbers.")


def _words_among_scores(labels: Iterable[str]) -> list[str]:
    """The labels that are not numbers, if the others look like scores and not like numbered groups."""
    texts = np.array(list(labels), object)
    values = Notation().read(texts)
    numbers, words = values[~np.isnan(values)], texts[np.isnan(values)].tolist()
    are_scores = len(numbers) > MAX_NUMBERED_GROUPS or (numbers % 1 != 0).any()
    return words if are_scores and len(numbers) >= len(words) else []
