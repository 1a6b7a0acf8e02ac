"""`ynat task`: write the experiment as a static site."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from ynat.errors import YnatError
from ynat.experiment.packages import jspsych_files
from ynat.experiment.rules import WEB, plan_of
from ynat.runtime.publish import Destination

THE_LABS = ("text.js", "questionnaires.js")  # written once, and then theirs to edit
NOT_ON_THE_SITE = ("playable.js",)


def export(design: pd.DataFrame, out: Path) -> list[Path]:
    """Returns where files that the user had edited now are. Their texts and questionnaires are left as they are."""
    plan = plan_of(design)
    for name in THE_LABS:
        _check_syntax(out / name)
    made = jspsych_files() | {
        "plan.js": f"// Written by `ynat task`.\nconst PLAN = {json.dumps(plan)};\n".encode(),
        "default-text.js": b"// Edit text.js, not this.\nconst DEFAULT_TEXT"
        + (WEB / "text.js").read_bytes().partition(b"const TEXT")[2],
    }
    files = {path.name: path for path in WEB.iterdir() if path.name not in THE_LABS + NOT_ON_THE_SITE}
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in made.items():
            files[name] = Path(scratch) / name
            files[name].write_bytes(content)
        kept = Destination(out, ("*.js", "*.css", "*.html")).publish(files)
    for name in THE_LABS:
        if not (out / name).exists():
            shutil.copyfile(WEB / name, out / name)
    return kept


def _check_syntax(path: Path) -> None:
    if path.is_file() and (node := shutil.which("node")):
        command = [node, "--check", path.name]
        done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            fault = done.stderr.partition("\n    at ")[0].strip()
            raise YnatError(f"{path.name} has a fault, with which the experiment can't run:\n{fault}")
