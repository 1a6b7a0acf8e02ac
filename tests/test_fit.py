import pickle

import arviz as az
import joblib
import numpy as np
import pandas as pd
import plain
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats
from test_models import KERNEL

import ynat
from ynat.analysis.comparison import compare_pointwise
from ynat.analysis.selection import select_models
from ynat.choices import choices_of
from ynat.errors import ConvergenceWarning
from ynat.inference import lattice, sweep
from ynat.inference.likelihood import Likelihood
from ynat.inference.psis import smoothed_elpd
from ynat.inference.runs import Split
from ynat.models import EVPM


def assert_close(found, exact, mean=0.05, sd=0.05, looic=1, evidence=0.1):
    both = found.merge(exact, on=["participant", "model"], suffixes=("", "_exact"), validate="1:1")
    assert len(both) == len(found)
    assert both.converged.all()
    assert (both.looic - both.looic_exact).abs().max(skipna=False) < looic
    assert (both.log_evidence - both.log_evidence_exact).abs().max(skipna=False) < evidence
    for name in found.filter(like="_sd").dropna(axis="columns", how="all").columns.str.removesuffix("_sd"):
        scale = both[f"{name}_sd_exact"]
        assert ((both[f"{name}_mean"] - both[f"{name}_mean_exact"]) / scale).abs().max(skipna=False) < mean
        assert (both[f"{name}_sd"] / scale - 1).abs().max(skipna=False) < sd


