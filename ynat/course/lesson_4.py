"""Build your own model."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from ynat.choices import OPTIONS
from ynat.course.checking import Answer, WrongAnswer, compare, expect
from ynat.design import generate_design
from ynat.inference.fit import Fit, fit
from ynat.model import Model
from ynat.models import BETA, EVM, EVPM, EVPRM, R0, proxy_value
from ynat.simulation import simulate


def split(answer: Answer) -> None:
    def whose(split: Answer) -> Answer:
        def rows(table: pd.DataFrame, people: np.ndarray) -> str | None:
            parts = split(table, people)
            return parts and " and ".join(f"a table of {sorted(part['participant'])}" for part in parts)

        return rows

    def by(first: slice, second: slice) -> Answer:
        return whose(lambda table, people: [table[table["participant"].isin(people[each])] for each in (first, second)])

    even, odd = slice(0, None, 2), slice(1, None, 2)
    mistakes = {
        "The table to develop on comes first.": by(odd, even),
        "Take every second person, not the first half.": by(slice(2), slice(2, None)),
        "Someone who is not in `people` belongs in neither table.": whose(
            lambda table, people: [table[table["participant"].isin(people[even]) == is_in] for is_in in (True, False)]
        ),
        "Split the people, not the rows.": whose(lambda table, people: (table[even], table[odd])),
    }
    case = {"table": pd.DataFrame({"participant": list("aabcccdee")}), "people": np.array(list("dacb"))}
    compare(whose(answer), by(even, odd), [case], mistakes)


def sticky(answer: Answer) -> None:
    mistakes: dict[str, Answer] = {
        "Only the last choice gets `stay`, so multiply.": lambda last, stay: last + stay,
        "The model takes the exponential for you.": lambda last, stay: np.exp(stay * last),
    }
    cases = [{"last": np.array([0.0, 0, 1]), "stay": 1.7}, {"last": np.array([1.0, 0]), "stay": -0.4}]
    compare(answer, lambda last, stay: stay * last, cases, mistakes)


def expect_model(
    answer: Answer, right: Model, values: Mapping[str, np.ndarray], mistakes: Mapping[str, Model]
) -> Model:
    """The student's model, once it has the same name, parameters and choice probabilities, given these `values`."""
    if not isinstance(model := answer(), Model):
        expect("We looked at what you return.", model, "a ynat.Model")
    expect("We looked at its name.", model.name, right.name)
    expect("We looked at its parameters.", ", ".join(sorted(model.priors)), ", ".join(sorted(right.priors)))
    for name, prior in {"beta": BETA, "r0": R0}.items():
        expect(f"We looked at the prior of {name}.", str(model.priors[name]), str(prior))
    seen = {"reward": 20.0 + 2 * OPTIONS, "is_das": OPTIONS == 3, "tried": OPTIONS % 3 == 1, "count": OPTIONS % 5}
    seen |= {"last": 1.0 * (OPTIONS == 1), "beta": np.array(2.0), "r0": np.array(55.0), **values}

    def probabilities(model: Model) -> Answer:
        return lambda _: model.probabilities(model.derive(dict(seen)), OPTIONS.shape)

    alike = {hint: probabilities(mistake) for hint, mistake in mistakes.items()}
    compare(
        probabilities(model), probabilities(right), [{"trial": "one that we made up, for its 36 probabilities"}], alike
    )
    return model


def sticky_model(answer: Answer) -> None:
    right = Model("Sticky", {**EVPM.priors, "stay": BETA}, [proxy_value, lambda last, stay: stay * last])
    prior = expect_model(answer, right, {"stay": np.array(1.3)}, {}).priors["stay"]
    low, high = prior.quantile([0.01, 0.99])
    if not low < 0 < high:
        raise WrongAnswer(
            f"Your prior for stay, {prior}, has 98% between {low:.2g} and {high:.2g}. Both signs should be plausible."
        )


def fade(answer: Answer) -> None:
    mistakes: dict[str, Answer] = {
        "That is 70% of the way.": lambda trace, chosen: trace + 0.7 * (chosen - trace),
        "The old trace has to fade, too.": lambda trace, chosen: trace + 0.3 * chosen,
        "Only 30% of `chosen` comes in.": lambda trace, chosen: 0.7 * trace + chosen,
        "That is the step. Add it to the trace.": lambda trace, chosen: 0.3 * (chosen - trace),
    }
    cases = [{"trace": np.array([0.15, 0.6, 0.25]), "chosen": np.eye(3)[place]} for place in (0, 1)]
    compare(answer, lambda trace, chosen: trace + 0.3 * (chosen - trace), cases, mistakes)


def score(model: Model, table: pd.DataFrame) -> float:
    return fit(table, model).summary["looic"].sum()


@cache
def unseen_tables() -> list[pd.DataFrame]:
    values = {"h": 0.5, "beta": 3, "r0": 60}
    return [simulate(EVPRM, size, parameters=values, design=generate_design(size, 3), seed=size) for size in (2, 3)]


def saving(answer: Answer, to_beat: Fit) -> None:
    def ratio(model: Model, table: pd.DataFrame) -> float:
        return score(model, table) / score(EVPRM, table)

    earlier = to_beat.summary["looic"].sum()
    mistakes: dict[str, Answer] = {
        "Fit EVPRM to `table` too. `to_beat` is of other people.": lambda *case: 1 - score(*case) / earlier,
        "That is what is left, not what is saved.": ratio,
        "A lower LOOIC is a positive saving.": lambda *case: ratio(*case) - 1,
        "Divide by EVPRM's score.": lambda *case: 1 / ratio(*case) - 1,
        "Give a share, not a percentage.": lambda *case: 100 * (1 - ratio(*case)),
    }
    cases = [{"model": model, "table": table} for model, table in zip((EVPM, EVM), unseen_tables(), strict=True)]
    compare(answer, lambda *case: 1 - ratio(*case), cases, mistakes)


def my_model(answer: Answer, develop: pd.DataFrame, rivals: Sequence[Fit], must_win: bool) -> None:
    """The first of `rivals` is EVPRM. Only on the paper's data is it known that they can be beaten."""
    if not isinstance(model := answer(), Model):
        expect("We looked at what you return.", model, "a ynat.Model")
    yours, theirs = score(model, develop), {each.model.name: each.summary["looic"].sum() for each in rivals}
    for name in (name for name, value in theirs.items() if np.isclose(yours, value)):
        raise WrongAnswer(f"Your model scores just as {name} does, {yours:,.0f}. Give it an idea of your own.")
    guessing = 2 * np.log(len(OPTIONS)) * rivals[0].summary["trials"].sum()
    bars = theirs if must_win else {"halfway from guessing to EVPRM": (guessing + theirs["EVPRM"]) / 2}
    if not yours < bars[lowest := min(bars, key=bars.__getitem__)]:
        raise WrongAnswer(f"Your model's LOOIC is {yours:,.0f}. It has to be below {bars[lowest]:,.0f} ({lowest}).")
