"""Which files a path stands for: itself, all that lies below a folder, or what an archive holds."""

import os
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path, PurePosixPath

from ynat.data.sheet import MAX_BYTES, File
from ynat.errors import YnatError
from ynat.runtime.files import sha256
from ynat.runtime.publish import FIT_LEDGER, WORKSHOP, written_in

TABLES, ARCHIVES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls"), (".zip", ".jrzip")
MAX_FILES = 100_000
# Left by operating systems, by Excel and by ynat's own bookkeeping. Nobody put data there.
LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", "~$*", "._*", ".~lock.*", ".*.ynat*")
OWN_OUTPUT = "it is ynat's own output"


@dataclass
class Listing:
    """Files by the names that messages give them, and why each of the others is not read."""

    files: dict[str, File] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def consider(self, name: str, file: File, size: int, suffixes: tuple[str, ...]) -> None:
        path = PurePosixPath(name)
        if any(map(path.match, LITTER)):
            return
        if path.name.startswith("."):
            self.skipped[name] = "it is hidden"
        elif not path.name.lower().removesuffix(".gz").endswith(suffixes):
            self.skipped[name] = "it is not a table"
        elif path.match("comp[-_]result_*/data.txt") and not size:  # as a reloaded JATOS component leaves it
            self.skipped[name] = "it is an empty result"
        else:
            self.files[name] = file


def data_files(source: str | PathLike[str], but: Iterable[object] = ()) -> Listing:
    """The paths among `but` are passed over."""
    root = Path(source).expanduser()
    if not root.exists() or not str(source):
        raise YnatError(f"{str(source)!r} does not exist. Give the path of a file or folder, 'paper' or 'simulated'.")
    if not root.is_dir():
        return Listing({root.name: root})
    listing, visited = Listing(), set()
    passed_over = {Path(each).expanduser().resolve() for each in but if isinstance(each, str | PathLike)}

    def unreadable(error: OSError) -> None:
        raise YnatError(f"The folder {error.filename} can't be opened ({error.strerror}). Move it, or allow access.")

    for place, folders, names in os.walk(root, onerror=unreadable, followlinks=True):
        folder = Path(place)
        visited.add(folder.resolve())
        if written := written_in(folder) | written_in(folder, FIT_LEDGER):
            # What a user has since saved under one of those names is theirs.
            ours = [folder / name for name in written if (folder / name).is_file()]
            passed_over |= {
                path.resolve() for path in ours if sha256(path) in written[path.relative_to(folder).as_posix()]
            }
            listing.skipped[f"{folder.relative_to(root).as_posix()}/"] = OWN_OUTPUT
        for hidden in (name for name in folders if name.startswith(".") and name != WORKSHOP):
            listing.skipped[f"{(folder / hidden).relative_to(root).as_posix()}/"] = "it is hidden"
        folders[:] = sorted(name for name in folders if name[0] != "." and (folder / name).resolve() not in visited)
        for path in (folder / name for name in sorted(names)):
            if path.resolve() not in passed_over:
                size = path.stat().st_size if path.is_file() else 0
                listing.consider(path.relative_to(root).as_posix(), path, size, TABLES + ARCHIVES)
        if len(listing.files) + len(listing.skipped) > MAX_FILES:
            raise YnatError(f"{root} holds more than the limit of {MAX_FILES:,} files. Name the folder of the data.")
    if not listing.files:
        raise YnatError(
            f"The folder {root} has no data files ({', '.join(TABLES + ARCHIVES)}). Name the folder that holds them."
        )
    return _each_once(listing)


def _each_once(listing: Listing) -> Listing:
    """Of identical files, the one with the shortest name is read: a.csv, and not a (1).csv."""
    by_size = defaultdict(list)
    for name, file in listing.files.items():
        if isinstance(file, Path) and file.is_file() and 0 < file.stat().st_size <= MAX_BYTES:
            by_size[file.stat().st_size].append((name, file))
    for alike in (files for files in by_size.values() if len(files) > 1):
        originals: dict[str, str] = {}
        for name, file in sorted(alike, key=lambda each: len(each[0])):
            if (original := originals.setdefault(sha256(file), name)) != name:
                del listing.files[name]
                listing.skipped[name] = f"it is an identical copy of {original}"
    return listing


def unpacked(name: str, file: File) -> Listing:
    """The tables in an archive, such as a JATOS export, read in place. Any other file stands for itself."""
    if not (isinstance(file, Path) and file.suffix.lower() in ARCHIVES):
        return Listing({name: file})
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile:
        raise YnatError(f"{name} is not a readable ZIP archive. Export it again.") from None
    listing, parts = Listing(), [part for part in archive.infolist() if not part.is_dir()]
    if len({part.filename for part in parts}) < len(parts):
        raise YnatError(f"{name} holds several files under one name. Give each its own, or export it again.")
    for part in parts:
        listing.consider(f"{name}/{part.filename}", zipfile.Path(archive, part.filename), part.file_size, TABLES)
    if sum(part.file_size for part in parts if f"{name}/{part.filename}" in listing.files) > MAX_BYTES:
        raise YnatError(f"{name} unpacks to more than the limit of {MAX_BYTES // 10**9} GB. Export it in parts.")
    return listing
