"""ArviZ, imported safely.

On its first import of the day ArviZ prints a notice and rewrites a file, and two processes that
do so at once can crash each other.
"""

import warnings

from filelock import FileLock

from ynat.runtime.cache import cache_dir

cache_dir().mkdir(parents=True, exist_ok=True)
with FileLock(cache_dir() / "arviz.lock"), warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)
    import arviz as az

__all__ = ["az"]
