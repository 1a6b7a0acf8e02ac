"""One file as a table of text, however it was saved."""

import csv
import io
import re
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count, islice
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from ynat.errors import YnatError
from ynat.files import unescape
from ynat.simulation import MAX_TRIALS

MAX_BYTES, MAX_COLUMNS = 1_000_000_000, 1000
HEADER_WITHIN = 50
CHUNK = 500  # rows held at once. With more, the garbage collector slows the reading down.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what Excel saves. Nearly anything is valid cp1252, so it comes last.
TABLE_HEADINGS = 3  # a worksheet with this many of our headings holds trials
SEPARATORS = ",;\t|"
_END = "\ue000"  # a last line of our own, which only an unclosed quote can swallow


@dataclass(frozen=True)
class Sheet:
    """`cells` has a column for each `key(heading)`, and is indexed by the row a spreadsheet shows."""

    name: str
    cells: pd.DataFrame
    headings: dict[str, str]
    header_row: int
    short_rows: list[int]


@lru_cache(maxsize=4096)
def key(heading: object) -> str:
    """
    >>> key(" RT (ms) "), key("Participant_ID")
    ('rtms', 'participantid')
    """
    return re.sub(r"[\W_]", "", str(heading).casefold()) or str(heading).strip()


class File(Protocol):
    """A file on disk or in an archive."""

    def read_bytes(self) -> bytes: ...


def read_sheet(name: str, file: File, known: Collection[str], wanted: Callable[[list[str]], Collection[str]]) -> Sheet:
    """The header is the early row with the most `known` keys. `wanted` picks the columns to keep."""
    if isinstance(file, Path) and file.stat().st_size > MAX_BYTES:
        raise YnatError(f"is larger than the limit of {MAX_BYTES // 10**9} GB a file. Split it up.")
    content = file.read_bytes()
    is_workbook = content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    rows = _workbook_rows(content, known) if is_workbook else _text_rows(content, known)
    top = list(islice(rows, HEADER_WITHIN))
    if not any(cell.strip() for row in top for cell in row):
        raise YnatError("is empty. It needs a header and one row a trial.")
    at = _header(top, known)[1]
    header = [unescape(cell.strip()) for cell in top[at]]
    if len(header) > MAX_COLUMNS:
        raise YnatError(f"has more than the limit of {MAX_COLUMNS:,} columns. Keep one row a trial.")
    keys = [key(cell) or f"column{place}" for place, cell in enumerate(header, 1)]
    keep = wanted(keys)
    for twice in (each for each in keep if keys.count(each) > 1):
        raise YnatError(f"has two columns named {header[keys.index(twice)]!r} in row {at + 1}. Rename one.")
    places = {name: place for place, name in enumerate(keys) if name in keep}
    cells, short_rows = _columns(chain(top[at + 1 :], rows), at + 2, len(header), places)
    headings = {name: header[place] or name for name, place in places.items()}
    header_again = cells
    for column, place in places.items():  # the first column rules out nearly every row
        texts = header_again[column].cat.remove_unused_categories()
        header_again = header_again[texts.map(key) == key(header[place])]
    cells = cells[(cells != "").any(axis=1)].drop(index=header_again.index, errors="ignore")
    unnamed = [name for name, place in places.items() if not header[place] and (cells[name] == "").all()]
    headings = {name: heading for name, heading in headings.items() if name not in unnamed}
    return Sheet(name, cells.drop(columns=unnamed), headings, at + 1, short_rows)


def _header(rows: list[list[str]], known: Collection[str]) -> tuple[tuple[int, int], int]:
    scores = [(sum(key(cell) in known for cell in row[:MAX_COLUMNS]), sum(map(bool, row))) for row in rows]
    return max(scores, default=(0, 0)), scores.index(max(scores)) if scores else 0


def _text_rows(content: bytes, known: Collection[str]) -> Iterator[list[str]]:
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_TRIALS + HEADER_WITHIN:
        raise YnatError(f"has more than the limit of {MAX_TRIALS:,} rows. Analyse it in parts.")
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0)
    match = min(matches, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if match is None:
        raise YnatError("is neither text nor a workbook. Save it as CSV (UTF-8) or xlsx.")

    def parse(separator: str) -> Iterator[list[str]]:
        lines = io.TextIOWrapper(io.BytesIO(content), match.encoding, newline="")
        first = next(lines, "").lstrip("\ufeff")
        return csv.reader(chain([first], lines, [_END]), delimiter=separator, skipinitialspace=True)

    def plausibility(separator: str) -> tuple[int, int]:
        try:
            return _header(list(islice(parse(separator), HEADER_WITHIN)), known)[0]
        except csv.Error:
            return 0, 0

    number = 0
    try:
        for number, row in enumerate(parse(max(SEPARATORS, key=plausibility)), 1):  # noqa: B007
            if row == [_END]:
                return
            yield row
    except csv.Error:
        number += 1
    raise YnatError(f'has a quotation mark (") in row {number} that is never closed. Remove or close it.')


def _workbook_rows(content: bytes, known: Collection[str]) -> Iterator[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if sum(part.file_size for part in parts) > MAX_BYTES:
                raise YnatError(f"unpacks to more than the limit of {MAX_BYTES // 10**9} GB. Save it as CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise YnatError("is not a readable workbook. Save it again as xlsx or CSV.") from error
    scores = {
        name: _header([list(map(as_text, row)) for row in rows[:HEADER_WITHIN]], known)[0]
        for name, rows in sheets.items()
    }
    best = max(scores, key=scores.__getitem__)
    if len(alike := [name for name in scores if scores[name][0] >= TABLE_HEADINGS]) > 1:
        raise YnatError(f"has trials on several sheets ({', '.join(alike)}). Put them on one, or in one file each.")
    return (list(map(as_text, row)) for row in sheets[best])


def as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # With an exponent, 2.156 can't be mistaken for 2156 written with a thousands mark.
    return str(int(cell)) if cell.is_integer() else re.sub(r"^(-?\d{1,3}\.\d{3})$", r"\1e0", repr(cell))


def _columns(
    rows: Iterator[list[str]], first: int, width: int, places: dict[str, int]
) -> tuple[pd.DataFrame, list[int]]:
    """Columns of categories, so that a grid which fills a thousand rows is held and parsed once."""
    codes = {name: array("i") for name in places}
    texts = {name: defaultdict(count(1).__next__, {"": 0}) for name in places}  # numbers each new text
    short_rows, number = [], first
    while chunk := list(islice(rows, CHUNK)):
        for offset, row in enumerate(chunk):
            if len(row) < width:
                short_rows.append(number + offset)
                row.extend([""] * (width - len(row)))
            elif len(row) > width and any(cell.strip() for cell in row[width:]):
                raise YnatError(
                    f"has more cells in row {number + offset} than its header has. Put quotation marks "
                    "round a value that contains the separator, such as a decimal comma."
                )
        for name, place in places.items():
            seen = texts[name]
            codes[name].extend([seen[row[place]] for row in chunk])
        number += len(chunk)
    columns = {}
    for name in places:
        merged, cleaned = pd.factorize(np.array([unescape(text.strip()) for text in texts[name]], dtype=object))
        columns[name] = pd.Categorical.from_codes(merged[np.asarray(codes[name])], pd.Index(cleaned, dtype=object))
    return pd.DataFrame(columns, index=range(first, number)), short_rows
