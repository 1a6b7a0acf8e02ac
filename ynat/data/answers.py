"""Questionnaire answers, which our experiment packs into one cell as JSON. Tables here are indexed by file and row."""

import json

import pandas as pd

from ynat.data.cells import IS_A_CODE, Cells, Unreadable
from ynat.data.numbers import Notation
from ynat.data.sheet import as_text

ANSWERS = "ynat_answers"


def packed_answers(cells: Cells, name: str) -> pd.Series:
    def parse(text: str) -> dict | None:
        try:
            return dict(json.loads(text)) if text else None
        except (ValueError, TypeError):
            raise Unreadable("is not as the experiment wrote it. Use the original file, or empty the cell.") from None

    return cells.parsed(name, parse)


def with_answers(trials: pd.DataFrame) -> pd.DataFrame:
    """Each answer as a column, on all the trials of its visit. Every sending has all the answers up to then."""
    if ANSWERS not in trials:
        return trials
    visit = trials.groupby(list(trials.filter(["participant", "session"])), dropna=False).ngroup()
    has_answers, by_visit = trials[ANSWERS].notna(), dict[int, dict[str, str]]()
    for number, answers in zip(visit[has_answers], trials[ANSWERS][has_answers], strict=True):
        texts = {name: as_text(value).strip() for name, value in answers.items() if value is not None}
        by_visit[number] = by_visit.get(number, {}) | texts
    taken, trials = {name.casefold() for name in trials}, trials.drop(columns=ANSWERS)
    for name, texts in pd.DataFrame.from_dict(by_visit, orient="index").replace("", None).items():
        numbers = pd.Series(Notation().read(texts.fillna("")), texts.index)
        are_numbers = numbers.count() == texts.count() and not any(map(IS_A_CODE.match, texts.dropna()))
        values = numbers if are_numbers else texts.astype("str")
        trials[f"{name}_answer" if name.casefold() in taken else name] = visit.map(values)
    return trials
