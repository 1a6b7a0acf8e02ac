"""From the task to a choice model."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from ynat.course.checking import Answer, compare, expect, expect_parameter, watching_simulations

VALUES = [np.array([20.0, 70.0, 45.0]), np.array([3.0, 1.0, 8.0, 5.0])]
PLAYS = 4000


def shares(weights: Array) -> Array:
    return weights / weights.sum()


def reward(answer: Answer) -> None:
    cases = [{"points": points, "goal": goal} for points, goal in [(13, 4), (-7, 20), (31, -3), (-60, 25), (8, 8)]]
    mistakes: dict[str, Answer] = {
        "Too many and too few cost the same.": lambda points, goal: max(0, 100 - 2 * (goal - points)),
        "Too few and too many cost the same.": lambda points, goal: max(0, 100 - 2 * (points - goal)),
        "A reward is never below 0.": lambda points, goal: 100 - 2 * abs(goal - points),
        "Each point off costs 2.": lambda points, goal: max(0, 100 - abs(goal - points)),
    }
    compare(answer, lambda points, goal: max(0, 100 - 2 * abs(goal - points)), cases, mistakes)


def das_share(answer: Answer) -> None:
    def right(table: pd.DataFrame, least: int = 4) -> float:
        return (table["sequence"] == table["default"])[table["sequence"].str.len() >= least].mean()

    tables = [
        pd.DataFrame({"sequence": ["LDDL", "RRDD", "LD", "LDDL", "", "DDLL", "LLDD"], "default": "LDDL"}),
        pd.DataFrame({"sequence": ["RDRL", "LDDL", "RDRL", "RDR", "RDRL"], "default": "RDRL"}),
    ]
    mistakes: dict[str, Answer] = {
        "Leave the time-outs out.": lambda table: right(table, 0),
        "A time-out may have up to three moves.": lambda table: right(table, 1),
        "Give a share from 0 to 1, not a percentage.": lambda table: 100 * right(table),
        "That is a count. Divide it.": lambda table: (table["sequence"] == table["default"]).sum(),
        "The DAS is in the column `default`.": lambda table: right(table.assign(default="LDDL")),
    }
    compare(answer, right, [{"table": table} for table in tables], mistakes)


def choice_probabilities(answer: Answer) -> None:
    mistakes: dict[str, Answer] = {
        "Divide by the total.": lambda values, beta: values**beta,
        "The total is that of the values raised to beta.": lambda values, beta: values**beta / values.sum(),
        "Raise to the power first, and divide afterwards.": lambda values, beta: shares(values) ** beta,
        "beta is a power: `values**beta`.": lambda values, beta: shares(values * beta),
    }
    cases = [{"values": values, "beta": beta} for values, beta in zip(VALUES, [2.5, 0.7], strict=True)]
    compare(answer, lambda values, beta: shares(values**beta), cases, mistakes)


def with_habit(values: Array, counts: Array, beta: float, h: float) -> Array:
    return shares(values**beta * (1 / h + counts))


def habit_probabilities(answer: Answer) -> None:
    cases = [
        {"values": VALUES[0], "counts": np.array([4, 0, 1]), "beta": 2, "h": 0.4},
        {"values": VALUES[1], "counts": np.array([0, 7, 2, 0]), "beta": 0.5, "h": 0.1},
    ]
    mistakes: dict[str, Answer] = {
        "Divide by the total.": lambda values, counts, beta, h: values**beta * (1 / h + counts),
        "It is 1 / h, not h.": lambda values, counts, beta, h: with_habit(values, counts, beta, 1 / h),
        "Only h is under the 1.": lambda values, counts, beta, h: shares(values**beta / (h + counts)),
        "Put 1 / h + counts in brackets.": lambda values, counts, beta, h: shares(values**beta / h + counts),
        "Multiply, don't add.": lambda values, counts, beta, h: shares(values**beta + 1 / h + counts),
        "Only the values are raised to beta.": lambda values, counts, beta, h: shares(
            (values * (1 / h + counts)) ** beta
        ),
    }
    compare(answer, with_habit, cases, mistakes)


def play(answer: Answer) -> None:
    def agent(start: float = 0, learn: Callable[[Array, Array], Array] = np.add) -> Answer:
        def played(values: Array, beta: float, h: float, rounds: int, rng: np.random.Generator) -> list[int]:
            counts, choices = np.full(len(values), start), []
            for _ in range(rounds):
                choices.append(rng.choice(len(values), p=with_habit(values, counts, beta, h)))
                counts = learn(counts, np.arange(len(values)) == choices[-1])
            return choices

        return played

    def in_many(play: Answer) -> Answer:
        def how_often(values: Array, beta: float, h: float, rounds: int, _: str) -> list[float]:
            rng = np.random.default_rng(0)
            runs = np.array([play(values, beta, h, rounds, rng) for _ in range(PLAYS)])
            is_first = runs == runs[:, :1]
            return [np.mean(runs[:, 0] == 0), is_first[:, 1].mean(), is_first.all(axis=1).mean()]

        return how_often

    choices = answer(VALUES[0], 1, 1, 7, np.random.default_rng(0))
    expect("We asked for 7 rounds, and counted the choices.", None if choices is None else np.size(choices), 7)
    counted = f"how often, in {PLAYS:,} plays, the first choice is 0, the second repeats it, and all are the same"
    cases = [
        {"values": np.array([5.0, 3.0, 4.0]), "beta": beta, "h": h, "rounds": 5, "and counted": counted}
        for beta, h in [(0.5, 1), (3, 0.3)]
    ]
    mistakes = {
        "The counts never change.": in_many(agent(learn=lambda counts, chosen: counts)),
        "Add 1 to the count, so that it keeps growing.": in_many(agent(learn=np.maximum)),
        "Start the counts at 0.": in_many(agent(start=1)),
        "beta and h are swapped.": in_many(lambda values, beta, h, *rest: agent()(values, h, beta, *rest)),
        "Draw with `rng`, in place of taking the likeliest.": lambda *_: [1, 1, 1],
    }
    compare(in_many(answer), in_many(agent()), cases, mistakes, margin=0.045)


def simulated_das_share(answer: Answer) -> None:
    for h in (0.07, 0.6):
        with watching_simulations() as runs:
            share = answer(h)
        expect("We counted the agents that you simulate.", sum(run.chosen.shape[1] for run in runs), 20)
        expect("We looked at their model.", runs[0].model.name, "EVPRM")
        for name, value in {"h": h, "beta": 5, "r0": 65}.items():
            expect_parameter(runs, name, value)
        is_das = np.hstack([run.chosen == run.schedule.das_index[:, None] for run in runs])
        expect(f"We tried it with h = {h}, and worked out your agents' share.", share, is_das.mean())
