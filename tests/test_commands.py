import ast
import os
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import arviz as az
import pandas as pd
import pytest
from running import ynat_command

import ynat
from ynat.cli import app
from ynat.data.exclusion import MAX_SHARE, MIN_TRIALS


def test_design_simulate_check_and_fit(tmp_path):
    design, agents = tmp_path / "design.csv", tmp_path / "agents.csv"
    ynat_command("design", "--seed", 2, "--blocks", 6, "--das", "rdrl", "--bonus", 8, "--out", design)
    ynat_command(
        "simulate", "--model", "evpm", "--participants", 4, "--design", design, "-p", "beta", 6, "--out", agents
    )
    trials = ynat.read_trials(agents)
    assert (set(trials.true_beta), set(trials["default"]), set(trials.bonus_value)) == ({6}, {"RDRL"}, {8})
    assert trials.true_r0.nunique() == 4
    assert "Excluded: 4" in ynat_command("check", agents, "--min-trials", 121)
    printed = ynat_command("fit", agents, "--out", tmp_path / "out", "--model", "EVPM", "--model", "EVM", "--draws")
    assert "Simulated participants read: 4." in printed
    fits = pd.read_csv(tmp_path / "out" / "fits.csv")
    assert list(fits)[:6] == ["participant", "model", "looic", "log_evidence", "h_mean", "h_sd"]
    assert fits.looic[:4].tolist() == pytest.approx(ynat.fit(trials, "EVPM").summary.looic.tolist())
    assert pd.read_csv(tmp_path / "out" / "comparison.csv").model.tolist() == ["EVPM", "EVM"]
    assert az.from_netcdf(tmp_path / "out" / "draws_EVPM.nc").posterior.beta.shape == (4, 1000, 4)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("build --data simulated -p sede 1", "Unknown parameter 'sede'"),
        ("build --data simulated -p seed 1.5", "seed can't be '1.5'"),
        ("build --data simulated -p seed", "requires 2 arguments"),
        ("build --data simulated -p models EVPRM,best", "Unknown model 'best'"),
        ("build --data simulated -p priors h=Beta(0,1)", "above 0"),
        ("build --data simulated -p exclusion_threshold 90", "exclusion_threshold can't be"),
        ("build --data simulated -p group age", "Unknown group column 'age'"),
        ("build --data simulated --quik", "--quik"),
        ("build --data simulated -p habit_agents 0", "habit_agents can't be '0'"),
        ("build --data simulated --accept everything", "Unknown doubt 'everything'"),
        ("build --data nowhere", "does not exist"),
        ("fit simulated --model best", "Choose from: EVPRM"),
        ("simulate -p h 2", "from 0 to 1"),
        ("simulate --model EVM -p h 0.5", "Unknown parameter of EVM"),
        ("simulate --participants 1000000", "Simulate from 1 to"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(tmp_path, arguments, expected):
    command, *rest = arguments.split()
    assert expected in ynat_command(command, "--out", tmp_path / "out", *rest, fails=True)
    assert not (tmp_path / "out").exists()


def test_the_version():
    assert ynat_command("--version").strip() == f"ynat {version('ynat')}"


def test_an_accepted_doubt_is_repeated_on_every_run(trials, tmp_path):
    trials.assign(rt_ms=trials.rt_ms / 1000).to_csv(tmp_path / "a.csv", index=False)
    fit = ["fit", tmp_path / "a.csv", "--out", tmp_path / "out", "--model", "EVM"]
    assert "--accept rt" in ynat_command(*fit, fails=True)
    assert not (tmp_path / "out").exists()
    for command in (["check", tmp_path / "a.csv"], fit, fit):
        assert ynat_command(*command, "--accept", "rt").count("Accepted doubt 'rt'") == 1


def test_one_worker_means_one_core(tmp_path, monkeypatch):
    monkeypatch.setenv("YNAT_WORKERS", "1")
    before, started = os.times(), time.perf_counter()
    ynat_command("fit", "simulated", "--model", "EVPM", "--method", "ensemble", "--out", tmp_path)
    after, elapsed = os.times(), time.perf_counter() - started
    busy = after.children_user + after.children_system - before.children_user - before.children_system
    assert busy < 1.05 * elapsed


def test_starting_up_loads_no_heavy_library():
    code = "import sys, ynat, ynat.cli; print(sorted({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


LAYERS = [
    ["errors", "runtime"],
    ["task", "design", "columns", "assignment", "choices"],
    ["priors", "model", "model_files", "models", "history", "simulation"],
    ["data"],
    ["inference", "experiment"],
    ["analysis"],
    ["book"],
    ["course"],
    ["cli", "__init__"],
]


def test_the_commands_exclude_by_the_same_defaults_as_python():
    """The options can't import them, because `--help` would then wait for pandas."""
    defaults = {option.name: option.default for option in app.commands["fit"].params}
    assert (defaults["exclusion_threshold"], defaults["min_trials"]) == (MAX_SHARE, MIN_TRIALS)


def test_imports_point_only_backwards_and_pingouin_stays_in_the_notebooks():
    layer = {name: place for place, names in enumerate(LAYERS) for name in names}
    root = Path(ynat.__file__).parent
    for path in root.rglob("*.py"):
        own = path.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for package, part, *_ in (f"{prefix}{alias.name}.".split(".") for alias in node.names):
                    assert package != "pingouin", path
                    assert package != "ynat" or layer.get(part, 0) <= layer[own], (path, part)
