"""Sliders over results that Python simulated beforehand. The page needs no kernel, and holds no model."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from IPython.display import HTML

from ynat.behaviour import LABELS

MOST_POINTS = 320


def explorer(
    stops: Mapping[str, Sequence[float]], das: np.ndarray, ranked: np.ndarray, reward: np.ndarray, used: np.ndarray
) -> HTML:
    """Each array has one row for each combination of `stops`, the last parameter varying fastest."""
    runs = np.array_split(das, min(MOST_POINTS, das.shape[1]), axis=1)
    data = {
        "sliders": [{"label": LABELS[name], "stops": list(values)} for name, values in stops.items()],
        "trials": das.shape[1],
        "das": np.rint(100 * np.transpose([run.mean(axis=1) for run in runs])).astype(int).tolist(),
        "ranked": np.round(100 * ranked, 1).tolist(),
        "reward": np.round(reward).tolist(),
        "used": np.round(used).tolist(),
    }
    script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    call = f'explore(document.getElementById("ynat-explorer"), {json.dumps(data, separators=(",", ":"))});'
    return HTML(f'<div id="ynat-explorer"></div><script>(() => {{\n{script}\n{call}\n}})();</script>')
