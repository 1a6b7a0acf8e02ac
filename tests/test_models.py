import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import ynat
from ynat.choices import Schedule, choices_of
from ynat.inference.likelihood import Likelihood
from ynat.models import BETA, EVPM, EVPRM, R0, proxy_value
from ynat.simulation import play

VALUES = {"beta": st.floats(0.01, 20), "r0": st.floats(1, 120), "h": st.floats(0.001, 1), "b_das": st.floats(0, 200)}
KERNEL = ynat.Model(
    "Kernel",
    {"beta": BETA, "r0": R0, "rate": ynat.Beta(2, 4), "pull": ynat.Normal(2, 1), "lapse": ynat.Beta(1, 19)},
    [proxy_value, lambda trace, pull: pull * trace, lambda last, is_das: 0.3 * last * np.logical_not(is_das)],
    {"trace": ynat.Memory(lambda trace, chosen, rate: trace + rate * (chosen - trace), per_block=True)},
)


def pointwise(model, trials, **values):
    return Likelihood(model, choices_of(trials)[0]).pointwise({k: np.array([v]) for k, v in values.items()})[:, 0]


@pytest.mark.parametrize("name", ynat.MODELS)
@given(values=st.fixed_dictionaries(VALUES), seed=st.integers(0, 1000))
def test_likelihood_equals_a_plain_loop(design, name, values, seed):
    trials = ynat.simulate("EVM", 1, parameters={"beta": 0.01}, design=design, seed=seed)
    trials.loc[[0, 10, 25], "sequence"] = ["", "L", "LDD"]
    values = {key: values[key] for key in ynat.MODELS[name].priors}
    expected = np.log(plain.probabilities(trials, name, **values))
    np.testing.assert_allclose(pointwise(ynat.MODELS[name], trials, **values), expected, rtol=1e-8, atol=1e-9)


def test_a_lapse_mixes_in_chance(trials):
    model = ynat.Model("Lapse", EVPM.priors | {"lapse": ynat.Beta(1, 9)}, EVPM.terms)
    values, one = {"beta": 4, "r0": 60, "lapse": 0.2}, trials[:40]
    np.testing.assert_allclose(np.exp(pointwise(model, one, **values)), plain.probabilities(one, "EVPM", **values))


@pytest.mark.parametrize("model", [*ynat.MODELS.values(), KERNEL], ids=lambda model: model.name)
def test_simulation_and_likelihood_agree(model, design):
    values = {name: float(prior.quantile(0.6)) for name, prior in model.priors.items()}
    steps = list(play(model, Schedule.of(design), values, 1, np.random.default_rng(0)))
    trials = design.assign(participant="a", sequence=[list(plain.PATHS)[step.chosen[0]] for step in steps])
    expected = [step.probabilities[step.chosen[0], 0] for step in steps]
    np.testing.assert_allclose(np.exp(pointwise(model, trials, **values)), expected)


def test_agents_choose_with_the_models_probabilities(design):
    first = ynat.simulate("EVPM", 20_000, parameters={"beta": 3, "r0": 50}, design=design[:1]).sequence
    expected = [plain.probabilities(design[:1].assign(sequence=moves), "EVPM", 3, 50)[0] for moves in plain.PATHS]
    assert stats.chisquare(first.value_counts()[list(plain.PATHS)], 20_000 * np.array(expected)).pvalue > 0.01


@pytest.mark.parametrize("model", [EVPRM, ynat.MODELS["EVPBM"], ynat.MODELS["EVM"], KERNEL], ids=lambda m: m.name)
def test_the_pymc_model_has_the_same_likelihood(model, trials):
    from ynat.inference.nuts import pymc_model

    values = {name: float(prior.quantile(0.4)) for name, prior in model.priors.items()}
    graph = pymc_model(Likelihood(model, choices_of(trials)[0]))
    found = graph["choices"].eval({graph[name]: value for name, value in values.items()}, mode="FAST_COMPILE")
    assert found == pytest.approx(pointwise(model, trials, **values).sum())


