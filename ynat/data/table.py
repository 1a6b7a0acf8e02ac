"""Our own format: the trial table, and its design columns on their own as a design file."""

from collections.abc import Callable, Iterable, Mapping

import pandas as pd

from ynat import task
from ynat.columns import PLACE
from ynat.data import cells as parse
from ynat.data.answers import ANSWERS, packed_answers
from ynat.data.cells import Cells
from ynat.data.sessions import session_label
from ynat.data.sheet import key
from ynat.models import MODELS

OPTIONAL_COLUMNS = ("session", "bonus_value", "forced", "points", "reward", "rt_ms", "simulated")
COLUMNS = (*PLACE, "goal", "bonus", "grid", "default", "sequence", *OPTIONAL_COLUMNS[1:])
MOVE_TIMES = tuple(f"move{number}_ms" for number in range(1, task.LENGTH + 1))  # since the moves could begin
# Version 1 of the format marks simulated agents only by columns of their true parameters.
_PAPERS_TRUTHS = {f"true_{name}" for model in MODELS.values() for name in model.priors}

_READERS: dict[str, Callable[[Cells, str], pd.Series]] = {
    "participant": Cells.participants,
    "session": lambda cells, name: cells.parsed(name, session_label).astype("str"),
    "block": lambda cells, name: cells.numbers(name, whole=True, required=True),
    "trial": lambda cells, name: cells.numbers(name, whole=True, required=True),
    "goal": lambda cells, name: cells.numbers(name, whole=True, required=True),
    "bonus": lambda cells, name: cells.parsed(name, parse.bonus).astype(float),
    "grid": lambda cells, name: cells.parsed(name, parse.grid, categories=True),
    "default": lambda cells, name: cells.parsed(name, parse.default),
    "sequence": lambda cells, name: cells.parsed(name, parse.sequence),
    "bonus_value": lambda cells, name: cells.numbers(name, least=0).fillna(task.BONUS_VALUE),
    "forced": lambda cells, name: cells.parsed(name, parse.forced).astype("str"),
    "points": Cells.numbers,
    "reward": Cells.numbers,
    "rt_ms": lambda cells, name: cells.numbers(name, least=0),
    "simulated": lambda cells, name: cells.parsed(name, parse.simulated).astype(float),
}


def require(cells: Cells, names: Iterable[str], remedy: str) -> bool:
    if missing := [name for name in names if key(name) not in cells]:
        found = ", ".join(heading[:40] for heading in list(cells.sheet.headings.values())[:50])
        message = (
            f"missing {'column' if len(missing) == 1 else 'columns'} {', '.join(missing)}. Found: {found}. {remedy}"
        )
        cells.problems.add(cells.sheet.name, message, [cells.sheet.header_row])
    return not missing


def read_table(cells: Cells, columns: Mapping[str, str]) -> pd.DataFrame:
    """Whichever of our columns the sheet has, then its others. `columns` maps ours to its names."""
    theirs = {name: key(columns.get(name, name)) for name in COLUMNS}
    taken = {key(name) for name in columns.values()}
    present = {name: own for name, own in theirs.items() if own in cells and (name in columns or own not in taken)}
    table = {name: _READERS[name](cells, own) for name, own in present.items()}
    for own, heading in cells.sheet.headings.items():
        if own == key(ANSWERS):
            table[ANSWERS] = packed_answers(cells, own)
        elif own not in present.values():
            table[f"{heading}_original" if own in map(key, COLUMNS) else heading] = cells.own(own)
    if "sequence" in table:
        rows = table["sequence"].index.intersection(cells.sheet.short_rows)
        cut = rows[table["sequence"][rows].str.len() < task.LENGTH]
        message = "the row is cut short, so it can't be told from a time-out. Give it as many cells as the header."
        cells.report(present["sequence"], cut, message)
        if "forced" in table:
            shows_which = (table["forced"] == parse.SOME_SEQUENCE) & table["sequence"].isin(task.SEQUENCES)
            table["forced"] = table["forced"].mask(shows_which, table["sequence"])
    trials = pd.DataFrame(table, index=cells.sheet.cells.index)
    truths = [name for name in trials if name.lower().startswith("true_")]
    if truths and "participant" in trials and "simulated" not in trials:
        papers = trials[[name for name in truths if name.lower() in _PAPERS_TRUTHS]]
        trials["simulated"] = papers.notna().any(axis=1) | trials["participant"].astype("str").str.fullmatch(r"sim\d+")
    return trials
