"""Join a file with one row a participant, or a participant and session, as Excel, Qualtrics or BIDS save it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import pandas as pd

from ynat.data.cells import Cells
from ynat.data.problems import Note, Problems, quoted, some_of
from ynat.data.sessions import session_label
from ynat.data.sheet import as_text, key
from ynat.data.table import COLUMNS

ID_HEADINGS = ("participant", "participantid", "subject", "subjectid", "id", "pid", "code", "prolificpid", "vp")
SESSION_HEADINGS = ("session", "sessionid", "visit")
MOST_STRANGERS_NAMED = 100
# Qualtrics adds these to every export. Some would identify a person, and none is a covariate.
QUALTRICS = (
    *("startdate", "enddate", "status", "ipaddress", "progress", "durationinseconds", "finished", "recordeddate"),
    *("responseid", "recipientlastname", "recipientfirstname", "recipientemail", "externalreference"),
    *("locationlatitude", "locationlongitude", "distributionchannel", "userlanguage"),
)


def with_covariates(trials: pd.DataFrame, sheets: list[Cells], own_heading: str, problems: Problems) -> pd.DataFrame:
    """`trials` with the columns of each sheet that names its participants. `own_heading` is the user's for IDs."""
    people = trials["participant"].dropna().unique().tolist()
    found = [(cells, _named_people(cells, people, own_heading)) for cells in map(_responses, sheets)]
    for cells, person in found:
        if person is not None:
            trials = _joined(trials, cells, person, problems)
        elif any(other is not None for _, other in found):
            problems.notes.append(Note(f"Skipped, because it names no participant: {cells.sheet.name}"))
        else:
            message = (
                f"no column holds the participants' IDs, such as {some_of(people[:3])}. Head that column "
                f"'participant', and write the IDs as the trials do. Found: {some_of(cells.sheet.headings.values())}."
            )
            problems.add(cells.sheet.name, message)
    return trials


def matches(texts: Iterable[str], people: Collection[str]) -> dict[str, str]:
    """The participant whom each text names: exactly, or else in the only way that another spelling allows.

    >>> matches(["1", "P2", "7"], ["sub-01", "p02", "07", "007"])
    {'1': 'sub-01', 'P2': 'p02'}
    """
    alike = Counter(map(_plain, people))
    by_plain = {_plain(person): person for person in people if alike[_plain(person)] == 1}
    return {
        text: text if text in people else by_plain[_plain(text)]
        for text in texts
        if text in people or _plain(text) in by_plain
    }


def _plain(name: str) -> str:
    """Without what a spreadsheet or BIDS adds or drops: letter case, "sub-" and leading zeros."""
    return re.sub(r"(?<!\d)0+(?=\d)|(?<=\d)\.0$", "", name.casefold().removeprefix("sub-"))


def _responses(cells: Cells) -> Cells:
    """Of a Qualtrics export, the real responses: neither its further rows of headings nor the author's previews."""
    if "responseid" not in cells or not (is_real := cells.parsed("responseid", str).str.startswith("R_")).any():
        return cells
    if "distributionchannel" in cells:
        is_real &= ~cells.parsed("distributionchannel", str.casefold).isin(["preview", "test"])
    return cells.rows(is_real)


def _named_people(cells: Cells, people: list[str], own_heading: str) -> pd.Series | None:
    """Whom each row is about, under the name of the column that says so, if there is one.

    A heading such as ID may be a form's row number, so rivals must agree.
    """
    whom = {
        name: cells.parsed(name, str).map(matches(cells.texts(name), set(people))).rename(name)
        for name in cells.sheet.headings
    }
    if certain := [name for name in (key(own_heading), *ID_HEADINGS[:2]) if name in whom and whom[name].count()]:
        return whom[certain[0]]

    def is_candidate(name: str) -> bool:
        # Bare numbers under another heading could as well be ages. Qualtrics names its questions Q1.
        is_telling = "responseid" in cells or not all(text.isdecimal() for text in cells.texts(name) if text)
        return whom[name].count() > 0 if name in ID_HEADINGS else is_telling and 2 * whom[name].nunique() > len(people)

    candidates = list(filter(is_candidate, whom))
    candidates = [name for name in candidates if set(whom[name].dropna()) <= set(cells.texts(name))] or candidates
    if len(candidates) > 1 and pd.DataFrame({name: whom[name] for name in candidates}).nunique(axis=1).max() > 1:
        rivals = some_of(cells.sheet.headings[name] for name in candidates)
        cells.problems.add(cells.sheet.name, f"{rivals} could each hold the IDs. Head the right one 'participant'.")
    return max((whom[name] for name in candidates), key=pd.Series.count, default=None)