def test_a_huge_beta_neither_underflows_nor_overflows(design):
    one = design[:1].assign(participant="a", sequence="RRDD", bonus=0)
    das = 100 - 2 * abs(one.goal[0])
    assert pointwise(EVPM, one, beta=5000, r0=50) == pytest.approx(5000 * np.log(50 / das))
    both = design[:2].assign(participant="a", sequence="LDDL", bonus=0, goal=[0, 45])
    assert pointwise(EVPM, both, beta=5000, r0=10) == pytest.approx([0, -np.log(36)])


@pytest.mark.parametrize(
    ("prior", "reference"),
    [
        (ynat.Gamma(55, 0.75), stats.gamma(55, scale=1 / 0.75)),
        (ynat.Beta(0.5, 3), stats.beta(0.5, 3)),
        (ynat.Normal(1, 2), stats.norm(1, 2)),
        (ynat.LogNormal(1, 2), stats.lognorm(2, scale=np.e)),
    ],
)
def test_priors_match_scipy(prior, reference):
    assert prior.quantile([0.1, 0.7]) == pytest.approx(reference.ppf([0.1, 0.7]))
    mass = integrate.quad(lambda x: np.exp(prior.log_density(x)), *prior.link(reference.ppf([0.1, 0.7])))[0]
    assert mass == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("priors", "terms", "message"),
    [
        ({"a": BETA}, [lambda a, obtained: a * obtained], "comes after the choice"),
        ({"a": BETA}, [lambda a, rt_ms: a * rt_ms], "comes after the choice"),
        ({"a": BETA, "b": BETA}, [lambda a: a], "no term uses b"),
        ({"count": BETA}, [lambda count: count], "taken"),
        ({"a": BETA}, [lambda a, reward: a * reward / reward.max()], "maximum, mean or sum"),
        ({"a": BETA}, [lambda a, reward: a if reward > 50 else 0], "np.where"),
        ({"a": BETA}, [lambda a, reward: np.mean(a) * reward], "maximum, mean or sum"),
        ({"a": 3}, [lambda a: a], "prior of a"),
    ],
)
def test_faulty_models_are_explained(priors, terms, message):
    with pytest.raises(ynat.YnatError, match=message):
        ynat.Model("Mine", priors, terms)


@pytest.mark.parametrize(
    "update",
    [
        lambda trace, chosen: (trace + chosen) / (trace + chosen).sum(),
        lambda trace, chosen, rate: trace + rate * ((chosen * trace).max() - trace),
        lambda chosen, reward: np.sum(chosen * reward),
        lambda chosen: np.roll(chosen, 1),
        lambda count, rate: count**rate / np.maximum(1, (count**rate).max()),
    ],
)
def test_a_memory_that_mixes_agents_is_refused(update):
    with pytest.raises(ynat.YnatError, match="axis=0"):
        ynat.Model("Mine", {"rate": BETA}, [lambda trace, rate: rate * trace], {"trace": ynat.Memory(update)})


def test_a_memory_that_updates_in_place_does_not_disturb_another(trials):
    def in_place(fast, chosen):
        fast += 0.5 * (chosen - fast)
        return fast

    def model(update):
        memories = {"fast": ynat.Memory(update), "slow": ynat.Memory(lambda slow, fast: 0.8 * slow + 0.2 * fast)}
        return ynat.Model("Two", {"pull": BETA}, [lambda slow, pull: pull * slow], memories)

    pure = model(lambda fast, chosen: fast + 0.5 * (chosen - fast))
    np.testing.assert_allclose(pointwise(model(in_place), trials, pull=2), pointwise(pure, trials, pull=2))


def test_a_memory_may_sum_over_sequences(design):
    share = ynat.Memory(lambda trace, chosen: (trace + chosen) / (trace + chosen).sum(axis=0), start=1 / 36)
    model = ynat.Model("Share", {"pull": ynat.Normal(2, 2)}, [lambda trace, pull: pull * trace], {"trace": share})
    found = ynat.recover(model, 3, design=design)
    assert ((found["mean"] - found["true"]).abs() < 4 * found.sd).all()


def test_a_term_that_is_not_finite_is_explained(trials):
    with pytest.raises(ynat.YnatError, match="not a finite number"):
        ynat.fit(trials, ynat.Model("Log", {"a": BETA}, [lambda a, reward: a * np.log(reward)]))
