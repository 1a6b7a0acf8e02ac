"""Habit or taste?"""

from collections.abc import Callable
from itertools import permutations

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from ynat.choices import OPTIONS
from ynat.course.checking import Answer, compare, expect, expect_parameter, watching_simulations
from ynat.course.lesson_1 import VALUES, shares
from ynat.course.lesson_4 import expect_model, score, unseen_tables
from ynat.model import Model
from ynat.models import BETA, EVPM, EVPRM, proxy_value


def taste_probabilities(answer: Answer) -> None:
    cases = [
        {"values": VALUES[0], "taste": np.array([1.2, -0.5, 0.1]), "beta": 2},
        {"values": VALUES[1], "taste": np.array([0.3, 2, -1, 0.6]), "beta": 0.5},
    ]
    mistakes: dict[str, Answer] = {
        "Divide by the total.": lambda values, taste, beta: values**beta * np.exp(taste),
        "Use np.exp, so that no weight is negative.": lambda values, taste, beta: shares(values**beta * taste),
        "Multiply, don't add.": lambda values, taste, beta: shares(values**beta + np.exp(taste)),
        "Only the values are raised to beta.": lambda values, taste, beta: shares((values * np.exp(taste)) ** beta),
    }
    compare(answer, lambda values, taste, beta: shares(values**beta * np.exp(taste)), cases, mistakes)


def taste_model(answer: Answer) -> None:
    right = Model("Taste", {**EVPM.priors, "taste": BETA}, [proxy_value, lambda taste: taste])
    twice = Model("Taste", right.priors, [proxy_value, lambda taste: np.exp(taste)])
    mistakes = {"The model takes the exponential for you.": twice}
    prior = expect_model(answer, right, {"taste": 1.5 + np.sin(OPTIONS)}, mistakes).priors["taste"]
    expect("We looked at the prior of taste.", str(prior), "Normal(0, 1)")


def taste_agents(answer: Answer) -> None:
    with watching_simulations() as runs:
        table = answer(30, 1.7)
    expect("We asked for 30 agents, and counted those that you simulate.", sum(len(run.chosen.T) for run in runs), 30)
    expect("We looked at their model.", runs[0].model.name, "Taste")
    expect_parameter(runs, "beta", 4)
    expect_parameter(runs, "r0", 60)
    tastes = np.hstack([run.parameters["taste"] for run in runs]).T
    hint = "With one number for all paths, an agent has no favourite."
    expect("We looked at the shape of their tastes.", tastes.shape, (30, len(OPTIONS)), hint)
    expect("We counted the different tastes.", len(np.unique(tastes, axis=0)), 30, "Give each agent its own.")
    expect(
        "We asked for a spread of 1.7, and took the tastes' mean and SD.",
        [tastes.mean(), tastes.std()],
        [0, 1.7],
        margin=0.22,
    )
    expect(
        "We counted the rows that you return.",
        None if table is None else len(table),
        sum(run.chosen.size for run in runs),
    )


def habit_lead(answer: Answer) -> None:
    def right(table: pd.DataFrame) -> float:
        return score(EVPM, table) - score(EVPRM, table)

    mistakes: dict[str, Answer] = {
        "Lower is better, so a lead is EVPM's score minus EVPRM's.": lambda table: -right(table),
        "Take the sum, not the mean.": lambda table: right(table) / table["participant"].nunique(),
        "That is EVPRM's own score.": lambda table: score(EVPRM, table),
    }
    compare(answer, right, [{"table": table} for table in unseen_tables()], mistakes)


def on_own_path(use: Array, dealt: Array) -> float:
    return use[np.arange(len(use)), dealt].mean()


def own_share(answer: Answer) -> None:
    use = np.array([[0.5, 0.1, 0.4, 0], [0.2, 0.2, 0.25, 0.35], [0.7, 0, 0.1, 0.2]])
    mistakes: dict[str, Answer] = {
        "Each person has one path: row i goes with dealt[i].": lambda use, dealt: use[:, dealt].mean(),
        "Take the mean, not the sum.": lambda use, dealt: len(use) * on_own_path(use, dealt),
        "Take the mean over the people.": lambda use, dealt: use[np.arange(len(use)), dealt],
        "A row is a person, and a column a path.": lambda use, dealt: on_own_path(use.T[dealt], np.arange(len(use))),
    }
    cases = [{"use": use, "dealt": np.array(dealt)} for dealt in ([2, 0, 1], [1, 1, 0])]
    compare(answer, on_own_path, cases, mistakes)


def shuffle_p(answer: Answer) -> None:
    def over_all_deals(beats: Callable[[Array, float], Array]) -> Answer:
        def p(use: Array, dealt: Array, _: object) -> float:
            values = np.array([on_own_path(use, np.array(deal)) for deal in permutations(dealt)])
            return beats(values, on_own_path(use, dealt)).mean()

        return p

    # Halves and quarters add up exactly, so a tie is a tie in any order of adding.
    use = np.array([[2, 1, 1, 0], [1, 1, 0, 2], [0, 2, 1, 1], [1, 0, 2, 1]]) / 4
    deals = ([0, 3, 2, 1], [0, 0, 1, 2], [2, 1, 0, 0], [0, 3, 3, 3])
    cases = [{"use": use, "dealt": np.array(dealt), "rng": np.random.default_rng(0)} for dealt in deals]
    mistakes = {
        "Count the deals that do at least as well as the real one.": over_all_deals(np.less_equal),
        "Count the deals that do as well or better.": over_all_deals(np.less),
        "A tie counts: use >=.": over_all_deals(np.greater),
        "Shuffle inside the loop, and score the shuffled deal.": lambda *_: 1,
    }
    compare(answer, over_all_deals(np.greater_equal), cases, mistakes, margin=0.05)
