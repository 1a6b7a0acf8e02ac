"""The files that `fit`, `simulate` and `design` write, and how each is told from a file of the user's."""

import glob
import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from ynat.data.table import COLUMNS
from ynat.models import MODELS
from ynat.runtime.files import write_table
from ynat.runtime.publish import FIT_LEDGER, Destination, written_in

# Columns of sessions and levels may stand between these.
_HEADERS = {
    "fits.csv": "participant,model,(.*,)?looic,log_evidence,h_mean,",
    "comparison.csv": "model,looic,se,ploo,",
    "trialwise.csv": "participant,model,(.*,)?trial,(.*,)?sequence,p_choice,",
    "population.csv": "model,parameter,term,mean,sd,low,high",
    "shrunken.csv": "participant,model,(.*,)?trials,.*effective_draws",
}


def fit_results(out: Path, inputs: Iterable[Path]) -> Destination:
    def is_ours(path: Path) -> bool:
        if path.name in _HEADERS:
            return bool(re.match(_HEADERS[path.name], _header(path)))
        is_papers = path.stem.removeprefix("draws_") in MODELS  # whose files are older than the ledger
        is_listed = is_papers or path.name in written_in(out, FIT_LEDGER)
        return is_listed and all(mark in path.read_bytes().lower() for mark in (b"arviz", b"participant"))

    return Destination(out, (*_HEADERS, "draws_*.nc"), inputs, is_ours, FIT_LEDGER)


def is_simulation(path: Path) -> bool:
    """Nothing but agents, under the names and with the columns that `simulate` gives them."""
    first, *others = re.split("[,\t]", _header(path))
    if first != "participant" or not any(name.startswith("true_") for name in others):
        return False
    added = others[others.index("sequence") :] if "sequence" in others else others  # the design's own come before
    if not all(name in COLUMNS or name.startswith("true_") for name in added) or "rt_ms" in others:
        return False
    with path.open(encoding="utf-8", errors="replace") as lines:
        return all(re.match(r"(participant|sim\d+)[,\t]", line) for line in lines)


def is_design(path: Path) -> bool:
    header = _header(path)
    is_dealt = re.fullmatch(r"participant.block.trial.goal.bonus(.bonus_value)?.grid.default(.forced)?", header)
    return bool(re.fullmatch(r"block.trial.goal.bonus.grid.default(.bonus_value)?", header) or is_dealt)


def save_table(
    table: pd.DataFrame, out: Path, is_ours: Callable[[Path], bool], inputs: Iterable[Path] = ()
) -> list[Path]:
    """Write one table, as `Destination.publish` does. Its ledger lies beside it, as others may share the folder."""
    destination = Destination(
        out.parent,
        (glob.escape(out.name),),
        inputs,
        lambda path: not path.stat().st_size or is_ours(path),
        f".{out.name}.ynat",
    )
    with tempfile.TemporaryDirectory() as scratch:
        write_table(table, Path(scratch) / out.name)
        return destination.publish({out.name: Path(scratch) / out.name})


def _header(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline(10_000).rstrip("\n")
