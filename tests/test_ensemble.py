"""The general method, held to the lattice's bounds."""

import five_parameters
import numpy as np
import pandas as pd
import pytest
from test_fit import assert_close

import ynat
from ynat.choices import choices_of
from ynat.errors import ConvergenceWarning
from ynat.inference import ensemble
from ynat.inference.likelihood import Likelihood
from ynat.inference.target import LOWEST, Target
from ynat.models import EVPRM, WIDE_PRIORS, proxy_value

FADING = ynat.Model(
    "Fading",
    EVPRM.priors | {"keep": ynat.Beta(8, 1), "lapse": ynat.Beta(1, 20)},
    [proxy_value, lambda faded, h: np.log(1 / h + faded)],
    {"faded": ynat.Memory(lambda faded, keep, chosen: keep * faded + chosen)},
)


@pytest.mark.parametrize("model", [*ynat.MODELS.values(), EVPRM.with_priors(**WIDE_PRIORS)], ids=lambda each: each.name)
def test_all_real_fits_match_the_lattice(real, model):
    found, exact = ynat.fit(real, model, "ensemble").summary, ynat.fit(real, model).summary
    assert_close(found, exact)
    np.testing.assert_allclose(found.match, exact.match, atol=1e-3)


def test_five_parameters_match_a_dense_plain_grid(real):
    """These people have two modes, a long tail or zero rewards."""
    fit = ynat.fit(real[real.participant.isin(["6", "8", "47", "60"])], FADING)
    exact = [
        five_parameters.exact_fit(
            real[real.participant == row.participant], fit.draws(row.participant), row.log_evidence
        )
        for row in fit.summary.itertuples()
    ]
    assert_close(fit.summary, fit.summary[["participant", "model"]].join(pd.DataFrame(exact)))


def test_a_model_that_learns_gives_the_same_by_both_methods(real):
    terms = [lambda known, known_reward, beta: proxy_value(known, known_reward, 50, beta), FADING.terms[1]]
    model = ynat.Model("Three", {name: FADING.priors[name] for name in ("h", "beta", "keep")}, terms, FADING.memories)
    assert_close(ynat.fit(real[:3200], model, "ensemble").summary, ynat.fit(real[:3200], model).summary)


def sum_of_weights(prior, power):
    """Four weights. The square of a standard normal is Gamma(1/2, 1/2), so powers 1 and 2 can be one model."""
    terms = [
        lambda a, reward: a**power * reward / 30,
        lambda b, is_das: b**power * is_das,
        lambda c, last: c**power * last,
        lambda d, tried: d**power * tried,
    ]
    return ynat.Model("Weights", dict.fromkeys("abcd", prior), terms)


def test_sixteen_equal_modes_are_all_weighed():
    plain, squared = sum_of_weights(ynat.Gamma(0.5, 0.5), 1), sum_of_weights(ynat.Normal(0, 1), 2)
    agents = ynat.simulate(plain, 8, parameters=dict.fromkeys("abcd", 1.5))
    exact = ynat.fit(agents, plain).summary
    for name in "abcd":
        exact[f"{name}_mean"], exact[f"{name}_sd"] = 0.0, np.sqrt(exact[f"{name}_mean"])
    assert_close(ynat.fit(agents, squared).summary, exact)


def test_too_many_modes_are_reported():
    terms = [
        lambda a, b, c, d, reward, is_das, last, tried: (
            (2 + np.sin(a)) * reward / 30 + np.sin(b) * is_das + np.sin(c) * last + np.sin(d) * tried
        )
    ]
    model = ynat.Model("Waves", dict.fromkeys("abcd", ynat.Normal(0, 10)), terms)
    with pytest.warns(ConvergenceWarning, match="some may have been missed"):
        ynat.fit(ynat.simulate(model, 1, parameters=dict.fromkeys("abcd", 0.5)), model)


def test_a_large_monte_carlo_error_is_reported(trials, monkeypatch):
    monkeypatch.setattr(ensemble, "BATCH_SIZES", (256,))
    with pytest.warns(ConvergenceWarning, match="Monte Carlo error"):
        assert not ynat.fit(trials, FADING).summary.converged.any()


def test_draws_have_the_fitted_moments(trials):
    fit = ynat.fit(trials, FADING)
    draws, row = pd.DataFrame(fit.draws("sim1")), fit.summary.iloc[0]
    for name in FADING.priors:
        assert draws[name].mean() == pytest.approx(row[f"{name}_mean"], abs=0.06 * row[f"{name}_sd"])
        assert draws[name].std() == pytest.approx(row[f"{name}_sd"], rel=0.06)
    assert len(draws.drop_duplicates()) > 3800


def test_a_term_may_overflow_where_the_prior_has_no_mass(trials):
    """reward ** beta is infinite from a beta of about 150, which the search passes."""
    model = ynat.Model("Naive", {"beta": ynat.Gamma(3, 1)}, [lambda reward, beta: np.log(reward**beta + 1e-10)])
    heights, _ = Target(Likelihood(model, choices_of(trials)[0])).evaluate(np.log([[3.0], [500.0]]))
    assert (heights == LOWEST).tolist() == [False, True]
    assert_close(ynat.fit(trials, model, "ensemble").summary.assign(model="EVM"), ynat.fit(trials, "EVM").summary)


def test_a_posterior_far_outside_its_prior_is_reported():
    model = ynat.Model("Tight", {"a": ynat.Normal(0, 0.01)}, [lambda a, is_das: a * is_das])
    stubborn = ynat.generate_design(blocks=160).assign(participant="a", sequence="LDDL")
    with pytest.warns(ConvergenceWarning, match="too far outside"):
        ynat.fit(stubborn, model, "ensemble")
