"""Try a student's function on cases that the lesson doesn't show, and say how it differs from the right one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

from ynat import simulation
from ynat.choices import Schedule
from ynat.model import Model

Answer = Callable[..., Any]
LONGEST_SHOWN = 12  # values or rows of an argument


class WrongAnswer(AssertionError):
    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback, which would only point into the check."""
        return [f"✗ {self}"]


def expect(what: str, yours: Any, expected: Any, hint: str = "", margin: float = 0) -> None:
    if not _agree(yours, expected, margin):
        lines = [what, f"  Yours:    {_shown(yours)}", f"  Expected: {_shown(expected)}"]
        if margin:
            lines[-1] += f", give or take {margin:g}"
        if yours is None:
            hint = "Your function returns nothing. Does it end with `return`?"
        raise WrongAnswer("\n".join([*lines, f"Hint: {hint}"] if hint else lines))


def compare(
    answer: Answer,
    right: Answer,
    cases: Sequence[Mapping[str, Any]],
    mistakes: Mapping[str, Answer],
    margin: float = 0,
) -> None:
    """`mistakes` maps a hint to a function that makes that mistake. It is given only if they agree on every case."""
    yours = [_tried(answer, case) for case in cases]
    for case, found in zip(cases, yours, strict=True):
        if not _agree(found, expected := _tried(right, case), margin):
            alike = (
                hint
                for hint, mistake in mistakes.items()
                if all(_agree(own, _tried(mistake, each), margin) for own, each in zip(yours, cases, strict=True))
            )
            expect(_call(case), found, expected, next(alike, ""), margin)


def _tried(function: Answer, case: Mapping[str, Any]) -> Any:
    try:
        with np.errstate(all="ignore"):
            return function(*deepcopy(list(case.values())))
    except Exception as error:
        error.add_note(f"That was in the check. {_call(case)}")
        raise


def _call(case: Mapping[str, Any]) -> str:
    given = (f"{name} = {_shown(value)}" for name, value in case.items())
    return "We tried it with " + ("\n" if any("\n" in _shown(value) for value in case.values()) else ", ").join(given)


def _agree(yours: Any, expected: Any, margin: float) -> bool:
    if isinstance(expected, str | Mapping | Model):
        return type(yours) is type(expected) and yours == expected
    try:
        found, wanted = np.asarray(yours, float), np.asarray(expected, float)
    except (TypeError, ValueError):
        return False
    return yours is not None and found.shape == wanted.shape and np.allclose(found, wanted, 1e-6, margin + 1e-9, True)


def _shown(value: Any) -> str:
    if isinstance(value, pd.DataFrame):
        return f"a table of {len(value):,} rows" if len(value) > LONGEST_SHOWN else f"\n{value.to_string()}"
    if isinstance(value, Model):
        return f"the model {value.name}"
    if isinstance(value, np.ndarray | pd.Series | list | tuple) and all(
        map(pd.api.types.is_number, np.ravel(np.array(value, object)))
    ):
        numbers = {"all": lambda number: f"{number:.5g}"}
        return np.array2string(np.asarray(value, float), separator=", ", threshold=LONGEST_SHOWN, formatter=numbers)  # type: ignore[arg-type]
    return f"{value:.6g}" if isinstance(value, float) else str(value)


class Run(NamedTuple):
    """One call of `ynat.simulate`."""

    model: Model
    schedule: Schedule
    parameters: Mapping[str, np.ndarray]  # the agents run along the last axis
    chosen: np.ndarray  # trials × agents


@contextmanager
def watching_simulations() -> Iterator[list[Run]]:
    """Any seed is right, so a result alone can't show whether the right agents played."""
    runs, play = [], simulation.play

    def watched(model: Model, schedule: Schedule, parameters: Mapping[str, np.ndarray], *rest: Any) -> Iterator:
        steps = list(play(model, schedule, parameters, *rest))
        runs.append(Run(model, schedule, parameters, np.array([step.chosen for step in steps])))
        return iter(steps)

    with patch.object(simulation, "play", watched):
        yield runs


def expect_parameter(runs: Sequence[Run], name: str, value: float) -> None:
    given = np.unique(np.concatenate([run.parameters[name] for run in runs]))
    hint = (
        f"A parameter that you leave out is drawn afresh for each agent. Give {name} a value." if len(given) > 1 else ""
    )
    expect(f"We looked at your agents' {name}.", given.squeeze(), value, hint)
