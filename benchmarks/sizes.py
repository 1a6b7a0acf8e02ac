"""How each feature's time grows from a study of the usual size to one of ten times it."""

from collections.abc import Iterable, Iterator

import numpy as np
from bench import CLI, HERE, Bench, chapter_times

import ynat
from ynat.runtime.files import write_table

PEOPLE = (70, 700)
CHAPTERS_SHOWN = 8


def sizes(bench: Bench) -> list[str]:
    """The lines of a table, in peer fits."""
    bench.run("Compiling", [*CLI, "fit", "simulated", "--out", "compiled"])
    for people in PEOPLE:
        write_study(bench, people)
    usual, large = (dict(announced(features(bench, people))) for people in PEOPLE)
    books = [book(bench, people) for people in PEOPLE]
    for label in list(books[1])[: 1 + CHAPTERS_SHOWN]:
        usual[label], large[label] = (each[label] for each in books)
    rows = [
        f"| {label} | {usual[label] / bench.peer:.3g} | {seconds / bench.peer:.3g} | {seconds / usual[label]:.1f} |"
        for label, seconds in large.items()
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


def book(bench: Bench, people: int) -> dict[str, float]:
    """The whole, and then its chapters, the slowest first. Each size has a cache of its own."""
    label, question = "The whole book, cold, with a question", ["-p", "group", "group"]
    data = ["--data", f"study{people}.csv", "--covariates", f"people{people}.csv"]
    command = [*CLI, "build", *data, *question, "--out", f"book{people}"]
    seconds, printed = bench.run(f"{label}, {people} people", command, cache=f"book{people}")
    chapters = ((f"Its `{name}`", each) for name, each in chapter_times(printed).items())
    return dict(announced([(label, seconds), *chapters]))


def announced(timings: Iterable[tuple[str, float]]) -> Iterator[tuple[str, float]]:
    for label, seconds in timings:
        print(f"{label}: {seconds:.2f} s", flush=True)
        yield label, seconds
