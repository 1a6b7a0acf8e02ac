"""Models that use the table's own columns, and the reward that was obtained."""

import numpy as np
import plain
import pytest
from scipy import special

import ynat

PRIORS = {"rate": ynat.Beta(2, 2), "gain": ynat.Gamma(2, 0.4), "tense": ynat.Normal(0, 2)}
LEARNER = ynat.Model(
    "Learner",
    PRIORS,
    [lambda q, gain: gain * q, lambda is_das, stress, tense: tense * stress * is_das],
    {"q": ynat.Memory(lambda q, chosen, obtained, rate: q + rate * chosen * (obtained / 100 - q), start=0.5)},
)


@pytest.fixture
def agents():
    design = ynat.generate_design(2).assign(Stress=np.random.default_rng(0).normal(size=320))
    return ynat.simulate(LEARNER, 4, parameters={"rate": 0.6, "gain": 8, "tense": 1.5}, design=design)


def plain_log_p(trials, rate, gain, tense):
    q, found = dict.fromkeys(plain.PATHS, 0.5), []
    for row in trials[trials.sequence.str.len() == 4].itertuples():
        weights = {moves: gain * q[moves] + tense * row.Stress * (moves == row.default) for moves in q}
        found.append(weights[row.sequence] - special.logsumexp(list(weights.values())))
        q[row.sequence] += rate * (row.reward / 100 - q[row.sequence])
    return found


def test_the_likelihood_equals_a_plain_loop_and_a_time_out_needs_no_values(agents):
    one, values = agents[:60].copy(), {"rate": 0.3, "gain": 4.0, "tense": -1.0}
    one.loc[7, ["sequence", "points", "reward", "Stress"]] = ["L", np.nan, 0, np.nan]
    fit = ynat.fit(one, LEARNER)
    found = fit.likelihood("sim1").pointwise({name: np.array([value]) for name, value in values.items()})
    np.testing.assert_allclose(found[:, 0], plain_log_p(one, **values))
    assert fit.trialwise().entropy.isna().tolist() == [row == 7 for row in range(60)]


def test_simulated_learners_are_recovered(agents):
    summary = ynat.fit(agents, LEARNER).summary
    for name in PRIORS:
        assert ((summary[f"{name}_mean"] - agents[f"true_{name}"][0]).abs() < 3.5 * summary[f"{name}_sd"]).all()
    assert (summary.tense_sd < 0.5).all()


def test_the_pymc_model_sees_the_same_columns(agents):
    from ynat.inference.nuts import pymc_model

    values = {"rate": 0.3, "gain": 4.0, "tense": -1.0}
    graph = pymc_model(ynat.fit(agents[:30], LEARNER).likelihood("sim1"))
    found = graph["choices"].eval({graph[name]: value for name, value in values.items()}, mode="FAST_COMPILE")
    assert found == pytest.approx(sum(plain_log_p(agents[:30], **values)))


def test_reward_stays_the_expected_one_and_block_is_a_column(agents):
    model = ynat.Model("Late", {"a": ynat.Normal(0, 1)}, [lambda a, reward, block: a * block * reward / 1000])
    bare = agents.drop(columns=["points", "reward"])
    assert ynat.fit(agents, model).means.equals(ynat.fit(bare, model).means)
    assert model.columns == ("block",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="Stress"), "no column 'stress'"),
        (lambda table: table.drop(columns="reward"), "no column 'reward'"),
        (lambda table: table.assign(Stress="high"), "1,280 have none"),
        (
            lambda table: table.assign(Stress=table.Stress.mask(table.index == 345)),
            "participant sim2, block 2, trial 6",
        ),
    ],
)
def test_a_missing_column_or_value_is_explained(agents, change, message):
    with pytest.raises(ynat.YnatError, match=message):
        ynat.fit(change(agents), LEARNER)


def test_simulating_needs_the_column_in_the_design():
    with pytest.raises(ynat.YnatError, match="no column 'stress'"):
        ynat.simulate(LEARNER, 1)
