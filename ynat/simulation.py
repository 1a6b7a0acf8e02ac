"""Agents that play a design by a model's rule."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ynat import task
from ynat.choices import Schedule
from ynat.design import DESIGN_COLUMNS, generate_design
from ynat.errors import YnatError, unknown
from ynat.history import Players
from ynat.model import Model
from ynat.models import as_model

MAX_TRIALS = 5_000_000  # in one table
COHORT = 70


class Step(NamedTuple):
    """One trial. Arrays have one entry an agent."""

    seen: dict[str, Any]
    probabilities: np.ndarray  # 36 × agents
    chosen: np.ndarray
    points: np.ndarray
    reward: np.ndarray


def play(
    model: Model, schedule: Schedule, parameters: Mapping[str, np.ndarray], agents: int, rng: np.random.Generator
) -> Iterator[Step]:
    players, trials = Players(model, schedule, parameters, agents), len(schedule.goal)
    luck, noise = rng.random((trials, agents)), task.point_noise((agents, trials), rng)
    bonus = task.bonus_paid(np.broadcast_to(schedule.bonus, noise.shape), rng)
    for trial in range(trials):
        seen = players.face(trial)
        probabilities = players.probabilities(seen)
        chosen = (probabilities.cumsum(axis=0)[:-1] < luck[trial]).sum(axis=0)
        points = seen["points"][chosen, 0] + noise[:, trial]
        reward = task.reward(points, schedule.goal[trial]) + bonus[:, trial] * (chosen == schedule.das_index[trial])
        yield Step(seen, probabilities, chosen, points, reward)
        players.learn(seen | {"obtained": np.broadcast_to(reward, probabilities.shape)}, chosen)


def simulate(
    model: Model | str,
    participants: int | None = None,
    *,
    parameters: Mapping[str, Any] | pd.DataFrame | None = None,
    design: pd.DataFrame | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """A trial table of simulated agents, marked in column `simulated`, with their parameters as `true_<name>`.

    A parameter is drawn from its prior unless `parameters` gives one value, or one for each agent.
    An agents × 36 array gives each agent a value for each sequence. Without a design, one is
    generated from the seed. Agents never time out and have no reaction times.

    >>> simulate("EVPM", 2, parameters={"beta": 5}).shape
    (640, 13)
    """
    model, rng = as_model(model), np.random.default_rng(seed)
    try:
        given = {name: np.asarray(value, float) for name, value in ({} if parameters is None else parameters).items()}
    except (TypeError, ValueError):
        raise YnatError("Give parameters as numbers. For other priors, use model.with_priors(...).") from None
    if participants is None:
        participants = max((len(value) for value in given.values() if value.ndim), default=COHORT)
    if "rt_ms" in model.columns:
        raise YnatError(f"{model.name} remembers reaction times, which simulated agents don't have.")
    columns = [name for name in model.columns if name != "obtained"]
    design = single_design(generate_design(seed) if design is None else design, columns)
    if not 1 <= participants * len(design) <= MAX_TRIALS:
        raise YnatError(f"Simulate from 1 to {MAX_TRIALS // len(design):,} participants on this design.")
    truth = {name: prior.sample(participants, rng) for name, prior in model.priors.items()}
    for name, value in given.items():
        truth[name] = _for_each_agent(model, name, value, participants)

    by_option = {name: value.T for name, value in truth.items()}
    steps = play(model, Schedule.of(design, columns), by_option, participants, rng)
    chosen, points, reward = map(
        np.transpose, zip(*((each.chosen, each.points, each.reward) for each in steps), strict=True)
    )

    agent = np.repeat(np.arange(participants), len(design))
    names = pd.array([f"sim{number:0{len(str(participants))}}" for number in range(1, participants + 1)], "str")
    trials = design.astype({"grid": "category"}).iloc[np.tile(np.arange(len(design)), participants)]
    trials = trials.reset_index(drop=True).assign(
        sequence=pd.array(task.SEQUENCES, "str").take(chosen.ravel()),
        points=points.ravel().astype(float),
        reward=reward.ravel(),
        **{f"true_{name}": value[agent] for name, value in truth.items() if value.ndim == 1},
        simulated=1,
    )
    trials.insert(0, "participant", names.take(agent))
    return trials


def single_design(design: pd.DataFrame, columns: Sequence[str] = ()) -> pd.DataFrame:
    """The design columns of one player's trials, and any other `columns` that it has, in order."""
    if not isinstance(design, pd.DataFrame):
        raise YnatError(f"Give the design as a table: ynat.read_design({str(design)!r}).")
    if design.duplicated(["block", "trial"]).any():
        raise YnatError("The design lists a trial more than once. Give the design of one participant.")
    others = [
        name for name in design if name not in DESIGN_COLUMNS and str(name).casefold() in map(str.casefold, columns)
    ]
    return design.filter([*DESIGN_COLUMNS, *others]).sort_values(["block", "trial"], ignore_index=True)


def _for_each_agent(model: Model, name: str, value: np.ndarray, participants: int) -> np.ndarray:
    if name not in model.priors:
        raise unknown(f"parameter of {model.name}:", name, model.priors)
    low, high = model.priors[name].bounds
    if not (np.isfinite(value) & (value >= low) & (value <= high)).all():
        raise YnatError(f"{name} must be a finite number from {low:g} to {high:g}.")
    if value.ndim and len(value) != participants:
        raise YnatError(f"{name} has {len(value)} values for {participants} participants.")
    # The limit from above stands in for 0, so that h = 0 means no repetition bias.
    return np.broadcast_to(np.maximum(value, low + 1e-100), (participants, *value.shape[1:]))


def simulated_cohort(seed: int = 0) -> pd.DataFrame:
    """The stand-in for real data: 70 EVPRM agents from the priors, on a generated design."""
    return simulate("EVPRM", COHORT, seed=seed)


def is_simulated(trials: pd.DataFrame) -> bool:
    """Whether any of these trials were played by simulated agents."""
    return "simulated" in trials and bool(trials["simulated"].any())
