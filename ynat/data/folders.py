"""Which files a path stands for: itself, a folder's tables, or the results in a JATOS export."""

import warnings
import zipfile
from os import PathLike
from pathlib import Path

from ynat.data.sheet import MAX_BYTES, File
from ynat.errors import DataWarning, YnatError

TABLES, ARCHIVES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls"), (".zip", ".jrzip")
JATOS_RESULT = "comp[-_]result_*/data.txt"


def data_files(source: str | PathLike[str], but: object = None) -> dict[str, Path]:
    """The files by the names that messages give them. `but` is a path to pass over."""
    path = Path(source).expanduser()
    if not path.exists() or not str(source):
        raise YnatError(f"{str(source)!r} does not exist. Give the path of a file or folder, 'paper' or 'simulated'.")
    if not path.is_dir():
        return {path.name: path}
    skipped = Path(but).expanduser().resolve() if isinstance(but, str | PathLike) else None
    files = [file for file in path.iterdir() if file.suffix.lower() in TABLES + ARCHIVES]
    files = [file for file in files if not file.name.startswith((".", "~$")) and file.resolve() != skipped]
    # A reloaded JATOS component leaves a result without data.
    files += [file for file in path.glob(f"study_result_*/{JATOS_RESULT}") if file.stat().st_size]
    if not files:
        raise YnatError(
            f"The folder {path} has no data files ({', '.join(TABLES + ARCHIVES)}). Name the folder that holds them."
        )
    below = [
        file for file in path.glob("*/*") if file.suffix.lower() in TABLES and not file.parent.name.startswith(".")
    ]
    if folders := sorted({file.parent.name for file in below}):
        warnings.warn(f"Subfolders are not read: {', '.join(folders)}.", DataWarning, stacklevel=2)
    return {file.relative_to(path).as_posix(): file for file in sorted(files)}


def unpacked(name: str, path: Path) -> dict[str, File]:
    """The results in a JATOS archive, read in place. Any other file stands for itself."""
    if path.suffix.lower() not in ARCHIVES:
        return {name: path}
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise YnatError(f"{name} is not a readable ZIP archive. Export it again.") from None
    results = [part for part in archive.infolist() if Path(part.filename).match(JATOS_RESULT) and part.file_size]
    if not results:
        raise YnatError(f"{name} holds no JATOS results. If it holds tables, unpack it and name the folder.")
    if sum(part.file_size for part in results) > MAX_BYTES:
        raise YnatError(f"{name} unpacks to more than the limit of {MAX_BYTES // 10**9} GB. Export it in parts.")
    return {f"{name}/{part.filename}": zipfile.Path(archive, part.filename) for part in results}