@pytest.mark.parametrize("model", ynat.MODELS)
def test_all_real_fits_match_the_reference(real, exact_fits, model):
    summary = ynat.fit(real, model).summary
    assert_close(summary, exact_fits)
    np.testing.assert_allclose(summary.match, exact_fits[exact_fits.model == model].match, atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_fit_on_another_design_matches_a_dense_plain_grid(seed):
    """The agents lapse, so some choose known zero rewards, which moves the leave-one-out posteriors far."""
    design = ynat.generate_design(seed, blocks=3, trials=25, das="RDRL", das_sum=20)
    sloppy = ynat.Model("Sloppy", EVPM.priors | {"lapse": ynat.Beta(1, 1)}, EVPM.terms)
    one = ynat.simulate(sloppy, 1, parameters={"beta": 8, "r0": 30, "lapse": 0.1 * seed}, design=design, seed=seed)
    beta, r0 = np.meshgrid(np.geomspace(1e-3, 24, 240), np.geomspace(3, 160, 240))
    p = np.array(plain.probabilities(one, "EVPM", beta=beta, r0=r0))
    cell = np.log(beta[0, 1] / beta[0, 0]) * np.log(r0[1, 0] / r0[0, 0]) * beta * r0
    joint = np.log(p).sum(axis=0) + np.log(stats.gamma.pdf(beta, 3) * stats.gamma.pdf(r0, 55, scale=1 / 0.75) * cell)
    mass = np.exp(joint - joint.max()) / np.exp(joint - joint.max()).sum()
    fit = ynat.fit(one, "EVPM")
    assert fit.summary.log_evidence[0] == pytest.approx(joint.max() - np.log(mass.max()), abs=0.01)
    assert fit.means.iloc[0].tolist() == pytest.approx([(mass * beta).sum(), (mass * r0).sum()], rel=0.003)
    np.testing.assert_allclose(fit.pointwise.elpd, -np.log((mass / p).sum(axis=(1, 2))), atol=0.02)
    np.testing.assert_allclose(fit.pointwise.match, (mass * p).sum(axis=(1, 2)), rtol=0.02)


def test_lattice_and_ensemble_agree_with_a_lapse(trials):
    model = ynat.Model("EVPM", EVPM.priors | {"lapse": ynat.Beta(1, 19)}, EVPM.terms)
    assert_close(ynat.fit(trials, model, "ensemble").summary, ynat.fit(trials, model).summary)


def test_a_long_experiment_with_a_large_beta_is_recovered():
    design = ynat.generate_design(1, blocks=160)
    found = ynat.recover("EVPRM", 2, parameters={"beta": [3, 40], "r0": 80, "h": 0.05}, design=design)
    assert found.converged.all()
    assert ((found["mean"] - found["true"]).abs() < 4 * found.sd).all()


def test_a_users_model_with_learning_is_recovered():
    found = ynat.recover(KERNEL, 4, design=ynat.generate_design(1, blocks=6))
    assert found.converged.all()
    assert ((found["mean"] - found["true"]).abs() < 3.5 * found.sd).all()


def test_a_model_without_parameters_has_the_closed_form_scores(trials):
    fit = ynat.fit(trials, ynat.Model("Uniform", {}, []))
    summary = fit.summary
    np.testing.assert_allclose(fit.psis().elpd, -np.log(36))
    np.testing.assert_allclose(summary.looic, 2 * np.log(36) * summary.trials)
    np.testing.assert_allclose(summary.log_evidence, -np.log(36) * summary.trials)


def test_an_unresolved_lattice_is_reported_and_carried_into_the_comparison(trials, monkeypatch):
    sound = ynat.fit(trials, "EVM")
    monkeypatch.setattr(lattice, "MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="did not resolve"):
        failed = ynat.fit(trials)
    assert not failed.summary.converged.any()
    with pytest.warns(ConvergenceWarning, match="ranking can't be trusted: fits of EVPRM"):
        table = ynat.compare([failed, sound])[["loo_method", "converged", "unconverged"]]
    assert table.T.to_dict("list") == {"EVPRM": ["not converged", False, 3], "EVM": ["exact", True, 0]}


@pytest.mark.parametrize("model", ["EVPRM", KERNEL], ids=["the paper's", "with lambdas"])
def test_a_fit_can_be_pickled(trials, model):
    fit = ynat.fit(trials[:20], model)
    again = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_frame_equal(again.summary, fit.summary)
    pd.testing.assert_frame_equal(again.psis(200), fit.psis(200))


@pytest.mark.parametrize("participant", ["0", "8", "56"])
def test_a_real_fit_matches_a_dense_plain_grid(real, participant):
    """Participants 8 and 56 have two modes under EVPM."""
    own = real[real.participant == participant]
    beta, r0 = np.meshgrid(np.geomspace(1e-3, 24, 260), np.geomspace(0.2, 160, 260))
    log_likelihood = sum(np.log(p) for p in plain.probabilities(own, "EVPM", beta=beta, r0=r0))
    cell = np.log(beta[0, 1] / beta[0, 0]) * np.log(r0[1, 0] / r0[0, 0]) * beta * r0
    joint = log_likelihood + stats.gamma.logpdf(beta, 3) + stats.gamma.logpdf(r0, 55, scale=1 / 0.75) + np.log(cell)
    mass, fit = special.softmax(joint), ynat.fit(own, "EVPM")
    assert fit.summary.log_evidence[0] == pytest.approx(special.logsumexp(joint), abs=0.05)
    assert fit.means.iloc[0].tolist() == pytest.approx([(mass * beta).sum(), (mass * r0).sum()], rel=0.01)


def test_someone_who_only_timed_out_is_kept_and_flagged(trials):
    trials.loc[trials.participant == "sim2", ["sequence", "reward"]] = ["", 0]
    with pytest.warns(ConvergenceWarning, match="no completed trials"):
        fit = ynat.fit(trials, "EVPM")
    assert fit.summary.looic.isna().tolist() == [False, True, False]
    assert ynat.compare([fit]).best.sum() == 2


def test_fits_of_different_data_are_not_compared(trials):
    bare = trials.iloc[:, :8]
    for other in (bare[:100], bare.assign(goal=bare.goal + 20)):
        with pytest.raises(ynat.YnatError, match="different trials"):
            ynat.compare([ynat.fit(bare, "EVM"), ynat.fit(other, "EVPM")])


def test_draws_have_the_exact_moments(trials):
    fit = ynat.fit(trials)
    posterior = fit.to_arviz().posterior
    assert posterior.h.dims == ("chain", "draw", "participant")
    assert posterior.participant.values.tolist() == ["sim1", "sim2", "sim3"]
    for name in fit.model.priors:
        exact_sd = fit.summary[f"{name}_sd"].to_numpy()
        assert (abs(posterior[name].mean(["chain", "draw"]) - fit.means[name].to_numpy()) < 0.06 * exact_sd).all()
        np.testing.assert_allclose(posterior[name].std(["chain", "draw"]), exact_sd, rtol=0.06)


def test_psis_and_the_comparison_equal_arvizs(trials):
    fits = {name: ynat.fit(trials[:40], name) for name in ("EVPRM", "EVPM")}
    traces = {}
    for name, fit in fits.items():
        draws = fit.draws("sim1")
        log_p = np.log(plain.probabilities(trials[:40], name, **draws)).T
        traces[name] = az.from_dict({"posterior": {"beta": draws["beta"][None]}, "log_likelihood": {"y": log_p[None]}})
    theirs = az.compare(traces, round_to="none")[["elpd", "se", "p", "elpd_diff", "dse"]] * [-2, 2, 1, -2, 2]
    ours = compare_pointwise({name: fit.psis() for name, fit in fits.items()})
    theirs[["se", "dse"]] *= np.sqrt(38 / 39)  # our variances divide by n, as ArviZ's did when the paper used it
    np.testing.assert_allclose(ours[["looic", "se", "ploo", "dlooic", "dse"]], theirs.astype(float), atol=1e-6)


def test_nuts_agrees_with_the_lattice_and_reports_its_diagnostics(trials, monkeypatch):
    nuts, exact = ynat.fit(trials, method="nuts"), ynat.fit(trials).summary
    assert nuts.summary.log_evidence.isna().all()
    assert set(nuts.summary.loo_method) == {"PSIS"}
    assert_close(nuts.summary.assign(log_evidence=exact.log_evidence), exact, mean=0.15, sd=0.1)
    assert nuts.to_arviz().sample_stats.diverging.shape == (4, 1000, 3)
    monkeypatch.setattr("ynat.inference.diagnostics.MAX_R_HAT", 0.9)
    with pytest.warns(ConvergenceWarning, match="R-hat"):
        ynat.fit(trials[:40], method="nuts")


@pytest.mark.parametrize("method", ["lattice", "ensemble"])
def test_results_do_not_depend_on_workers_order_or_dask(design, method, monkeypatch):
    from distributed import Client

    agents = ynat.simulate("EVPM", 10, design=design)
    monkeypatch.setenv("YNAT_WORKERS", "1")
    alone = ynat.fit(agents, "EVPM", method).summary
    monkeypatch.setenv("YNAT_WORKERS", "3")
    pd.testing.assert_frame_equal(ynat.fit(agents[::-1], "EVPM", method).summary, alone, check_exact=True)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        client.get_task_stream()
        with joblib.parallel_config(backend="dask"):
            pd.testing.assert_frame_equal(ynat.fit(agents, "EVPM", method).summary, alone, check_exact=True)
        assert client.get_task_stream()


@pytest.mark.parametrize("spread", [0.5, 3, 30])
def test_model_selection_equals_an_independent_implementation(spread):
    from groupBMC.groupBMC import GroupBMC

    evidence = np.random.default_rng(1).normal([0, 0.3 * spread, -0.3 * spread], spread, (25, 3))
    # Its null model is right only under its own default prior of 1/K.
    theirs = GroupBMC(evidence.T, max_iter=10_000, tolerance=1e-12).get_result()
    ours, _ = select_models(pd.DataFrame(evidence), concentration=1 / 3)
    np.testing.assert_allclose(ours.frequency, theirs.frequency_mean, atol=1e-4)
    np.testing.assert_allclose(ours.exceedance, theirs.exceedance_probability, atol=1e-3)
    np.testing.assert_allclose(ours.protected, theirs.protected_exceedance_probability, atol=1e-3)


def test_model_selection_has_a_closed_form_when_everyone_is_clear():
    table, risk = select_models(pd.DataFrame([[0, -99]] * 7 + [[-99, 0]] * 3))
    equal, varied = stats.binom.pmf(7, 10, 0.5), 1 / 11
    assert risk == pytest.approx(equal / (equal + varied))
    assert table.exceedance[0] == pytest.approx(stats.beta.sf(0.5, 8, 4))


@pytest.mark.parametrize("tilt", [0, 0.2, 5])
@pytest.mark.parametrize("name", ynat.MODELS)
def test_a_sweep_cut_into_parts_equals_the_plain_sums(trials, name, tilt, monkeypatch):
    """A term that all sequences share changes no probability, but a steep one makes the normalisers underflow."""
    monkeypatch.setattr(sweep, "LOGGED_ELEMENTS", 1)
    model = ynat.MODELS[name]
    model = ynat.Model(name, model.priors, [*model.terms, lambda goal, beta: tilt * beta * goal])
    values = {"h": [0.01, 0.4, 0.9], "beta": np.geomspace(0.1, 8, 11), "r0": np.linspace(1, 90, 9), "b_das": [1.0, 30]}
    axes = {parameter: np.array(values[parameter]) for parameter in model.priors}
    mesh = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij"), strict=True))
    log_p = np.log(plain.probabilities(trials[:40], name, **mesh))
    likelihood = Likelihood(model, choices_of(trials)[0])
    found = sweep.Sweep(Split.of(likelihood), axes)
    np.testing.assert_allclose(found.log_likelihood, log_p.sum(axis=0), rtol=1e-8)

    log_mass, points = special.log_softmax(log_p.sum(axis=0)), tuple(range(1, log_p.ndim))
    elpd, match, envelope = found.leave_one_out(log_mass, np.full(log_mass.shape, -25))
    np.testing.assert_allclose(elpd, -special.logsumexp(log_mass - log_p, points), rtol=1e-8)
    np.testing.assert_allclose(match, np.exp(log_mass + log_p).sum(points), rtol=1e-8)
    shares = np.r_[special.log_softmax(log_mass - log_p, points), special.log_softmax(log_mass + log_p, points)]
    np.testing.assert_allclose(np.maximum(envelope, -25), np.maximum(shares.max(axis=0), -25), atol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("draws", "efficiency"), [(4000, 1), (1000, 0.3), (100, 1), (20, 1), (4, 1)])
def test_psis_equals_arvizs_for_light_heavy_tied_and_constant_tails(draws, efficiency):
    rng = np.random.default_rng(draws)
    log_p = -np.geomspace(1e-3, 30, 12)[:, None] * rng.exponential(size=(12, draws))
    log_p = np.vstack([log_p, np.round(log_p), np.maximum(log_p, -1), np.full(draws, -2.0)])
    log_weights, pareto_k = array_stats.psislw(log_p, efficiency)
    elpd, ours = smoothed_elpd(log_p, efficiency)
    np.testing.assert_allclose(elpd, special.logsumexp(log_weights + log_p, axis=1), atol=1e-8)
    np.testing.assert_allclose(ours, pareto_k, atol=1e-8)


def added_in_place(known, known_reward, r0, beta):
    log_value = np.log(r0 + 1e-10) * ~known
    log_value += known * np.log(known_reward + 1e-10)
    log_value *= beta
    return log_value


def from_a_list(known, known_reward, r0, beta):
    return np.sum([beta * known * np.log(known_reward + 1e-10), beta * ~known * np.log(r0 + 1e-10)], axis=0)


@pytest.mark.parametrize("term", [added_in_place, from_a_list])
def test_a_term_that_needs_arrays_of_one_shape_fits_like_any_other(trials, term):
    model = ynat.Model("EVPM", EVPM.priors, [term])
    assert EVPM.broadcasts
    assert not model.broadcasts
    assert_close(ynat.fit(trials, model).summary, ynat.fit(trials, EVPM).summary, 1e-3, 1e-3, 0.01, 1e-3)
