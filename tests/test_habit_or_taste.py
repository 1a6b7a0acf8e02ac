"""The methods of the second part, where the answer is known."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ynat
from ynat.analysis import regression
from ynat.analysis.ceiling import ceiling, describe
from ynat.analysis.cohorts import Pool
from ynat.analysis.forced import exposure_table
from ynat.analysis.order import CONSTANTS, Leftovers, by_order, order_table, order_test, overall_p
from ynat.analysis.tastes import fit_weights, with_tastes
from ynat.analysis.twins import play_as, twin_table
from ynat.book.conclusions import judge
from ynat.choices import choices_of, trials_of
from ynat.history import fixed_features, replay
from ynat.model import BUILT_IN_MEMORIES

DESIGN = ynat.generate_design(8, blocks=8)
KINDS = with_tastes(len(DESIGN))
LINEAR = ynat.Model(
    "Linear",
    {"sight": ynat.Normal(4, 1), "stay": ynat.Normal(1.5, 0.5)},
    [lambda reward, last, sight, stay: sight * reward / 100 + stay * last],
)


def tasteful(kind, count, seed, design=DESIGN):
    rng, model = np.random.default_rng(seed), KINDS[kind]
    values = {"precision": 4, "novelty": -1.5, "more_precision": 1, "more_novelty": -0.5, "stay": 1}
    values |= {"taste": rng.normal(0, 1.3, (count, 36)), "drift": rng.normal(0, 3, (count, 36))}
    values = {name: values[name] for name in model.priors}
    return ynat.simulate(model, parameters=values, design=design, seed=seed), values


def test_the_built_in_memories_equal_their_own_updates_across_restarts(trials):
    model = ynat.Model("All", {}, [lambda count, tried, last: 0.0])
    for each in trials_of(trials.assign(part=trials.block // 3), restart="part"):
        seen = fixed_features(model, each.completed)
        for name, path in replay(
            model, list(BUILT_IN_MEMORIES), each.completed, {"chosen": seen["chosen"]}, {}
        ).items():
            np.testing.assert_array_equal(seen[name], path[..., 0])


def test_a_regression_agrees_with_the_exact_fit():
    agents = ynat.simulate(LINEAR, 4, design=DESIGN)
    exact = ynat.fit(agents, LINEAR)
    for choices, posterior in zip(choices_of(agents), exact.posteriors.values(), strict=True):
        found = regression.Regression.of(LINEAR, choices).fit(np.array([4, 1.5]), np.array([1, 0.5]))
        assert found.log_evidence == pytest.approx(posterior.log_evidence, abs=0.02)
        assert found.weights == pytest.approx(list(posterior.mean.values()), abs=0.03)
        assert np.diag(np.linalg.inv(found.curvature)) ** 0.5 == pytest.approx(list(posterior.sd.values()), rel=0.03)


def test_a_regression_fails_loudly(monkeypatch, trials):
    squared = ynat.Model("Squared", {"a": ynat.Normal(0, 1)}, [lambda a, is_das: a**2 * is_das])
    for model in (squared, ynat.MODELS["EVPM"]):
        with pytest.raises(ynat.YnatError, match="not a weighted sum"):
            regression.Regression.of(model, choices_of(trials)[0])
    monkeypatch.setattr(regression, "MOST_STEPS", 2)
    with pytest.raises(ynat.YnatError, match="did not converge"):
        order_table(trials)


def test_tastes_and_their_drift_are_recovered():
    model = with_tastes(4000)["Drifting taste"]
    taste, drift = np.random.default_rng(0).normal(0, 1, (2, 1, 36))
    values = {"precision": 2, "novelty": -1, "more_precision": 0, "more_novelty": 0, "taste": taste, "drift": drift}
    found = fit_weights(ynat.simulate(model, parameters=values, design=ynat.generate_design(1, 200)), model).iloc[0]
    assert [found.precision, found.novelty] == pytest.approx([2, -1], abs=0.2)
    assert np.corrcoef(found.taste, taste[0])[0, 1] > 0.95
    assert np.corrcoef(found.drift, drift[0])[0, 1] > 0.7


def test_the_statistic_of_order_equals_a_plain_loop():
    rng = np.random.default_rng(0)
    counts, unexplained = 1.0 * rng.poisson(2, (4, 36)), rng.normal(size=(4, 36))
    orders = np.array(list(permutations(range(4))))
    expected = [
        [
            sum(unexplained[b] @ np.log(c + counts[order[:k]].sum(axis=0)) for k, b in enumerate(order))
            for order in orders
        ]
        for c in CONSTANTS
    ]
    found = by_order(Leftovers(np.arange(4), counts, unexplained, 0), orders)
    np.testing.assert_allclose(found, expected)
    assert order_test(pd.Series([found])).p.tolist() == [np.mean(np.array(each) >= each[0]) for each in expected]


@pytest.mark.parametrize("kind", ["Fixed taste", "Sticky taste"])
def test_the_test_of_order_keeps_its_level_under_fixed_tastes(kind):
    people = order_table(tasteful(kind, 600, 1)[0], 100)
    p = np.array([overall_p(people.by_order[start : start + 10]) for start in range(0, 600, 10)])
    assert (p <= 0.05).mean() < 0.12
    assert people.stay.mean() == pytest.approx(1 if kind == "Sticky taste" else 0, abs=0.2)


def test_the_central_claims_on_free_choices():
    def verdicts(trials):
        people = twin_table(trials.assign(twin_of="a"), list(ynat.MODELS.values()), np.arange(1, 9), None)
        return [judge(name, people).verdict for name in ("repetition_bias", "not_strategy")]

    habit = ynat.simulate("EVPRM", 40, parameters={"h": 0.7, "beta": 3, "r0": 70}, design=DESIGN, seed=2)
    assert verdicts(habit) == ["undecided", "holds"]
    assert verdicts(tasteful("Fixed taste", 40, 3)[0]) == ["undecided", "undecided"]
    assert verdicts(tasteful("Drifting taste", 40, 4)[0]) == ["undecided", "holds"]


def test_forced_trials_decide_the_central_claim_and_twins_do_not_inherit_their_effect():
    design = ynat.assign(ynat.generate_design(1, blocks=4), forced=30, seed=2)
    habit = ynat.simulate("EVPRM", 35, parameters={"h": 0.5, "beta": 4, "r0": 60}, design=design)
    averse = ynat.Model("Averse", {}, [lambda count: -1.0 * count])
    assert judge("repetition_bias", exposure_table(habit)).verdict == "holds"
    assert judge("repetition_bias", exposure_table(ynat.simulate(averse, 35, design=design))).verdict == "contradicted"

    versions = [(plan.drop(columns="participant"), 1) for _, plan in design.groupby("participant")]
    model = KINDS["Fixed taste"]
    twins = play_as(fit_weights(habit, model), model, versions, 2, None, np.random.default_rng(0))
    assert set(twins.groupby("twin_of").participant.nunique()) == {2}
    assert judge("repetition_bias", exposure_table(twins)).verdict == "undecided"


def test_the_monte_carlo_errors_are_those_seen_over_fresh_pools():
    rng, shares, means = np.random.default_rng(0), [], []
    own = np.repeat(rng.normal(0, 3, 16), 8)
    for _ in range(120):
        pool = Pool(pd.DataFrame({"twin_of": np.repeat(range(16), 8), "x": own + rng.normal(size=128)}), 60)
        z = pool.each(lambda cohort: {"z": 4 * (cohort.x.mean() - own.mean())})
        shares.append(pool.share(z > 0.5).loc["z"])
        means.append(pool.mean(z).loc["z"])
    for found, truth in ((pd.DataFrame(shares), stats.norm.sf(0.5)), (pd.DataFrame(means), 0)):
        assert found.value.mean() == pytest.approx(truth, abs=3 * found.value.sem())
        assert found.se.mean() == pytest.approx(found.value.std(), rel=0.2)


@pytest.fixture(scope="module")
def linear_players():
    agents = ynat.simulate(LINEAR, 30, design=DESIGN, seed=5)
    everyone = {each.key: each for each in trials_of(agents, ["obtained"])}
    return agents, everyone, pd.Series(np.arange(30) % 3, list(everyone))


def test_cross_validation_finds_the_true_priors_without_seeing_the_held_out(linear_players):
    agents, everyone, fold = linear_players
    found = regression.cross_validated(LINEAR, everyone, fold)
    under_the_truth = ynat.fit(agents, LINEAR, loo=False).summary.log_evidence.sum()
    assert found.log_evidence.sum() == pytest.approx(under_the_truth, abs=6)
    swapped = regression.cross_validated(LINEAR, everyone | {"sim04": everyone["sim02"]}, fold)
    is_same = np.isclose(found.log_evidence, swapped.log_evidence, rtol=0, atol=1e-9)
    assert fold.index[is_same].tolist() == fold.index[fold == fold["sim04"]].drop("sim04").tolist()


def test_the_trees_come_near_the_truth_and_never_pass_it(linear_players):
    agents, everyone, fold = linear_players
    truth = 0
    for (_, own), choices in zip(agents.groupby("participant"), everyone.values(), strict=True):
        seen = fixed_features(LINEAR, choices)
        log_weight = own.true_sight.iloc[0] * seen["reward"] / 100 + own.true_stay.iloc[0] * seen["last"]
        truth += special.log_softmax(log_weight, axis=1)[seen["chosen"]].sum()
    guessing = -np.log(36) * len(agents)
    assert 0.75 < (ceiling(everyone, fold, trees=50).sum() - guessing) / (truth - guessing) < 1


def test_the_trees_are_told_nothing_of_the_trial_that_they_predict(linear_players):
    own = linear_players[0][:160]
    other = own.assign(sequence=own.sequence.where(own.index < 90, "RRDD"), reward=own.reward.where(own.index < 90, 3))
    before, after = (describe(next(trials_of(each, ["obtained"])))[0] for each in (own, other))
    np.testing.assert_array_equal(before[:91], after[:91])
    assert (before[91] != after[91]).any()


def test_the_true_value_takes_every_rank_among_the_draws_equally_often(design):
    """Simulation-based calibration of the default fit."""
    agents = ynat.simulate("EVPRM", 280, design=design, seed=6)
    fit, truth = ynat.fit(agents, loo=False), agents.groupby("participant").first()
    ranks = pd.DataFrame(
        {name: (draws < truth.loc[agent, f"true_{name}"]).sum() for name, draws in fit.draws(agent, 99).items()}
        for agent in truth.index
    )
    assert min(stats.chisquare(np.bincount(ranks[name] // 10, minlength=10)).pvalue for name in ranks) > 0.005
