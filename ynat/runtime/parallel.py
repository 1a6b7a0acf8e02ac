"""The one parallel map. It runs on whatever joblib backend is active, Dask included."""

import os
import sys
import zlib
from collections.abc import Callable, Sequence
from functools import cache, partial

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits

from ynat.errors import YnatError
from ynat.runtime.progress import tracker


def workers() -> int:
    wanted = os.environ.get("YNAT_WORKERS") or str(joblib.cpu_count())
    if not wanted.isdecimal() or int(wanted) < 1:
        raise YnatError(f"YNAT_WORKERS must be a whole number from 1, not {wanted!r}.")
    return int(wanted)


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], label: str = "", threads: bool = False
) -> list[Result]:
    """`function` of each item, in order. Threads start at once but share Python's lock."""
    on_cluster = "dask" in type(joblib.parallel.get_active_backend()[0]).__module__
    jobs = -1 if on_cluster else max(1, min(workers(), len(items)))
    run = joblib.Parallel(jobs, prefer="threads" if threads else "processes", return_as="generator")
    task = function if threads or jobs == 1 else partial(_on_one_core, function)
    # One BLAS thread each: more only compete, and they would change the order of sums.
    with threadpool_limits(1):
        return list(tracker.get()(run(map(joblib.delayed(task), items)), len(items), label))


def _on_one_core[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    """A worker process does not inherit the caller's limit."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        return function(item)


@cache
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them takes as long as a small fit, and only an import can bring a new one."""
    return ThreadpoolController()


def stream(seed: int, *labels: object) -> np.random.Generator:
    """Random numbers that depend on the seed and the labels, and not on order or on workers."""
    return np.random.default_rng([seed, *(zlib.crc32(str(label).encode()) for label in labels)])
