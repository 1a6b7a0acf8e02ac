"""Visits: what they are called, and in which order they were played. Tables here are indexed by file and row."""

import re

import numpy as np
import pandas as pd

from ynat.data.cells import MISSING
from ynat.data.problems import Note, Problems, quoted, some_of
from ynat.data.sheet import key

_WORDS_IN_ORDER = (
    ("pre", "pretest", "baseline", "before", "test", "first"),
    ("mid",),
    ("post", "posttest", "after", "retest", "second"),
    ("followup", "third"),
)
# Not every number is a count: 20mg may come before 0mg.
_COUNTED = (
    r"(t|v|s|ses|session|visit|time|wave|day|week|month|year)?(?P<count>\d{1,3})",
    r"(?P<count>20\d\d(0\d|1[0-2])[0-3]\d)",
)
_PLACE_OF_WORD = {word: place for place, words in enumerate(_WORDS_IN_ORDER) for word in words}


def session_label(text: str) -> str | None:
    """
    >>> session_label("ses-01"), session_label("2.0"), session_label("Pre")
    ('1', '2', 'pre')
    """
    label = text.casefold().removeprefix("ses-")
    number = re.fullmatch(r"0*(\d{1,15})([.,]0*)?", label)
    return number[1] if number else None if label in MISSING else label


def named_by_path(name: str) -> dict[str, str | None]:
    """What a file's folders or name say in the manner of BIDS.

    >>> named_by_path("sub-01/ses-02/beh/ynat.csv")
    {'participant': 'sub-01', 'session': '2'}
    """
    found = {kind.lower(): label for kind, label in re.findall(r"(?:^|[/_])(sub|ses)-([^\W_]+)(?=[/_.])", name, re.I)}
    named: dict[str, str | None] = {"participant": f"sub-{found['sub']}"} if "sub" in found else {}
    return named | ({"session": session_label(found["ses"])} if "ses" in found else {})


def with_path(trials: pd.DataFrame, name: str, problems: Problems) -> pd.DataFrame:
    """One file's trials, with the participant and the session that its path gives, where it has none itself."""
    named = named_by_path(name)
    if "session" in named and "session" in trials:
        stated = trials["session"].fillna(named["session"]).astype("str")
        clash = stated.str.isdecimal() & str(named["session"]).isdecimal() & (stated != named["session"])
        if clash.any():
            message = f"it says {stated[clash].iloc[0]}, but the path says session {named['session']}. Correct one."
            problems.add(name, message, trials.index[clash], "session")
        trials = trials.assign(session=stated)
    return trials.assign(**{column: value for column, value in named.items() if column not in trials})


def without_gaps(trials: pd.DataFrame, problems: Problems) -> pd.DataFrame:
    """Trials with no session are taken to be of the first, unless that person has a first session already."""
    if "session" not in trials or not (is_blank := trials["session"].isna()).any() or is_blank.all():
        return trials
    labels = in_order(trials["session"].dropna().unique().tolist())
    are_numbers = all(map(str.isdecimal, labels))
    first = "1" if are_numbers and "0" not in labels else labels[0]
    rules_it_out = trials["session"] == first if are_numbers else ~is_blank
    message = "it is empty here, but not on this person's other trials. Give every trial its session."
    problems.add_rows(
        trials.index[is_blank & rules_it_out.groupby(_people(trials)).transform("any")], "session", message
    )
    whose = some_of(trials.loc[is_blank, "participant"].dropna()) if "participant" in trials else "the design"
    problems.notes.append(
        Note(f"No session is given for trials of {whose}. They were taken as session {quoted(first)}.")
    )
    return trials.assign(session=trials["session"].fillna(first))


def session_order(trials: pd.DataFrame, problems: Problems) -> np.ndarray:
    """For each row, a number that sorts each person's sessions into the order of play."""
    if "session" not in trials:
        return np.zeros(len(trials))
    labels = trials["session"].unique().tolist()
    places = _places(labels)
    by_name = trials["session"].map(dict(zip(labels, places, strict=True))).to_numpy(float) if places else None
    if by_name is not None and all(map(str.isdecimal, labels)):
        return by_name
    moment = trials["block"].to_numpy() * (np.ptp(trials["trial"]) + 1) + trials["trial"].to_numpy()
    person = _people(trials)
    visits = pd.Series(moment).groupby([person, trials["session"].to_numpy()])
    spans = visits.agg(["min", "max"]).sort_values("min")
    overlapping = spans.index[spans["min"] <= spans["max"].groupby(level=0).shift()].get_level_values(0)
    if len(overlapping) and by_name is None:
        is_theirs = person == overlapping[0]
        message = (
            f"nothing shows in which order the sessions {some_of(trials['session'][is_theirs])} were played. "
            "Number them 1, 2 and so on, and keep these names in a column of your own, such as condition."
        )
        problems.add_rows(trials.index[is_theirs][:1], "session", message)
    # Blocks that run on show the order better than any name.
    return np.where(np.isin(person, overlapping), 0 if by_name is None else by_name, visits.transform("min"))


def in_order(labels: list[str]) -> list[str]:
    """
    >>> in_order(["post", "pre"]), in_order(["patient", "control"])
    (['pre', 'post'], ['control', 'patient'])
    """
    return [label for _, label in sorted(zip(_places(labels) or labels, labels, strict=True))]


def typed(labels: pd.Series) -> pd.Series:
    return labels.astype(int) if labels.astype("str").str.isdecimal().all() else labels.astype("str")


def _places(labels: list[str]) -> list[int] | None:
    """The order that the labels give by themselves: 1 and 2, T1 and T2, ISO dates, or pre and post."""
    words = [key(label) for label in labels]
    if set(words) <= _PLACE_OF_WORD.keys() and len({_PLACE_OF_WORD[word] for word in words}) == len(labels):
        return [_PLACE_OF_WORD[word] for word in words]
    for pattern in _COUNTED:
        if all(found := [re.fullmatch(pattern, word) for word in words]):
            places = [int(each["count"]) for each in found if each]
            return places if len(set(places)) == len(labels) else None
    return None


def _people(trials: pd.DataFrame) -> np.ndarray:
    return pd.factorize(trials["participant"])[0] if "participant" in trials else np.zeros(len(trials), int)
