"""`ynat task`: write the experiment as a static site."""

import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from ynat import task
from ynat.design import MAX_DAS_SUM, generate_design
from ynat.errors import YnatError
from ynat.experiment.rules import RULES, WEB, blocks_of
from ynat.runtime.cache import cache_dir, fingerprint
from ynat.runtime.files import replacing, sha256
from ynat.runtime.publish import Destination

JSPSYCH = "jspsych@8.3.0"
JSPSYCH_SHA256 = "cf45b01d6e821e5ec12aac714dfda0f2db9d5a49517eb90bc556edf0ffab9cd5"
JSPSYCH_FILES = {"jspsych.js": "package/dist/index.browser.js", "jspsych.css": "package/css/jspsych.css"}
OWN_FILES = ("index.html", "board.css", "board.js", "session.js", "experiment.js")
PRACTICE_SEED = 987_654_321
TRAINING_STAGES, TRAINING_TRIALS = 5, 3


def export(design: pd.DataFrame, out: Path) -> list[Path]:
    """Returns where files that the user had edited now are. Their `text.js` is left as it is."""
    if unplayable := [name for name in ("session", "forced") if name in design]:
        raise YnatError(f"The experiment plays one visit of free choices. Remove the design's column {unplayable[0]}.")
    blocks = blocks_of(design)
    plan = {"id": fingerprint(blocks)[:16], "rules": RULES, "blocks": blocks, **_warm_up(blocks)}
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(_jspsych()) as archive:
        made = {name: archive.extractfile(member).read() for name, member in JSPSYCH_FILES.items()}  # type: ignore[union-attr]
        made["plan.js"] = f"// Written by `ynat task`.\nconst PLAN = {json.dumps(plan)};\n".encode()
        for name, content in made.items():
            (Path(scratch) / name).write_bytes(content)
        files = {name: WEB / name for name in OWN_FILES} | {name: Path(scratch) / name for name in made}
        kept = Destination(out, tuple(files)).publish(files)
    if not (out / "text.js").exists():
        shutil.copyfile(WEB / "text.js", out / "text.js")
    return kept


def _warm_up(blocks: list[list[dict]]) -> dict[str, list]:
    """Training trials and two practice blocks: the design's DAS and bonus, on other grids."""
    first = blocks[0][0]
    das_sum = task.sequence_points(task.parse_grid(first["grid"]))[task.INDEX[first["default"]]]
    nearest = int(np.clip(np.round(das_sum, -1), -MAX_DAS_SUM, MAX_DAS_SUM))
    length = int(np.clip(len(blocks[0]), TRAINING_TRIALS, 20))
    spare = generate_design(PRACTICE_SEED, TRAINING_STAGES + 2, length, first["default"], nearest)
    bonus = max(trial["bonus"] * trial["bonus_value"] for block in blocks for trial in block)
    # The last training stage teaches the bonus, and the second practice block has one.
    spare["bonus"] = spare["block"].isin([TRAINING_STAGES, TRAINING_STAGES + 2]) * int(bonus > 0)
    *stages, plain, with_bonus = blocks_of(spare.assign(bonus_value=bonus))
    training = [stage[:: length // TRAINING_TRIALS][:TRAINING_TRIALS] for stage in stages]
    return {"training": training if bonus else training[:-1], "practice": [plain, with_bonus]}


def _jspsych() -> Path:
    path = cache_dir() / f"{JSPSYCH.replace('@', '-')}.tgz"
    if not (path.exists() and sha256(path) == JSPSYCH_SHA256):
        if not (npm := shutil.which("npm")):
            raise YnatError("jsPsych is fetched with npm, which was not found. Install Node.js, and run this again.")
        with tempfile.TemporaryDirectory() as folder, replacing(path) as partial:
            command = [npm, "pack", JSPSYCH, "--silent", "--fetch-retries=1", "--fetch-retry-mintimeout=1000"]
            if subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode:
                raise YnatError(f"npm could not fetch {JSPSYCH}. Connect to the internet once, and run this again.")
            if sha256(Path(folder) / path.name) != JSPSYCH_SHA256:
                raise YnatError(f"The {JSPSYCH} that npm fetched has the wrong SHA-256 hash, and was discarded.")
            shutil.copyfile(Path(folder) / path.name, partial)
    return path
