"""Results kept on disk, each under a key that names everything it was computed from."""

import functools
import hashlib
import os
import pickle
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock
from platformdirs import user_cache_path

from ynat.runtime.files import replacing

LIBRARIES = (
    *("numpy", "scipy", "pandas", "numba", "pymc", "pytensor", "nutpie", "arviz", "arviz-stats"),
    *("pingouin", "scikit-learn", "matplotlib", "seaborn", "papermill", "jupyter-book"),
)
OWNER_ONLY = 0o700
_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_dir() -> Path:
    """The cache that all of a user's projects share. It is for public data only."""
    return Path(os.environ.get("YNAT_CACHE_DIR") or user_cache_path("ynat")).expanduser()


@functools.cache
def versions() -> dict[str, str]:
    return {"python": sys.version.split()[0]} | {name: version(name) for name in LIBRARIES}


@functools.cache
def code_hash(presentation: bool = False) -> str:
    """A hash of the package and its libraries. How results are shown doesn't change them."""
    root, digest = Path(__file__).parents[1], hashlib.sha256(repr(versions()).encode())
    for path in sorted(path for path in root.rglob("*") if path.suffix in (".py", ".js", ".css")):
        if presentation or path.relative_to(root).parts[0] not in ("book", "experiment", "cli", "sources"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def fingerprint(value: Any) -> str:
    """A hash of a table, or of plain values whose `repr` says all there is to them."""
    if isinstance(value, pd.DataFrame):
        value = list(value), pd.util.hash_pandas_object(value, index=False).to_numpy().tobytes()
    return hashlib.sha256(repr(value).encode()).hexdigest()


@dataclass(frozen=True)
class Cache:
    """With no folder, nothing is kept."""

    folder: Path | None

    def remember[Result](
        self, key: Any, compute: Callable[[], Result], is_current: Callable[[Result], bool] = lambda result: True
    ) -> Result:
        """What `compute` gave for this key before, or else its result now. Two processes share the work."""
        if self.folder is None:
            return compute()
        path = self.folder / "results" / code_hash()[:16] / fingerprint(key)
        # A cache that can't be read or written, as on a full disk, only costs time.
        with ExitStack() as stack:
            with suppress(OSError):
                self.folder.mkdir(OWNER_ONLY, parents=True, exist_ok=True)
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(path.with_suffix(".lock")))
                stored = path.read_bytes()
                digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
                if hashlib.sha256(content).digest() == digest and is_current(result := pickle.loads(content)):
                    return result
            result = compute()
            content = pickle.dumps(result)
            with suppress(OSError), replacing(path) as partial:
                partial.write_bytes(hashlib.sha256(content).digest() + content)
            return result

    def prune(self) -> None:
        """Delete what other versions of the code computed. Nothing can ask for it again."""
        self._delete(but=code_hash()[:16])

    def clear(self) -> bool:
        """Whether there was anything to delete."""
        return self._delete(but="")

    def _delete(self, but: str) -> bool:
        """Only names that are hashes are ours, in case the folder is also used for something else."""
        paths = self.folder.glob("results/*") if self.folder else ()
        ours = [path for path in paths if re.fullmatch("[0-9a-f]{16}|[0-9a-f]{64}", path.stem) and path.name != but]
        for path in ours:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
        return bool(ours)
