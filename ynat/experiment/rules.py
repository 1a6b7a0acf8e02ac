"""The rules and a design as the data that the browser's code runs on. It knows no rule of its own."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ynat import task
from ynat.assignment import versions_of
from ynat.columns import is_free, running_blocks
from ynat.data.answers import ANSWERS
from ynat.data.table import COLUMNS, MOVE_TIMES
from ynat.design import DESIGN_COLUMNS, MAX_DAS_SUM, generate_design
from ynat.errors import YnatError
from ynat.runtime.cache import fingerprint

WEB = Path(__file__).with_name("web")
PRACTICE_SEED = 987_654_321
TRAINING_STAGES, TRAINING_TRIALS = 5, 3
TABLE = [name for name in COLUMNS if name not in ("session", "forced", "simulated")]
RECORDED = [
    *("date", "onset_ms", *MOVE_TIMES, "illegal_moves"),
    *("focus_lost", "focus_lost_ms", "reloads", "interrupted"),
]
DEALT = ["version", "dealt_by"]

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
    "forcedReward": task.FORCED_REWARD,
    "startMs": 1000,
    "responseMs": 6000,
    "practiceResponseMs": 10_000,
    "feedbackMs": 4000,
    "columns": TABLE,
    "answersColumn": ANSWERS,
}
Block = list[dict[str, Any]]


def plan_of(design: pd.DataFrame) -> dict[str, Any]:
    """All that the site knows of the study. A block that several versions share is listed once."""
    versions, places = versions_of(design), dict[str, int]()
    first = next(iter(versions.values()))
    own = [name for name in first if name not in DESIGN_COLUMNS]
    if taken := [name for name in own if name.casefold() in (*RECORDED, *DEALT, ANSWERS)]:
        raise YnatError(f"The experiment records a column {taken[0]} itself. Rename the design's.")

    def listed(block: pd.DataFrame) -> dict[str, Any]:
        trials = places.setdefault(json.dumps(_trials(block.drop(columns="block"))), len(places))
        session = str(block["session"].iloc[0]) if "session" in block else None
        return {"number": int(block["block"].iloc[0]), "session": session, "trials": trials}

    dealt = [{"name": name, "blocks": list(map(listed, _blocks(each)))} for name, each in versions.items()]
    columns = [TABLE[0], "session", *TABLE[1:], *first.filter(["forced"]), *own, *RECORDED]
    plan = {"versions": dealt, "blocks": list(map(json.loads, places))}
    plan["columns"] = [*columns, *(DEALT if len(versions) > 1 else ()), ANSWERS]
    return plan | {"id": fingerprint(plan)[:16], "rules": RULES} | _warm_up(first)


def _blocks(design: pd.DataFrame) -> list[pd.DataFrame]:
    return [block for _, block in design.groupby(running_blocks(design))]


def _trials(block: pd.DataFrame) -> Block:
    table = block.drop(columns="session", errors="ignore").astype({"grid": "str"})
    if "forced" in table:
        table["forced"] = table["forced"].mask(is_free(table))
    table["bonus_value"] = table.get("bonus_value", task.BONUS_VALUE)
    return json.loads(table.to_json(orient="records", date_format="iso", double_precision=15))


def _free_blocks(design: pd.DataFrame) -> list[Block]:
    if not is_free(design).any():
        raise YnatError("Every trial of this design is forced. Add some on which people may choose.")
    return [_trials(block) for block in _blocks(design[is_free(design)].filter(DESIGN_COLUMNS))]


def _warm_up(design: pd.DataFrame) -> dict[str, list[Block]]:
    """Training trials and two practice blocks: the design's DAS and bonus, on other grids."""
    blocks = _free_blocks(design)
    first = blocks[0][0]
    das_sum = task.sequence_points(task.parse_grid(first["grid"]))[task.INDEX[first["default"]]]
    nearest = int(np.clip(np.round(das_sum, -1), -MAX_DAS_SUM, MAX_DAS_SUM))
    length = int(np.clip(len(blocks[0]), TRAINING_TRIALS, 20))
    spare = generate_design(PRACTICE_SEED, TRAINING_STAGES + 2, length, first["default"], nearest)
    bonus = max(trial["bonus"] * trial["bonus_value"] for block in blocks for trial in block)
    # The last training stage teaches the bonus, and the second practice block has one.
    spare["bonus"] = spare["block"].isin([TRAINING_STAGES, TRAINING_STAGES + 2]) * int(bonus > 0)
    *stages, plain, with_bonus = _free_blocks(spare.assign(bonus_value=bonus))
    training = [stage[:: length // TRAINING_TRIALS][:TRAINING_TRIALS] for stage in stages]
    return {"training": training if bonus else training[:-1], "practice": [plain, with_bonus]}


def playable_block(design: pd.DataFrame) -> str:
    """HTML with everything inside it, so that it also works in a notebook."""
    files = ("text.js", "board.js", "table.js", "playable.js")
    scripts = "\n".join((WEB / name).read_text(encoding="utf-8") for name in files)
    arguments = json.dumps([RULES, _free_blocks(design)[0][:20]])
    style = (WEB / "board.css").read_text(encoding="utf-8")
    call = f'playable(document.getElementById("ynat-play"), ...{arguments});'
    return f'<style>{style}</style><div id="ynat-play"></div><script>(() => {{\n{scripts}\n{call}\n}})();</script>'
