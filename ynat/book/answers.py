"""Results in words: the answer to a researcher's own question, and what the checks found."""

import pandas as pd

from ynat.analysis.forced import direction
from ynat.book.conclusions import CONCLUSIONS
from ynat.book.question import Question
from ynat.book.rules import ALPHA
from ynat.book.words import LABELS, counted, listed, literal, number, p_is, readable
from ynat.inference.population.result import Population


def restated(question: Question | None) -> str:
    if question is None:
        return "This run asks no such question. Name a column with `-p group`, or give a `formula`."
    planned = f"The planned outcome is {LABELS[question.outcome]}." if question.outcome else "No outcome was planned."
    levels = f" Each level of {literal(question.by)} has its own parameters." if question.by else ""
    return (
        f"The question is about {literal(question.predictor)}, under the model {question.model.name} and the formula "
        f"{literal(question.formula)}.{levels} {planned}"
    )


def excluded(counts: pd.DataFrame) -> str:
    """`counts` is as `exclusions_by` gives it."""
    if not counts["excluded"].any():
        return "Nobody was excluded."
    each = (f"{row.excluded} of {row.read} in {literal(level)}" for level, row in counts.iterrows())
    return f"The exclusion rules removed {listed(each)}."


def answer(
    question: Question, population: Population, contrasts: pd.DataFrame, probability: float, tests: pd.DataFrame
) -> str:
    """From the planned outcome alone, or else from the parameters. `tests` are those of the behavioural measures."""
    if question.outcome and question.outcome not in question.model.priors:
        return _of_a_measure(question, tests)
    asked = contrasts[contrasts["parameter"] == question.outcome] if question.outcome else contrasts
    clear = asked[asked["low"] * asked["high"] > 0]
    related = listed((LABELS[name] for name in clear["parameter"].unique()), "")
    subject = f"Under {question.model.name}, {literal(question.predictor)}"
    if related:
        sentences = [f"{subject} is related to {related}."]
    else:
        outcome = LABELS[question.outcome] if question.outcome else "any parameter"
        sentences = [f"{subject} is not clearly related to {outcome}, which does not show that there is no effect."]
    for row in (asked if question.outcome else clear).itertuples():
        sentences.append(
            f"For {literal(row.contrast)}, the difference in {_on_scale(question, row.parameter)} is "
            f"{number(row.mean)}, with a {100 * probability:.3g}% interval of {_interval(row.low, row.high)} "
            f"(d = {number(row.d)} {_interval(row.d_low, row.d_high)})."
        )
    if not population.converged:
        sentences.append(f"But this fit failed its checks ({population.trouble}), so don't rely on it.")
    return " ".join(sentences)


def _of_a_measure(question: Question, tests: pd.DataFrame) -> str:
    label, subject = LABELS[question.outcome], literal(question.predictor)
    if (rows := tests[tests.index.get_level_values("outcome") == question.outcome]).empty:
        return f"The planned outcome, {label}, was not recorded or does not vary, so it can't be tested."
    verb = "is" if (rows["p"] < ALPHA / len(rows)).any() else "is not clearly"
    corrected = f", after Bonferroni's correction for {len(rows)} contrasts" if len(rows) > 1 else ""
    sentences = [f"{subject} {verb} related to {label}{corrected}."]
    for (_, contrast), row in rows.iterrows():
        sentences.append(
            f"For {literal(contrast)}, the difference is {readable(row.estimate)}, 95% CI "
            f"[{readable(row.low)}, {readable(row.high)}], {p_is(row.p)}, d = {number(row.d)}."
        )
    return " ".join(sentences)


def of_forcing(effect: pd.Series, reached: pd.DataFrame) -> str:
    """From `forced_effect` and `dropout`."""
    size, low, high = (number(100 * value, 1) for value in (abs(effect["effect"]), effect["low"], effect["high"]))
    evidence = f"(95% CI [{low}, {high}], {p_is(effect['p'])}, n = {effect['n']:.0f})"
    if not direction(effect):
        signed = number(100 * effect["effect"], 1)
        found = f"did not clearly change its share of the later free choices: the estimate is {signed}"
    else:
        found = f"{'raised' if effect['effect'] > 0 else 'lowered'} its share of the later free choices by {size}"
    began, chose, finished = reached.sum()
    caution = (
        " If people left because they disliked their path, that alone could give an effect." if chose < began else ""
    )
    return (
        f"Being forced to repeat a path {found} percentage points {evidence}. "
        f"Of {began} who began, {chose} went on to choose and {finished} finished.{caution}"
    )


def of_set_ups(graded: pd.DataFrame) -> str:
    """`graded` has a verdict for each conclusion and set-up. The first set-up is the one that others depart from."""
    changes = [
        f"\n- “{CONCLUSIONS[name].topic}”, from *{row.iloc[0]}* to "
        + listed(f"*{verdict}* under “{label}”" for label, verdict in row[row != row.iloc[0]].items())
        for name, row in graded.iterrows()
        if row.nunique() > 1
    ]
    if not changes:
        return "No verdict changes between the set-ups."
    count = counted(len(changes), "changes", "change")
    return f"Of these {len(graded)} verdicts, {count} with the set-up:\n{''.join(changes)}"


def checks(population: Population, analysed: int) -> str:
    found, people = population.diagnostics, population.members["participant"].nunique()
    lacking = f" It leaves out {analysed - people} who lack a predictor." if people < analysed else ""
    outcome = "passed" if population.converged else "failed"
    return (
        f"The hierarchical fit is of {counted(people, 'participant')}.{lacking} It {outcome} [its checks](methods.md): "
        f"R-hat is at most {found['r_hat']:.3f}, with at least {found['ess']:,.0f} effective draws, and its one "
        f"approximation is estimated to move a result by up to {found['error']:.2f} posterior SDs."
    )


def _on_scale(question: Question, name: str) -> str:
    scale = {(0.0, 1.0): "logit ", (0.0, float("inf")): "log "}.get(question.model.priors[name].bounds, "")
    return scale + LABELS[name]


def _interval(low: float, high: float) -> str:
    return f"[{number(low)}, {number(high)}]"
