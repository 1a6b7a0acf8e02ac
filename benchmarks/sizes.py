"""How each feature's time grows from a study of the usual size to one of ten times it."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from bench import CLI, HERE, Bench, chapter_times

import ynat
from ynat.runtime.files import write_table

PEOPLE = (70, 700)
MOST_ROWS = 9


def growth(bench: Bench, measure: Callable[[Bench, int], Iterable[tuple[str, float]]]) -> list[str]:
    """The lines of a table, in peer fits."""
    bench.run("Compiling", [*CLI, "fit", "simulated", "--out", "compiled"])
    seconds: dict[int, dict[str, float]] = {}
    for people in PEOPLE:
        write_study(bench, people)
        seconds[people] = dict(measure(bench, people))
        print(people, seconds[people], flush=True)
    usual, large = seconds.values()
    rows = [
        f"| {label} | {usual[label] / bench.peer:.3g} | {each / bench.peer:.3g} | {each / usual[label]:.1f} |"
        for label, each in list(large.items())[:MOST_ROWS]
    ]
    return [f"| Work | {PEOPLE[0]} people | {PEOPLE[1]} people | Growth |", "|---|---|---|---|", *rows]


def write_study(bench: Bench, people: int) -> None:
    """Simulated agents on 35 versions with forced trials, with a file of covariates."""
    design = ynat.assign(ynat.generate_design(21, 14, das="RDRL"), forced=40, seed=21)
    agents = ynat.simulate("EVPRM", people, parameters={"beta": np.linspace(1, 8, people)}, design=design, seed=22)
    covariates = agents[["participant"]].drop_duplicates().assign(group=np.resize(["a", "b"], people))
    write_table(agents.assign(session=1 + (agents["block"] > 9)), bench.folder / f"study{people}.csv")
    write_table(covariates, bench.folder / f"people{people}.csv")


def features(bench: Bench, people: int) -> Iterator[tuple[str, float]]:
    study, covariates = f"study{people}.csv", f"people{people}.csv"
    read = f"trials = ynat.read_trials({study!r}, covariates={covariates!r})"
    for label, setup, timed in [
        ("`read_trials` with covariates", "ynat.read_trials", read),
        ("`fit` by session, with a restart", read, "ynat.fit(trials, by='session', restart='session')"),
        ("`Fit.trialwise`", f"{read}; fit = ynat.fit(trials)", "fit.trialwise()"),
        ("`forced_effect`", read, "ynat.forced_effect(trials)"),
        ("`sample_size`", f"{read}; h = trials.groupby('participant').true_h.first()", "ynat.sample_size(h - 0.4)"),
    ]:
        yield label, bench.statement(f"{label}, {people} people", setup, timed)
    data = [study, "--covariates", covariates]
    fit = ["fit", *data, "--out", f"fit{people}", "--model"]
    for label, arguments in {
        "`ynat check --covariates`": ["check", *data],
        "`ynat fit --by session --trialwise`": [*fit, "EVPRM", "--by", "session", "--trialwise"],
        "`ynat fit --formula group`": [*fit, "EVPRM", "--formula", "group"],
        "`ynat fit --model FILE.py:NAME`, a learner": [*fit, f"{HERE / 'learners.py'}:SATURATING"],
    }.items():
        yield label, bench.run(f"{label}, {people} people", [*CLI, *arguments])[0]


def whole_book(bench: Bench, people: int) -> Iterator[tuple[str, float]]:
    """The whole, and then its chapters, the slowest first. Each size has a cache of its own."""
    label, question = "The whole book, cold, with a question", ["-p", "group", "group"]
    data = ["--data", f"study{people}.csv", "--covariates", f"people{people}.csv"]
    command = [*CLI, "build", *data, *question, "--out", f"book{people}"]
    seconds, printed = bench.run(f"{label}, {people} people", command, cache=f"book{people}")
    yield label, seconds
    yield from ((f"Its `{name}`", each) for name, each in chapter_times(printed).items())
