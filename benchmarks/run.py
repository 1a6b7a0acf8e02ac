"""Time the peer and ynat in one run, and write the ratios into the manual's speed page."""

import argparse
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from bench import CLI, HERE, Bench, chapter_times
from learners import LEARNERS
from sizes import features, growth, whole_book

import ynat
from ynat.choices import choices_of
from ynat.data import paper
from ynat.history import fixed_features
from ynat.runtime.files import write_table

PAGE = HERE.parent / "book" / "speed.md"
GROWING = {"features": features, "large-book": whole_book}
TABLES = ("fits", "learners", "books", *GROWING)
TIMES_AS_FAST = {"Fading": 100, "Q-learning": 50, "Saturating": 50, "Two pulls": 50}
HEADER = ("| Work | Peer fits | Target | |", "|---|---|---|---|")
PEER_PARTICIPANTS = (0, 10, 20, 30, 40, 50)


def peer_fit(folder: Path, model: str = "EVPRM") -> float:
    """The median seconds of a peer fit, with the first one left out."""
    everyone, arrays = choices_of(ynat.read_trials("paper")), {}
    for place, participant in enumerate(PEER_PARTICIPANTS):
        seen = fixed_features(ynat.MODELS["EVPRM"], everyone[participant])
        arrays |= {f"{name}{place}": seen[name] for name in ("reward", "known", "count", "is_das", "chosen", "tried")}
    np.savez(folder / "peer.npz", **arrays)
    command = [sys.executable, HERE / "peer.py", model, folder / "peer.npz"]
    return statistics.median(json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))[1:])


def learners(bench: Bench) -> list[str]:
    """Each model is measured in fits of its own peer. Returns a sentence about each."""
    said = []
    for name, target in TIMES_AS_FAST.items():
        bench.peer, label = peer_fit(bench.folder, name), f"{name}, {len(LEARNERS[name].priors)} parameters"
        model = f"import sys; sys.path.append({str(HERE)!r}); import learners; model = learners.LEARNERS[{name!r}]"
        setup, first = f"{model}; trials = ynat.read_trials('paper')", "ynat.fit(trials[:320], model)"
        bench.call(f"{label}: the first call, which compiles, on 1 participant", None, setup, first, cache=name)
        warm, everyone = f"{setup}; {first}", "ynat.fit(trials, model)"
        seconds = bench.call(f"{label}: 70 participants", 70 / target, warm, everyone)
        speed = f"ynat was **{70 * bench.peer / seconds:.0f} times** as fast"
        said.append(f"- {name}: a peer fit took {bench.peer:.1f} s, and {speed}.")
        for people, blocks in ((70, 16), (700, 16), (70, 160)) if name == "Fading" else ():
            agents = f"trials = ynat.simulate(model, {people}, design=ynat.generate_design(11, {blocks}), seed=12)"
            bench.call(
                f"{label}: {people} simulated agents × {20 * blocks:,} trials", None, f"{warm}; {agents}", everyone
            )
    return said


def fits_and_commands(bench: Bench, exports: Path | None) -> list[str]:
    """Returns what is to be said of EVPRM's speed."""
    in_logarithms = peer_fit(bench.folder, "EVPRM in logarithms")
    bench.process("The first `ynat fit` after installing, which compiles", None, [*CLI, "fit", "paper", "--out", "a"])
    real = "trials = ynat.read_trials('paper')"
    seconds = bench.call("`ynat.fit` of EVPRM on 70 participants", 70 / 300, real, "ynat.fit(trials)")
    bench.process("`ynat fit paper`, all four models", 1, [*CLI, "fit", "paper", "--out", "b"])
    predictors = f"{real}; number = trials.participant.astype(int); trials = trials.assign(a=number % 2, b=number % 7)"
    population = "ynat.fit_population(trials, 'EVPRM', 'a + b')"
    bench.call("`ynat.fit_population`, 70 participants, two predictors, cold", 2, predictors, population, cache="new")
    for people in (70, 700):
        agents = f"trials = ynat.simulate('EVPRM', {people}, seed=12); number = trials.participant.factorize()[0]"
        setup = f"{agents}; trials = trials.assign(a=number % 2, b=number % 7)"
        bench.call(f"The same on {people} simulated agents", None, setup, population)
    others = [str(person) for person in PEER_PARTICIPANTS[1:]]
    first = f"{real}; ynat.fit(trials[:320], method='nuts')"
    further = f"ynat.fit(trials[trials.participant.isin({others})], method='nuts')"
    bench.call('`method="nuts"`, each further participant', 1 / 5, first, further, len(others))
    bench.call("Simulating 1,000 agents", 0.1, "ynat.simulate", "ynat.simulate('EVPRM', 1000)")
    if exports:
        (bench.folder / "exports").mkdir()
        for number, file in enumerate(islice(cycle(sorted(exports.glob("*.csv"))), 74)):
            # Empty lines make each copy a file of its own, so that all are read.
            (bench.folder / "exports" / f"{number}.csv").write_bytes(file.read_bytes() + b"\n" * number)
        bench.process("`ynat check` on 74 raw exports", 0.5, [*CLI, "check", "exports", "--accept", "copies"])
    bench.process("`ynat --help`", 0.03, [*CLI, "--help"])
    bench.process("`import ynat`", 0.03, [sys.executable, "-c", "import ynat"])

    for people, blocks in ((70, 16), (700, 16), (70, 160), (700, 160)):
        agents = ynat.simulate("EVPRM", people, design=ynat.generate_design(11, blocks, das="RDRL"), seed=12)
        write_table(agents, bench.folder / "agents.csv")
        label = f"`ynat fit --model EVPRM`, {people} simulated participants × {20 * blocks:,} trials"
        bench.process(label, None, [*CLI, "fit", "agents.csv", "--model", "EVPRM", "--out", "c"])
    own = (
        f"{real}; m = ynat.MODELS['EVPRM']; m = ynat.Model('Lapse', m.priors | {{'lapse': ynat.Beta(1, 19)}}, m.terms)"
    )
    bench.call("A user's model with four parameters, 70 participants", None, own, "ynat.fit(trials, m)")
    return [
        f"The default fit of EVPRM was **{70 * bench.peer / seconds:.0f} times** as fast.",
        f"Written in logarithms, the peer took {in_logarithms:.1f} s, "
        f"and ynat was **{70 * in_logarithms / seconds:.0f} times** as fast as that.",
    ]


