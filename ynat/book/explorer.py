"""Sliders over results that Python simulated beforehand. The page needs no kernel, and holds no model."""

import json
from itertools import product
from pathlib import Path

import numpy as np
from IPython.display import HTML

from ynat.book.words import LABELS
from ynat.choices import OPTIONS, Schedule
from ynat.models import EVPRM
from ynat.simulation import play

STOPS: dict[str, list[float]] = {
    "h": [0, 0.01, 0.03, 0.1, 0.3, 1],
    "beta": [0, 1, 2, 5, 10, 15],
    "r0": [20, 40, 55, 70, 90],
}
MOST_POINTS = 320


def explorer(schedule: Schedule, agents_each: int, seed: int) -> HTML:
    """EVPRM agents at every combination of `STOPS`, the last parameter varying fastest."""
    values = np.repeat(np.maximum(list(product(*STOPS.values())), 1e-9), agents_each, axis=0)
    agents, trials = len(values), len(schedule.goal)

    def by_setting(each_agent: np.ndarray) -> np.ndarray:
        return each_agent.reshape(-1, agents_each, *each_agent.shape[1:]).mean(axis=1)

    uses, earned, p_das = np.zeros((agents, len(OPTIONS))), np.zeros(agents), []
    steps = play(EVPRM, schedule, dict(zip(STOPS, values.T, strict=True)), agents, np.random.default_rng(seed))
    for das_index, step in zip(schedule.das_index, steps, strict=True):
        uses[np.arange(agents), step.chosen] += 1
        earned += step.seen["reward"][step.chosen, 0]
        p_das.append(by_setting(step.probabilities[das_index]))
    curves = [run.mean(axis=0) for run in np.array_split(np.array(p_das), min(MOST_POINTS, trials))]
    data = {
        "sliders": [{"label": LABELS[name], "stops": stops} for name, stops in STOPS.items()],
        "trials": trials,
        "das": np.rint(100 * np.transpose(curves)).astype(int).tolist(),
        "ranked": np.round(100 * by_setting(np.sort(uses)[:, ::-1]) / trials, 1).tolist(),
        "reward": np.round(by_setting(earned) / trials).tolist(),
        "used": np.round(by_setting((uses > 0).sum(axis=1))).tolist(),
    }
    script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    call = f'explore(document.getElementById("ynat-explorer"), {json.dumps(data, separators=(",", ":"))});'
    return HTML(f'<div id="ynat-explorer"></div><script>(() => {{\n{script}\n{call}\n}})();</script>')
