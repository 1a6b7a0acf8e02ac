"""How every command writes: all of its files or none, and never over a file of the user's."""

import json
import shutil
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path

from ynat.errors import YnatError
from ynat.runtime.files import replacing, sha256

WORKSHOP = ".ynat"  # a command's own files, in the folder that it writes to
LEDGER, FIT_LEDGER = f"{WORKSHOP}/written.json", f"{WORKSHOP}/fit.json"


def written_in(folder: Path, ledger: str = LEDGER) -> dict[str, list[str]]:
    """Each file that ynat wrote in `folder`, with the hashes that it may have."""
    path = folder / ledger
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise YnatError(f"{path} is damaged, so ynat can't tell its files from yours. Delete it.") from None


@dataclass(frozen=True)
class Destination:
    """Where one command writes.

    `patterns` cover every name that it may write there. A file may be replaced if it `is_ours` by its
    content or, where a command has no such test, if the ledger lists it. `inputs` never are.
    """

    folder: Path
    patterns: tuple[str, ...]
    inputs: Iterable[Path] = ()
    is_ours: Callable[[Path], bool] | None = None
    ledger: str = LEDGER

    def check(self, names: Iterable[str]) -> None:
        """Refuse now what `publish` would refuse after the work is done."""
        written, inputs = written_in(self.folder, self.ledger), {path.resolve() for path in self.inputs}
        for name in names:
            path = self.folder / name
            if path.resolve() in inputs:
                raise YnatError(f"{path} is this command's own input, and would be replaced. Choose another --out.")
            if path.exists() and not (path.is_file() and (self.is_ours(path) if self.is_ours else name in written)):
                raise YnatError(f"{path} holds something else, and would be replaced. Move it or choose another --out.")

    def publish(self, files: Mapping[str, Path]) -> list[Path]:
        """Copy `files` to their names, and remove what an earlier run left beside them.

        Unless the ledger shows that a file is as we wrote it, a copy of it is kept. Those are returned.
        """
        self.check(files)
        old, new = written_in(self.folder, self.ledger), {name: [sha256(path)] for name, path in files.items()}
        earlier = [name for name in old if any(fnmatchcase(name, pattern) for pattern in self.patterns)]
        if self.is_ours:
            found = (path for pattern in self.patterns for path in self.folder.glob(pattern))
            earlier += [path.name for path in found if path.is_file() and self.is_ours(path)]
        present = {name: sha256(path) for name in {*new, *earlier} if (path := self.folder / name).is_file()}
        changes: dict[str, Path | None] = {name: files[name] for name in new if [present.get(name)] != new[name]}
        changes |= dict.fromkeys(present.keys() - new.keys())
        unknown = [name for name in changes if name in present and present[name] not in old.get(name, ())]
        kept = {_spare_name(self.folder / name, edited=name in old): self.folder / name for name in unknown}

        # Both hashes are ours until the end, so that even a killed run leaves nothing that looks edited.
        self._record({name: old.get(name, []) + new.get(name, []) for name in old | new})
        _all_or_none(kept | {self.folder / name: source for name, source in changes.items()})
        self._record({name: hashes for name, hashes in old.items() if name not in earlier} | new)
        return list(kept)

    def _record(self, written: dict[str, list[str]]) -> None:
        with replacing(self.folder / self.ledger) as partial:
            partial.write_text(json.dumps(written))


def _spare_name(path: Path, edited: bool) -> Path:
    names = (f"{path.stem}.edited-{n}{path.suffix}" if edited else f"{path.name}.old-{n}" for n in count(1))
    return next(spare for spare in map(path.with_name, names) if not spare.exists())


def _all_or_none(changes: Mapping[Path, Path | None]) -> None:
    """Make each path a copy of its source, or delete it if it has none. On any failure, put all back."""
    new, old = ({path: path.with_name(f".{path.name}.ynat-{age}") for path in changes} for age in ("new", "old"))
    try:
        for path, source in changes.items():  # all that needs room on the disk comes first
            path.parent.mkdir(parents=True, exist_ok=True)
            if source:
                shutil.copy(source, new[path])
            if path.exists():
                shutil.copy2(path, old[path])
            if source and path.exists():  # a file that the user has made private stays so
                new[path].chmod(new[path].stat().st_mode & (path.stat().st_mode | stat.S_IRWXU))
        with ExitStack() as undo:
            for path, source in changes.items():
                if path.exists():
                    undo.callback(old[path].replace, path)
                else:
                    undo.callback(path.unlink, missing_ok=True)
                if source:
                    new[path].replace(path)
                else:
                    path.unlink()
            undo.pop_all()
    finally:
        for spare in (*new.values(), *old.values()):
            with suppress(OSError):
                spare.unlink()