def books(bench: Bench) -> None:
    # A copy of the sources, so that one chapter's prose can be edited.
    copy = bench.folder / "checkout"
    shutil.copytree(HERE.parent, copy, ignore=shutil.ignore_patterns(".*", "_build", "tests", "benchmarks"))
    build = [*CLI, "build", "--data", "paper", "--out"]
    bench.process("The replication part, cold", 6, [*build, "part", "--part", "replication"], cache="part", cwd=copy)
    bench.process("`ynat build --quick`, cold", 10, [*build, "quick", "--quick"], cache="quick", cwd=copy)
    seconds, printed = bench.run("The whole book", [*build, "whole"], cache="whole", cwd=copy)
    bench.report("The whole book, cold", seconds, 30)
    bench.process("A rebuild with nothing changed", 2, [*build, "whole"], cache="whole", cwd=copy)
    with (copy / "notebooks" / "comparison.md").open("a", encoding="utf-8") as chapter:
        chapter.write("\nOne more sentence.\n")
    bench.process("A rebuild with one chapter's prose changed", 2, [*build, "whole"], cache="whole", cwd=copy)
    if "One more sentence." not in (copy / "whole" / "html" / "comparison.html").read_text(encoding="utf-8"):
        sys.exit("The edited prose did not reach the page.")
    for name, seconds in chapter_times(printed).items():
        bench.report(f"`{name}`, on one core beside another chapter", seconds, None)


def write(table: str, lines: list[str]) -> None:
    between = re.compile(rf"(?<=<!-- {table} -->\n).*?(?=<!-- /{table} -->)", re.S)
    text = between.sub(lambda _: "\n".join(["", *lines, "", ""]), PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exports", type=Path, help="A folder of raw lab.js exports. They are copied up to 74.")
    parser.add_argument("--only", choices=TABLES, help="Measure one table, with a peer of its own.")
    options = parser.parse_args()
    files = [paper.fetch(name) for name in paper.DATA]
    os.environ["YNAT_DATA_DIR"] = str(files[0].parents[1])  # so that a cold cache downloads nothing
    for table in [options.only] if options.only else TABLES:
        with tempfile.TemporaryDirectory() as folder:
            bench, machine = Bench(Path(folder)), f"On {os.cpu_count()} {platform.machine()} cores"
            if table == "learners":
                lines = [f"{machine}:", "", *learners(bench), ""]
            else:
                bench.peer = peer_fit(bench.folder)
                lines = [f"{machine}, one peer fit took {bench.peer:.1f} s."]
            if table == "fits":
                lines += fits_and_commands(bench, options.exports)
            if table == "books":
                books(bench)
            rows = growth(bench, GROWING[table]) if table in GROWING else [*HEADER, *bench.rows]
        lines.append(f"The largest process reached {bench.peak[0] / 1e9:.2f} GB, against a target of 2.")
        print(*lines, bench.peak[1], sep="\n")
        write(table, [*lines, "", *rows])


if __name__ == "__main__":
    main()
