"""Put finished files into the user's folder, replacing and deleting only what is ours."""

import json
import shutil
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from ynat.errors import YnatError
from ynat.files import replacing, sha256

WORKSHOP = ".ynat"


def _ledger(out: Path) -> Path:
    return out / WORKSHOP / "written.json"


def _written(out: Path) -> dict[str, list[str]]:
    """Each file that we wrote, with the hashes that it may have."""
    return json.loads(_ledger(out).read_text()) if _ledger(out).exists() else {}


def _save(out: Path, written: dict[str, list[str]]) -> None:
    with replacing(_ledger(out)) as partial:
        partial.write_text(json.dumps(written))


def refuse_foreign(out: Path, names: Iterable[str]) -> None:
    written = _written(out)
    if taken := [name for name in names if name not in written and (out / name).exists()]:
        raise YnatError(
            f"{out / taken[0]} was not written by ynat and would be replaced. Move it, or choose another --out."
        )


def publish(files: Mapping[str, Path], out: Path) -> list[Path]:
    """Copy `files` to their names under `out`. Returns where files that the user had edited now are."""
    refuse_foreign(out, files)
    old, new = _written(out), {name: [sha256(path)] for name, path in files.items()}
    _save(out, {name: old.get(name, []) + new.get(name, []) for name in old | new})
    kept = []
    # Pages come last, so that none refers to a figure which is not there yet.
    for name in sorted(files, key=lambda name: name.endswith(".html")):
        target = out / name
        present = sha256(target) if target.exists() else None
        if present in new[name]:
            continue
        if present and present not in old[name]:
            spare = (target.with_stem(f"{target.stem}.edited-{number}") for number in count(1))
            kept.append(Path(shutil.copy2(target, next(path for path in spare if not path.exists()))))
        with replacing(target) as partial:
            shutil.copyfile(files[name], partial)
    for name in old.keys() - new.keys():
        if (out / name).is_file() and sha256(out / name) in old[name]:
            (out / name).unlink()
    _save(out, new)
    return kept
