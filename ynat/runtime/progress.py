"""Long jobs pass their results through `tracker`, where the command line puts a progress bar."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

# It is given the results, their number and a label.
tracker: ContextVar[Callable[[Iterable[Any], int, str], Iterable[Any]]] = ContextVar(
    "tracker", default=lambda results, total, label: results
)
# It is told of each step that a person may be waiting for. A log gets these lines, where it would get no bar.
announcer: ContextVar[Callable[[str], None]] = ContextVar("announcer", default=lambda message: None)
