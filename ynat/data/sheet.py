"""A file as tables of text, however it was saved."""

import csv
import gzip
import io
import re
import zipfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, count, islice
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from ynat.errors import YnatError
from ynat.runtime.files import unescape
from ynat.simulation import MAX_TRIALS

MAX_BYTES, MAX_COLUMNS = 1_000_000_000, 1000
HEADER_WITHIN = 50
CHUNK = 500  # rows held at once. With more, the garbage collector slows the reading down.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what Excel saves. Nearly anything is valid cp1252, so it comes last.
SEPARATORS = ",;\t|"
_END = "\ue000"  # a last line of our own, which only an unclosed quote can swallow


@dataclass(frozen=True)
class Sheet:
    """`cells` has a column for each `key(heading)`, and is indexed by the row a spreadsheet shows."""

    name: str
    cells: pd.DataFrame
    headings: dict[str, str]
    header_row: int = 0
    short_rows: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Rows:
    """A text file or a worksheet, of which only the top has been read."""

    name: str
    top: list[list[str]]
    rest: Iterator[list[str]]
    header_at: int
    separator: str  # empty in a workbook
    known: Collection[str]

    @classmethod
    def of(cls, name: str, rows: Iterator[list[str]], known: Collection[str], separator: str = "") -> "Rows":
        """The header is the early row with the most `known` keys."""
        top = list(islice(rows, HEADER_WITHIN)) or [[]]
        return cls(name, top, rows, _header(top, known)[1], separator, known)

    @property
    def header(self) -> list[str]:
        return [unescape(cell.strip()) for cell in self.top[self.header_at]]

    @property
    def keys(self) -> list[str]:
        return keys_of(self.header, self.known)

    @property
    def is_empty(self) -> bool:
        return not any(cell.strip() for row in self.top for cell in row)


@lru_cache(maxsize=4096)
def key(heading: object) -> str:
    """
    >>> key(" RT (ms) "), key("Participant_ID")
    ('rtms', 'participantid')
    """
    return re.sub(r"[\W_]", "", str(heading).casefold()) or str(heading).strip()


def keys_of(header: list[str], known: Collection[str]) -> list[str]:
    """Punctuation counts only where it tells two of the user's own columns apart, as in BIS+ and BIS-."""
    keys = [key(cell) or f"column{place}" for place, cell in enumerate(header, 1)]
    shared = {each for each, count in Counter(keys).items() if count > 1 and each not in known}
    return [cell.casefold() if each in shared else each for each, cell in zip(keys, header, strict=True)]


class File(Protocol):
    """A file on disk or in an archive."""

    def read_bytes(self) -> bytes: ...


def tables_in(name: str, file: File, known: Collection[str]) -> list[Rows]:
    """A text file's one table, or each sheet of a workbook that is not empty."""
    too_large = YnatError(f"is larger than the limit of {MAX_BYTES // 10**9} GB a file. Split it up.")
    if isinstance(file, Path) and file.stat().st_size > MAX_BYTES:
        raise too_large
    content = file.read_bytes()
    if (
        name.lower().endswith(".gz")
        and len(content := gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)) > MAX_BYTES
    ):
        raise too_large
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheets = _worksheets(content)
        names = [f"{name}, sheet {title}" for title in sheets] if len(sheets) > 1 else [name]
        tables = [Rows.of(each, rows, known) for each, rows in zip(names, sheets.values(), strict=False)]
    else:
        tables = [_text_table(name, content, known)]
    if not (tables := [rows for rows in tables if not rows.is_empty]):
        raise YnatError("is empty. It needs a header, and rows below it.")
    return tables


def read_sheet(rows: Rows, keep: Collection[str]) -> Sheet:
    """The columns whose keys are in `keep`."""
    header, keys, at = rows.header, rows.keys, rows.header_at
    if len(header) > MAX_COLUMNS:
        raise YnatError(f"has more than the limit of {MAX_COLUMNS:,} columns. Keep one row a trial.")
    if twice := [each for each in keep if keys.count(each) > 1]:
        raise YnatError(f"has two columns named {header[keys.index(twice[0])]!r} in row {at + 1}. Rename one.")
    places = {name: place for place, name in enumerate(keys) if name in keep}
    cells, short_rows = _columns(chain(rows.top[at + 1 :], rows.rest), at + 2, len(header), places)
    headings = {name: header[place] or name for name, place in places.items()}
    header_again = cells
    for column, place in places.items():  # the first column rules out nearly every row
        texts = header_again[column].cat.remove_unused_categories()
        header_again = header_again[texts.map(key) == key(header[place])]
    cells = cells[(cells != "").any(axis=1)].drop(index=header_again.index, errors="ignore")
    if cells.empty:
        raise YnatError("is empty below its header.")
    unnamed = [name for name, place in places.items() if not header[place] and (cells[name] == "").all()]
    headings = {name: heading for name, heading in headings.items() if name not in unnamed}
    return Sheet(rows.name, cells.drop(columns=unnamed), headings, at + 1, short_rows)


def _header(rows: list[list[str]], known: Collection[str]) -> tuple[tuple[int, int], int]:
    scores = [(sum(key(cell) in known for cell in row[:MAX_COLUMNS]), sum(map(bool, row))) for row in rows]
    return max(scores, default=(0, 0)), scores.index(max(scores)) if scores else 0


def _text_table(name: str, content: bytes, known: Collection[str]) -> Rows:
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

    separator = max(SEPARATORS, key=plausibility)
    return Rows.of(name, _up_to_the_end(parse(separator)), known, separator)


def _up_to_the_end(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    last = 0
    try:
        for last, row in enumerate(rows, 1):  # noqa: B007
            if row == [_END]:
                return
            yield row
    except csv.Error:
        last += 1
    raise YnatError(f'has a quotation mark (") in row {last} that is never closed. Remove or close it.')


def _worksheets(content: bytes) -> dict[str, Iterator[list[str]]]:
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
    return {name: (list(map(as_text, row)) for row in rows) for name, rows in sheets.items() if rows}


def as_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _columns(
    rows: Iterator[list[str]], first: int, width: int, places: dict[str, int]
) -> tuple[pd.DataFrame, list[int]]:
    """Columns of categories, so that a grid which fills a thousand rows is held and parsed once."""
    codes = {name: array("i") for name in places}
    texts = {name: defaultdict(count(1).__next__, {"": 0}) for name in places}  # numbers each new text
    short_rows, start = [], first
    while chunk := list(islice(rows, CHUNK)):
        for offset, row in enumerate(chunk):
            if len(row) < width:
                short_rows.append(start + offset)
                row.extend([""] * (width - len(row)))
            elif len(row) > width and any(cell.strip() for cell in row[width:]):
                raise YnatError(
                    f"has more cells in row {start + offset} than its header has. Put quotation marks "
                    "round a value that contains the separator, such as a decimal comma."
                )
        for name, place in places.items():
            seen = texts[name]
            codes[name].extend([seen[row[place]] for row in chunk])
        start += len(chunk)
    columns = {}
    for name in places:
        merged, cleaned = pd.factorize(np.array([unescape(text.strip()) for text in texts[name]], dtype=object))
        columns[name] = pd.Categorical.from_codes(merged[np.asarray(codes[name])], pd.Index(cleaned, dtype=object))
    return pd.DataFrame(columns, index=range(first, start)), short_rows