def _joined(trials: pd.DataFrame, cells: Cells, person: pd.Series, problems: Problems) -> pd.DataFrame:
    name, id_column = cells.sheet.name, str(person.name)
    written = cells.parsed(id_column, str)
    keys = pd.DataFrame({"participant": person.astype("str")})
    session_column = _session_column(cells, trials)
    if session_column:
        keys["session"] = cells.parsed(session_column, session_label).astype("str")

    is_kept = person.notna()
    if "responseid" in cells and "finished" in cells:  # someone who began twice counts by the time that they finished
        is_finished = cells.parsed("finished", str.casefold).isin(["true", "1"])
        is_kept &= is_finished | ~is_finished.groupby([keys[each] for each in keys], dropna=False).transform("any")
    unused = (id_column, session_column, *(QUALTRICS if "responseid" in cells else ()))
    kept = cells.rows(is_kept)
    values = {_heading(heading): kept.own(each) for each, heading in cells.sheet.headings.items() if each not in unused}
    table = keys[is_kept].join(pd.DataFrame(values)).drop_duplicates()
    for participant, rows in table[table.duplicated(list(keys), keep=False)].groupby("participant"):
        cells.report(id_column, rows.index, f"{quoted(participant)} has several rows, with other values. Keep one.")

    joined = (
        trials[list(keys)].astype("str").merge(table.drop_duplicates(list(keys)), how="left", indicator=" has a row")
    )
    lacking = trials["participant"][(joined[" has a row"] == "left_only").to_numpy()].dropna().unique()
    problems.notes += _one_sided(name, lacking, written[person.isna() & (written != "")].unique(), bool(session_column))
    spelling = {str(heading).casefold(): heading for heading in trials}
    trials = trials.copy()
    for heading in values:
        new = joined[heading].set_axis(trials.index)
        if (own := spelling.get(heading.casefold())) is not None:
            texts = [column.map(as_text, "ignore").astype("str").str.casefold() for column in (trials[own], new)]
            if (differs := trials[own].notna() & new.notna() & (texts[0] != texts[1])).any():
                whose = some_of(trials["participant"][differs])
                problems.add(name, f"it differs from the trials' own column for {whose}. Correct one.", (), heading)
            new = trials[own].combine_first(new) if trials[own].isna().any() else trials[own]
        trials[own or heading] = new
    return trials


def _session_column(cells: Cells, trials: pd.DataFrame) -> str:
    """Prolific also has a SESSION_ID, so a column counts only if it names some session of the trials."""
    played = set(trials["session"].dropna().unique()) if "session" in trials else set()
    present = (name for name in SESSION_HEADINGS if name in cells)
    return next((name for name in present if played & set(map(session_label, cells.texts(name)))), "")


def _heading(heading: str) -> str:
    return f"{heading}_covariate" if key(heading) in map(key, COLUMNS) else heading


def _one_sided(file: str, lacking: Collection[str], strangers: Collection[str], by_session: bool) -> list[Note]:
    notes = []
    if len(lacking):
        what = " of some session" if by_session else ""
        text = f"{file}: no row{what} for {some_of(lacking, len(lacking))}, whose covariates are left empty."
        notes.append(Note(text, f"The covariates have no row{what} for {len(lacking)} of the participants."))
    if len(strangers):
        text = f"{file}: no trials for {some_of(strangers, MOST_STRANGERS_NAMED)}, who have a row."
        notes.append(Note(text, f"The covariates have rows without trials, for {len(strangers)} of their IDs."))
    return notes
