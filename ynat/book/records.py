"""What a chapter hands to the build and to other chapters, inside its cells' outputs."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from nbformat import NotebookNode

from ynat.book.sections import LABEL

RECORD = "application/vnd.ynat.record+json"


def as_record(**kinds: dict[str, Any]) -> dict[str, Any]:
    """Part of an output's data. Each kind, such as `claims`, is a mapping that later records add to."""
    text = json.dumps(kinds, default=lambda value: value.tolist() if hasattr(value, "tolist") else None)
    return {RECORD: json.loads(text, parse_constant=lambda _: None)}


def records_in(cell: NotebookNode) -> Iterator[dict[str, Any]]:
    return (output.data[RECORD] for output in cell.get("outputs", ()) if RECORD in output.get("data", ()))


def record_of(notebook: NotebookNode) -> dict[str, dict[str, Any]]:
    """All of a chapter's records. `sections` gives the label of the section that reported each claim and finding."""
    merged: dict[str, dict[str, Any]] = defaultdict(dict)
    section = ""
    for cell in notebook.cells:
        section = [section, *LABEL.findall(cell.source)][-1]
        for record in records_in(cell):
            for kind, content in record.items():
                merged[kind] |= content
            merged["sections"] |= dict.fromkeys([*record.get("claims", ()), *record.get("findings", ())], section)
    return merged


def packed(table: pd.DataFrame) -> dict[str, list]:
    """A table at full precision and with one row of headings. An interval becomes two columns."""
    is_numbered = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    flat = table.set_axis(
        [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in table], axis=1
    )
    flat = flat.reset_index(drop=is_numbered, allow_duplicates=True)
    if "CI95" in flat:
        ends = pd.DataFrame([np.broadcast_to(pair, 2) for pair in flat.pop("CI95")], columns=["CI95_low", "CI95_high"])
        flat = flat.join(ends)
    return {"columns": list(map(str, flat)), "rows": flat.astype(object).to_numpy().tolist()}


def unpacked(content: dict[str, list]) -> pd.DataFrame:
    return pd.DataFrame(content["rows"], columns=content["columns"])
