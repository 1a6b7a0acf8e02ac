"""Agents that play a design by a model's rule."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ynat import task
from ynat.assignment import versions_of
from ynat.choices import Schedule
from ynat.columns import NO_SEQUENCE, is_free
from ynat.design import generate_design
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


def pick(probabilities: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """One sequence for each column of `probabilities`, from a uniform random number each."""
    return (probabilities.cumsum(axis=0)[:-1] < luck).sum(axis=0)


def play(
    model: Model, schedule: Schedule, parameters: Mapping[str, np.ndarray], agents: int, rng: np.random.Generator
) -> Iterator[Step]:
    players, trials = Players(model, schedule, parameters, agents), len(schedule.goal)
    luck, noise = rng.random((trials, agents)), task.point_noise((agents, trials), rng)
    bonus = task.bonus_paid(np.broadcast_to(schedule.bonus, noise.shape), rng)
    for trial in range(trials):
        seen = players.face(trial)
        probabilities = players.probabilities(seen)
        is_forced = schedule.forced[trial] != NO_SEQUENCE
        chosen = np.full(agents, schedule.forced[trial]) if is_forced else pick(probabilities, luck[trial])
        points = seen["points"][chosen, 0] + noise[:, trial]
        earned = task.reward(points, schedule.goal[trial]) + bonus[:, trial] * (chosen == schedule.das_index[trial])
        reward = np.where(is_forced, task.FORCED_REWARD, earned)
        yield Step(seen, probabilities, chosen, points, reward)
        players.learn(seen | {"obtained": np.broadcast_to(reward, probabilities.shape)}, chosen)


def simulate(
    model: Model | str,
    participants: int | None = None,
    *,
    parameters: Mapping[str, Any] | pd.DataFrame | None = None,
    design: pd.DataFrame | None = None,
    restart: str | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """A trial table of simulated agents, marked in column `simulated`, with their parameters as `true_<name>`.

    A parameter is drawn from its prior unless `parameters` gives one value, or one for each agent.
    An agents × 36 array gives each agent a value for each sequence. Without a design, one is
    generated from the seed. Agents take a design's versions in turn. `restart` is as in `fit`. Agents
    never time out and have no reaction times.

    >>> simulate("EVPM", 2, parameters={"beta": 5}).shape
    (640, 13)
    """
    model, rng = as_model(model), np.random.default_rng(seed)
    try:
        given = {name: np.asarray(value, float) for name, value in ({} if parameters is None else parameters).items()}
    except (TypeError, ValueError):
        raise YnatError("Give parameters as numbers. For other priors, use model.with_priors(...).") from None
    versions = versions_of(generate_design(seed) if design is None else design)
    if participants is None:
        usual = len(versions) if len(versions) > 1 else COHORT
        participants = max((len(value) for value in given.values() if value.ndim), default=usual)
    if "rt_ms" in model.columns:
        raise YnatError(f"{model.name} remembers reaction times, which simulated agents don't have.")
    if not 1 <= participants <= (most := MAX_TRIALS // max(map(len, versions.values()))):
        raise YnatError(f"Simulate from 1 to {most:,} participants on this design.")
    truth = {name: prior.sample(participants, rng) for name, prior in model.priors.items()}
    for name, value in given.items():
        truth[name] = _for_each_agent(model, name, value, participants)

    parts = []
    for first, (version, plan) in zip(range(participants), versions.items(), strict=False):
        plan = plan.assign(version=version) if version else plan
        parts.append(_played(model, plan, np.arange(first, participants, len(versions)), truth, restart, rng))
    trials = pd.concat(parts).sort_index(kind="stable").astype({"grid": "category"})
    agent = trials.index.to_numpy()
    names = pd.array([f"sim{number:0{len(str(participants))}}" for number in range(1, participants + 1)], "str")
    trials.insert(0, "participant", names.take(agent))
    truths = {f"true_{name}": value[agent] for name, value in truth.items() if value.ndim == 1}
    return trials.reset_index(drop=True).assign(**truths, simulated=1)


def _played(
    model: Model,
    design: pd.DataFrame,
    agents: np.ndarray,
    truth: Mapping[str, np.ndarray],
    restart: str | None,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The trials of some agents on one version, indexed by agent."""
    schedule = Schedule.of(design, [name for name in model.columns if name != "obtained"], restart)
    steps = play(model, schedule, {name: value[agents].T for name, value in truth.items()}, len(agents), rng)
    chosen, points, reward = map(
        np.transpose, zip(*((each.chosen, each.points, each.reward) for each in steps), strict=True)
    )
    trials = design.astype({"grid": "category"}).iloc[np.tile(np.arange(len(design)), len(agents))]
    return trials.set_axis(np.repeat(agents, len(design))).assign(
        sequence=pd.array(task.SEQUENCES, "str").take(chosen.ravel()),
        points=np.where(is_free(design), points, np.nan).ravel(),
        reward=reward.ravel(),
    )


def _for_each_agent(model: Model, name: str, value: np.ndarray, participants: int) -> np.ndarray:
    if name not in model.priors:
        raise unknown(f"parameter of {model.name}:", name, model.priors)
    low, high = model.priors[name].bounds
    if not (np.isfinite(value) & (value >= low) & (value <= high)).all():
        raise YnatError(f"{name} must be a finite number from {low:g} to {high:g}.")
    if value.ndim and len(value) != participants:
        raise YnatError(f"{name} has {len(value)} values for {participants} participants.")
    if value.shape[1:] not in ((), (len(task.SEQUENCES),)):
        raise YnatError(
            f"{name} needs a row for each agent, and a column for each of the {len(task.SEQUENCES)} sequences."
        )
    # The limit from above stands in for 0, so that h = 0 means no repetition bias.
    return np.broadcast_to(np.maximum(value, low + 1e-100), (participants, *value.shape[1:]))


def simulated_cohort() -> pd.DataFrame:
    """The stand-in for real data: 70 EVPRM agents from the priors, on a generated design."""
    return simulate("EVPRM", COHORT)


def is_simulated(trials: pd.DataFrame) -> bool:
    """Whether any of these trials were played by simulated agents."""
    return "simulated" in trials and bool(trials["simulated"].any())
