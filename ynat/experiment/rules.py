"""The rules and a design as the data that the browser's code runs on. It knows no rule of its own."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from ynat import task
from ynat.data.table import COLUMNS
from ynat.design import DESIGN_COLUMNS
from ynat.simulation import single_design

WEB = Path(__file__).with_name("web")

RULES = {
    "side": task.SIDE,
    "start": task.START,
    "length": task.LENGTH,
    # Every legal sequence and beginning, with the field that it ends on.
    "paths": {
        moves: fields[-1] for moves in sorted({*task.BEGINNINGS, *task.SEQUENCES}) if (fields := task.walk(moves))
    },
    "values": task.CIRCLE_VALUES,
    "noiseSd": task.NOISE_SD,
    "maxReward": task.MAX_REWARD,
    "costPerPoint": task.COST_PER_POINT,
    "bonusChance": task.BONUS_CHANCE,
    "startMs": 1000,
    "responseMs": 6000,
    "practiceResponseMs": 10_000,
    "feedbackMs": 4000,
    "columns": [name for name in COLUMNS if name not in ("session", "forced", "simulated")],
}


def blocks_of(design: pd.DataFrame) -> list[list[dict[str, Any]]]:
    table = single_design(design).filter(DESIGN_COLUMNS).astype({"grid": "str"})
    table["bonus_value"] = table.get("bonus_value", task.BONUS_VALUE)
    return [block.to_dict("records") for _, block in table.groupby("block")]


def playable_block(design: pd.DataFrame) -> str:
    """HTML with everything inside it, so that it also works in a notebook."""
    scripts = "\n".join((WEB / name).read_text(encoding="utf-8") for name in ("text.js", "board.js", "playable.js"))
    arguments = json.dumps([RULES, blocks_of(design)[0][:20]])
    style = (WEB / "board.css").read_text(encoding="utf-8")
    call = f'playable(document.getElementById("ynat-play"), ...{arguments});'
    return f'<style>{style}</style><div id="ynat-play"></div><script>(() => {{\n{scripts}\n{call}\n}})();</script>'
