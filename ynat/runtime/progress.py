"""Long jobs pass their results through `tracker`, where the command line puts a progress bar."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

# It is given the results, their number and a label.
tracker: ContextVar[Callable[[Iterable[Any], int, str], Iterable[Any]]] = ContextVar(
    "tracker", default=lambda results, total, label: results
)
