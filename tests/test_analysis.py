"""The shared methods, against pingouin and against values worked out by hand."""

import numpy as np
import pandas as pd
import pingouin as pg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ynat
from ynat.analysis.behaviour import annotate, measures
from ynat.analysis.contrasts import regression_contrasts
from ynat.analysis.modes import second_modes
from ynat.analysis.people import behaviour_table, fit_table
from ynat.analysis.statistics import correlation, eta_interval, kruskal, paired_t


@given(st.integers(0, 10**6), st.integers(6, 60))
def test_the_quick_tests_equal_pingouins(seed, n):
    x, noise = np.random.default_rng(seed).normal(size=(2, n))
    y, groups = 0.3 + 0.5 * x + noise, np.arange(n) % 3
    ours, theirs = paired_t(x, y), pg.ttest(x, y, paired=True).iloc[0]
    assert [ours.statistic, ours.p, ours.size] == pytest.approx(theirs[["T", "p_val", "cohen_d"]].tolist())
    assert [ours.low, ours.high] == pytest.approx(theirs.CI95, abs=0.006)
    ours, theirs = correlation(x, y), pg.corr(x, y).iloc[0]
    assert [ours.statistic, ours.p] == pytest.approx([theirs.r, theirs.p_val])
    assert [ours.low, ours.high] == pytest.approx(theirs.CI95, abs=0.006)
    ours, theirs = kruskal(y, groups), pg.kruskal(pd.DataFrame({"y": y, "g": groups}), "y", "g").iloc[0]
    assert [ours.statistic, ours.p] == pytest.approx([theirs.H, theirs.p_unc])


def test_values_that_do_not_vary_give_no_test():
    assert paired_t([1, 2, 3], [2, 3, 4]) is correlation([1, 1, 1, 1], [1, 2, 3, 4]) is kruskal([1, 2], [0, 0]) is None


def test_the_measures_of_six_trials(design):
    table = design[design.trial <= 4].iloc[:6].assign(participant="a", goal=[0, 0, 20, 0, 0, 20], bonus=0)
    table["sequence"] = ["LDDL", "LD", "LLDD", "RRDD", "LDDL", "LDDL"]
    trials = annotate(table.assign(reward=[100, np.nan, 50, 30, 90, 60], rt_ms=[1000, 6000, 2000, 3000, 500, 1500]))
    assert trials.das_optimal.tolist() == [True, True, False, True, True, False]
    assert trials.expected_reward[trials.is_das].tolist() == [100, 100, 60]
    assert measures(trials).loc["a"].tolist() == [3 / 5, 55, 1600, 1, 3, 4 / 5]
    # The first half is the longer, so its counts are of its first two trials.
    assert measures(trials, "half").loc["a", 1].tolist() == [1 / 3, 45, 2000, 1, 1, 2 / 3]
    person = behaviour_table(trials).loc["a"]
    assert person[["p_das_not_optimal_half1", "p_das_not_optimal_half2", "das_most_used"]].tolist() == [0, 1, 1]
    assert person[["reward_change", "rt_ms_with_timeouts"]].tolist() == pytest.approx([30, 14000 / 6])


def test_the_table_of_fits_is_labelled_by_participant(trials):
    evprm, evpm = ynat.fit(trials), ynat.fit(trials, "EVPM").only(["sim3", "sim1", "sim2"])
    people = fit_table(annotate(trials), evprm, [evprm, evpm])
    looic = evpm.summary.set_index("participant").looic
    assert people.looic_EVPM.to_dict() == looic.to_dict()
    assert people.evprm_behind.tolist() == pytest.approx((people.looic_EVPRM - looic).clip(lower=0).tolist())


def test_two_mirrored_modes_hold_half_each(design):
    squared = ynat.Model("Squared", {"a": ynat.Normal(0, 2)}, [lambda a, is_das: a**2 * is_das])
    agents = ynat.simulate(squared, parameters={"a": [2, 0]}, design=design)
    assert second_modes(ynat.fit(agents, squared)).tolist() == pytest.approx([0.5, 0], abs=0.01)


@pytest.mark.parametrize("noncentrality", [3, 40, 900])
def test_the_interval_of_eta_squared_covers_its_true_value(noncentrality):
    observed = np.random.default_rng(0).noncentral_f(3, 60, noncentrality, 1000)
    low, high = np.transpose([eta_interval(f, 3, 60) for f in observed])
    truth = noncentrality / (noncentrality + 64)
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(0.95, abs=0.02)


def test_a_regression_contrast_is_the_paired_test_within_people_and_near_welchs_between():
    rng, people, second = np.random.default_rng(0), pd.Series(np.arange(60) // 2), np.arange(60) % 2
    group = 1.0 * (people >= 10)
    y = rng.normal(size=30)[people] * (2 - group) + 0.3 * second + rng.normal(0, 0.4, 60)
    terms = pd.DataFrame({"one": 1, "second": second, "group": group})
    contrasts = pd.DataFrame([[0, 1, 0], [0, 0, 1]], ["visit", "group"])
    outcomes = pd.DataFrame({"y": y, "constant": 1.0, "absent": np.nan})
    within = regression_contrasts(outcomes, terms.iloc[:, :2], contrasts.iloc[:1, :2], people)
    assert within.p.tolist() == pytest.approx([pg.ttest(y[1::2], y[::2], paired=True).p_val.iloc[0]])
    means = y.groupby(people).mean()
    between = regression_contrasts(outcomes, terms, contrasts, people).loc["y", "group"]
    assert between.estimate == pytest.approx(means[10:].mean() - means[:10].mean())
    welch = pg.ttest(means[10:], means[:10], correction=True).iloc[0]
    assert [between.low, between.high] == pytest.approx(welch.CI95, abs=0.1)


def test_a_regression_contrast_has_the_error_of_refitting_without_each_person():
    rng = np.random.default_rng(0)
    people, y = pd.Series(np.repeat(range(12), rng.integers(1, 4, 12))), rng.normal(size=36)
    terms = pd.DataFrame({"one": 1, "born": rng.integers(1960, 2005, 12)[people], "dose": rng.random(len(people))})
    outcomes, contrasts = pd.DataFrame({"y": y[: len(people)]}), pd.DataFrame([[0, 10, 0]], ["decade"])
    refits = [10 * np.linalg.lstsq(terms[people != out], outcomes.y[people != out])[0][1] for out in range(12)]
    found = regression_contrasts(outcomes, terms, contrasts, people).iloc[0]
    assert found.high - found.estimate == pytest.approx(stats.t.ppf(0.975, 12 - 3) * np.sqrt(11 * np.var(refits)))
    assert regression_contrasts(outcomes, terms.assign(dose=people == 5), contrasts, people).empty
