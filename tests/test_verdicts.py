"""The rule that is printed is the rule that runs, and each cause of a gap is checked."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ynat
from ynat.analysis.behaviour import annotate
from ynat.analysis.people import behaviour_table, fit_table
from ynat.book import rules
from ynat.book.claims import Claim, grade
from ynat.book.conclusions import CENTRAL, CONCLUSIONS, OF_AGENTS, judge

ABOUT_PEOPLE = [name for name in CONCLUSIONS if name not in (*CENTRAL, OF_AGENTS)]
NOISE = np.tile([-0.01, 0.0, 0.01], 12)
STEPS = np.arange(36.0)


@pytest.fixture(scope="module")
def people(real):
    fits = [ynat.fit(real, name) for name in ynat.MODELS]
    trials = annotate(real)
    return behaviour_table(trials).join(fit_table(trials, fits[0], fits))


@pytest.mark.parametrize(
    ("rule", "first", "second", "verdict"),
    [
        (rules.Change("", ("a", "b")), 0 * STEPS, NOISE + 0.0026, "holds"),  # one-sided p = .034
        (rules.Change("", ("a", "b"), one_sided=False), 0 * STEPS, NOISE + 0.0026, "undecided"),
        (rules.Change("", ("a", "b"), sign=-1), 0 * STEPS, NOISE + 0.0026, "undecided"),
        (rules.Change("", ("a", "b"), sign=-1), 0 * STEPS, NOISE + 0.01, "contradicted"),
        (rules.Change("", ("a", "b")), STEPS, STEPS + 1, "undecided"),
        (rules.NoRise("", ("a", "b")), 0 * STEPS, NOISE, "holds"),
        (rules.NoRise("", ("a", "b")), 0 * STEPS, 30 * NOISE, "undecided"),
        (rules.NoRise("", ("a", "b")), 0 * STEPS, NOISE + 0.01, "contradicted"),
        (rules.Correlated("", ("a", "b")), STEPS, STEPS + NOISE, "holds"),
        (rules.Correlated("", ("a", "b")), STEPS, NOISE, "undecided"),
        (rules.Correlated("", ("a", "b")), STEPS, -STEPS, "contradicted"),
        (rules.NearlyEveryone("", ("a",)), STEPS < 31, 0, "holds"),
        (rules.NearlyEveryone("", ("a",)), STEPS < 30, 0, "undecided"),
        (rules.NearlyEveryone("", ("a",)), STEPS < 25, 0, "contradicted"),
        (rules.EveryoneAbove("", ("a",), floor=0), STEPS + 1, 0, "holds"),
        (rules.EveryoneAbove("", ("a",), floor=0), STEPS, 0, "contradicted"),
        (rules.NeverFarBehind("", ("a",)), STEPS - 24, 0, "holds"),  # one of eleven
        (rules.NeverFarBehind("", ("a",)), STEPS - 23, 0, "contradicted"),
        (rules.HighestIn("", ("a", "b"), group="x"), STEPS, np.repeat(["y", "x"], 18), "holds"),
        (rules.HighestIn("", ("a", "b"), group="y"), STEPS, np.repeat(["y", "x"], 18), "contradicted"),
        (rules.HighestIn("", ("a", "b"), group="x"), STEPS, np.tile(["y", "x"], 18), "undecided"),
        (rules.AlikeInGroups("", ("a", "b")), STEPS, np.tile(["y", "x"], 18), "holds"),
        (rules.AlikeInGroups("", ("a", "b")), STEPS, np.repeat(["y", "x"], 18), "contradicted"),
        (rules.Spread("", ("a", "b")), STEPS, 5, "holds"),  # the SD of the steps is 10.5
        (rules.Spread("", ("a", "b")), STEPS, 6, "undecided"),
        (rules.Spread("", ("a", "b")), STEPS, 11, "contradicted"),
    ],
)
def test_each_kind_of_rule_gives_each_of_its_verdicts(rule, first, second, verdict):
    assert rule.judge(pd.DataFrame({"a": first, "b": second})).verdict == verdict


@pytest.mark.parametrize("name", ABOUT_PEOPLE)
def test_a_rule_needs_just_as_many_people_as_it_says(people, name):
    for part in CONCLUSIONS[name].parts:
        stated = int(re.search(r"It needs (\d+) people", part.wording)[1])
        eligible = part._among(people)
        assert "it needs" in part.judge(eligible[: stated - 1]).evidence
        assert part.judge(eligible[: stated - 1]).verdict == "undecided"
        assert "it needs" not in part.judge(eligible[:stated]).evidence
        assert "It needs 77 people" in replace(part, least=77).wording


def test_the_verdicts_on_the_authors_data(people):
    verdicts = {name: judge(name, people).verdict for name in ABOUT_PEOPLE}
    assert verdicts == dict.fromkeys(ABOUT_PEOPLE, "holds") | dict.fromkeys(
        ["evprm_never_worse", "r0_same"], "contradicted"
    )


@pytest.mark.parametrize("model", ["EVPRM", "EVPM"])
def test_one_unconverged_fit_undoes_every_verdict_that_rests_on_it(people, model):
    failed = people.assign(**{f"unconverged_{model}": people.index == "5"})
    decided = {name for name in ABOUT_PEOPLE if judge(name, failed).verdict != "undecided"}
    assert decided == {*ABOUT_PEOPLE[:6], *(["above_chance"] if model == "EVPM" else [])}


def test_nothing_about_h_holds_unless_evprm_wins(people):
    beaten = people.assign(looic_EVPM=people.looic_EVPRM - 5 - people.h)
    assert judge("evprm_best", beaten).verdict == "contradicted"
    assert judge("h_opposes_beta", beaten).verdict == "undecided"


@pytest.mark.parametrize(
    ("name", "paper", "ours", "variants", "cause"),
    [
        ("a.t", "-1.62", -1.6172, {}, ""),
        ("a.p", "<.001", 0.0009, {}, ""),
        ("a.p", "<.001", 0.03, {}, "Unexplained"),
        ("a.t", "-4.58", -4.5746, {}, "Rounded twice"),
        ("a.t", "4.58", 4.5741, {}, "Unexplained"),  # one off in the last digit, and yet no rounding gives it
        ("a.sd", "6.63", 6.6358, {}, "Cut short"),
        ("a.F", "293.89", 239.894, {}, "Swapped digits"),
        ("a.F", "293.89", 251.3, {}, "Unexplained"),
        ("a.sd", "0.15", 0.186, {"without_four": 0.151}, "Computed on 66 people"),
        ("a.sd", "0.15", 0.186, {"without_four": 0.17}, "Unexplained"),
        ("a.looic", "1000.00", 1700, {"psis": 1010}, "PSIS"),
        ("a.looic", "1000.00", 1010, {"psis": 600, "stuck": 990}, "PSIS and stuck chains"),
        ("a.looic", "1000.00", 1010, {"psis": 600, "stuck": 1200}, "Explained only in part"),
        ("a.looic", "1000.00", 1200, {"psis": 1190}, "Unexplained"),
    ],
)
def test_a_cause_is_given_only_if_its_check_passes(name, paper, ours, variants, cause):
    assert grade(Claim(name, paper, ours, variants))["cause"] == cause
