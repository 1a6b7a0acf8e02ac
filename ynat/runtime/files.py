"""Writing files so that a failure leaves the old ones whole, and a spreadsheet runs nothing."""

import hashlib
import os
import re
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ynat.errors import YnatError

if TYPE_CHECKING:
    import pandas as pd

_STARTS_FORMULA = r"'*[=+\-@\t\r]"
# A negative number is no formula, and nor is a grid, whose numbers have only spaces between them.
_NUMBERS = re.compile(r"-?\d*\.?\d+(e[-+]?\d+)?|-\d+( -?\d+){24}")


def escape(text: str) -> str:
    """
    >>> escape("=1+1"), escape("-1.62"), unescape(escape("'=a"))
    ("'=1+1", '-1.62', "'=a")
    """
    return f"'{text}" if re.match(_STARTS_FORMULA, text) and not _NUMBERS.fullmatch(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and re.match(_STARTS_FORMULA, text[1:]) else text


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(file: str) -> str:
    """Changes whenever the file's content does. Installed files are too many to read, so they go by their dates.

    The others can't: PyTensor, for one, writes a module of its own afresh each time that it is imported.
    """
    try:
        if not file.startswith((sys.prefix + os.sep, sys.base_prefix + os.sep)):
            return sha256(Path(file))
        status = Path(file).stat()
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` once the block has ended well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_table(table: "pd.DataFrame", path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".xls", ".gz", ".zip"):
        raise YnatError(
            f"Tables are written as plain text, which Excel opens too. End the name in .csv, not {path.suffix}."
        )
    safe = table.rename(columns=lambda name: escape(str(name)))
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype("category").map(lambda cell: escape(str(cell)), na_action="ignore")
    with replacing(path) as partial:
        safe.to_csv(partial, index=False, sep="\t" if path.suffix.lower() == ".tsv" else ",")
