"""The hierarchical fit, against a full PyMC model, against dense sums, and on studies with known truths."""

from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
from plain import PATHS, rewards
from scipy import special, stats

import ynat
from ynat.errors import ConvergenceWarning, DataWarning, YnatError
from ynat.inference.population import fit as population_fit
from ynat.inference.population.gibbs import Chains, Draws
from ynat.inference.population.predictors import cells_and_predictors
from ynat.inference.population.quadratics import blurred

DESIGN = ynat.generate_design(2, blocks=4, trials=15)
TWO = ynat.Model(
    "Two",
    {"sight": ynat.LogNormal(1, 1), "stick": ynat.Normal(0, 1)},
    [lambda reward, sight: sight * reward / 100, lambda last, stick: stick * last],
)


def visits(model, values, **columns):
    """`values` are sessions × people, and `columns` have one value a person."""
    parts = []
    for session in range(len(next(iter(values.values())))):
        own = {name: each[session] for name, each in values.items()}
        agents = ynat.simulate(model, parameters=own, design=DESIGN, seed=session)
        person = pd.factorize(agents.participant)[0]
        parts.append(agents.assign(session=session, **{name: each[person] for name, each in columns.items()}))
    return ynat.read_trials(pd.concat(parts))


def plain_arrays(trials):
    """Each trial's rewards, previous choice and choice, worked out without the package."""
    reward = np.array([rewards(row) for row in trials.itertuples()])
    before = trials.groupby("participant").sequence.shift().to_numpy()[:, None] == np.array(list(PATHS))
    return reward / 100, before, trials.sequence.map(list(PATHS).index).to_numpy()


def assert_alike(ours, theirs, mean=0.2, sd=0.15):
    """Chains × draws × anything."""
    unit = theirs.std(axis=(0, 1))
    assert (abs(ours.mean(axis=(0, 1)) - theirs.mean(axis=(0, 1))) / unit).max() < mean
    assert abs(ours.std(axis=(0, 1)) / unit - 1).max() < sd


@pytest.fixture(scope="module")
def small():
    rng, group = np.random.default_rng(0), np.arange(10) % 2
    sight = np.exp(1.2 + 0.5 * group + rng.normal(0, 0.4, 10) + rng.normal(0, 0.2, (2, 10)))
    trials = visits(TWO, {"sight": sight, "stick": np.ones((2, 10))}, group=np.array(["a", "b"])[group])
    return trials, ynat.fit_population(trials, TWO, "group + session")


@pytest.mark.xdist_group("population")
def test_it_agrees_with_a_full_pymc_model_that_samples_everyone(small):
    import nutpie
    import pymc as pm
    import pytensor.tensor as pt

    trials, ours = small
    reward, before, chosen = plain_arrays(trials)
    cell, person = trials.groupby(["participant", "session"]).ngroup().to_numpy(), np.arange(20) // 2
    predictors = np.c_[2.0 * (person % 2) - 1, 2.0 * (np.arange(20) % 2) - 1]

    def deviations(name, count):
        """Normal factors times an inverse Wishart with 5 degrees of freedom, by Bartlett's decomposition."""
        diagonal, corner = pt.sqrt(pm.ChiSquared(f"{name}_squares", np.array([5, 4]))), pm.Normal(f"{name}_corner")
        shape = 2 * pt.stack([[1 / diagonal[0], -corner / diagonal.prod()], [0, 1 / diagonal[1]]])
        root = pm.HalfNormal(f"{name}_factor", shape=2)[:, None] * shape
        pm.Deterministic(name, pt.sqrt((root**2).sum(axis=1)))
        return pm.Normal(f"{name}_scores", shape=(count, 2)) @ root.T

    with pm.Model() as model:
        effects = pm.Normal("effects", shape=(2, 2))
        x = pm.Normal("mean", [1, 0], 2.5) + predictors @ effects
        x = pm.Deterministic("x", x + deviations("between", 10)[person] + deviations("within", 20))
        utility = pt.exp(x[cell, :1]) * reward + x[cell, 1:] * before
        pm.Potential("choices", (utility[np.arange(len(cell)), chosen] - pt.log(pt.exp(utility).sum(axis=1))).sum())
    options = {"seed": 1, "chains": 2, "draws": 1000, "tune": 300, "target_accept": 0.85, "progress_bar": False}
    theirs = nutpie.sample(nutpie.compile_pymc_model(model), **options).posterior

    draws = ours.to_arviz().posterior
    assert ours.converged
    assert_alike(draws.effects.sel(term=["group[T.b]", "session"]).values, 2 * theirs.effects.values)
    assert_alike(draws.sd_between.values, theirs.between.values)
    assert_alike(draws.sd_within.values, theirs.within.values)
    assert_alike(np.stack([np.log(draws.sight), draws.stick], axis=-1), theirs.x.values)


@pytest.mark.xdist_group("population")
def test_its_tables_say_what_its_draws_do(small):
    trials, found = small
    assert list(found.summary) == ["parameter", "term", "mean", "sd", "low", "high"]
    effect = found.summary.set_index(["parameter", "term"]).loc["sight", "group[T.b]"]
    contrast = found.contrast("GROUP").set_index("parameter").loc["sight"]
    assert (contrast.contrast, contrast.low) == ("b − a", pytest.approx(effect.low))
    first, second = found.typical("group").query("parameter == 'sight'")["mean"]
    assert np.log(second / first) == pytest.approx(effect["mean"], abs=0.03)
    assert len(az.summary(found.to_arviz(), "sight")) == len(found.people) == 20
    alone = ynat.fit(trials, TWO, by="session").means
    assert found.people.stick_mean.std() < 0.7 * alone.stick.std()  # nobody truly differs in it


@pytest.mark.parametrize("sessions", [1, 2])
def test_people_with_two_modes_each_are_weighed_as_a_dense_sum_weighs_them(sessions):
    """Each person's likelihood is mirrored about a point of their own, so it has a false mode as high as the true."""
    model = ynat.Model("Mirror", {"x": ynat.Normal(0, 1)}, [lambda reward, x, mirror: (x - mirror) ** 2 * reward / 20])
    rng, parts = np.random.default_rng(1), []
    for person, x in enumerate(rng.normal(0, 0.9, 10)):
        design = DESIGN.assign(mirror=x + (-1) ** person * 0.8)
        for session in range(sessions):
            agent = ynat.simulate(model, 1, parameters={"x": x}, design=design, seed=100 * session + person)
            parts.append(agent.assign(participant=person, session=session))
    found = ynat.fit_population(pd.concat(parts), model, by="session")

    x, likelihoods = np.linspace(-6, 6, 1201), []
    for part in parts:
        reward, _, chosen = plain_arrays(part)
        utility = 5 * (x[:, None, None] - part.mirror.iloc[0]) ** 2 * reward
        log_p = (utility[:, np.arange(len(chosen)), chosen] - special.logsumexp(utility, axis=2)).sum(axis=1)
        likelihoods.append(np.exp(log_p - log_p.max()))
    mean, between = np.linspace(-4, 4, 81), np.linspace(0.025, 5, 100)
    within = np.linspace(0.005, 0.395, 40) if sessions > 1 else np.array([0.001])
    joint, above_mirror = [], []
    population = stats.norm.pdf(x, mean[:, None, None], between[:, None])
    is_above = x > np.array([part.mirror.iloc[0] for part in parts[::sessions]])[:, None]
    for sd in within:
        blur = special.softmax(-0.5 * ((x[:, None] - x) / sd) ** 2, axis=0)
        people = (np.array(likelihoods) @ blur).reshape(10, sessions, -1).prod(axis=1)
        prior = stats.norm.pdf(mean[:, None], 0, 2.5) * stats.t.pdf(between, 4) * stats.t.pdf(sd, 4)
        joint.append(prior * (each := population @ people.T).prod(axis=-1))
        above_mirror.append(population @ (people * is_above).T / (each + 1e-300))
    joint = np.array(joint) / np.sum(joint)

    assert found.converged
    draws = found.to_arviz().posterior
    for values, mass, ours in [
        (mean, joint.sum(axis=(0, 2)), draws.effects),
        (between, joint.sum(axis=(0, 1)), draws.sd_between),
    ]:
        sd = np.sqrt(mass @ values**2 - (mass @ values) ** 2)
        assert float(ours.mean()) == pytest.approx(mass @ values, abs=0.15 * sd)
        assert float(ours.std()) == pytest.approx(sd, rel=0.12)
    expected = np.einsum("wmb,wmbp->p", joint, above_mirror)
    assert ((expected > 0.05) & (expected < 0.95)).sum() >= 2
    mirrors = [part.mirror.iloc[0] for part in parts]
    np.testing.assert_allclose((draws.x.values > mirrors).mean(axis=(0, 1))[::sessions], expected, atol=0.05)


def test_blurring_equals_its_closed_form_for_more_quadratics_than_one_run_holds():
    rng = np.random.default_rng(0)
    halves, root = rng.normal(size=(1, 50, 3, 5, 5)), rng.normal(size=(4, 2, 2))
    q, padded = halves @ halves.mT, np.pad(root, [(0, 0), (0, 3), (0, 0)])[:, None, None]
    precision = np.eye(2) + padded.mT @ q @ padded
    expected = q - q @ padded @ np.linalg.solve(precision, padded.mT @ q)
    expected[..., -1, -1] += np.linalg.slogdet(precision)[1]
    np.testing.assert_allclose(blurred(q, root), expected, atol=1e-9)


def test_among_many_people_an_sd_near_zero_mixes_and_has_its_closed_form():
    rng, people, noise = np.random.default_rng(0), 800, 0.4
    seen = rng.normal(rng.normal(0, 0.7, (people, 1)), noise, (people, 2))  # nobody differs between visits
    scores = np.stack([np.ones(2 * people), -seen.ravel()], axis=1)[:, None] / noise
    chains = Chains(np.ones((2 * people, 1)), np.arange(2 * people) // 2, 1, rng)
    ours = np.sqrt(chains.run((scores.mT @ scores)[:, None], 1100).covariances[:, 100:, 1, 0, 0])

    within, between = np.linspace(0.0005, 0.3, 300), np.linspace(0.5, 0.9, 100)[:, None]
    of_a_visit, means = noise**2 + within**2, seen.mean(axis=1)
    of_a_mean = between**2 + of_a_visit / 2
    log_joint = (
        stats.gamma.logpdf(seen.var(axis=1, ddof=1).sum(), people / 2, scale=2 * of_a_visit)
        + stats.gamma.logpdf(people * means.var(), (people - 1) / 2, scale=2 * of_a_mean)
        + stats.norm.logpdf(means.mean(), 0, np.sqrt(1 + of_a_mean / people))
        + stats.t.logpdf(within, 4)
        + stats.t.logpdf(between, 4)
    )
    mass = special.softmax(log_joint).sum(axis=0)
    sd = np.sqrt(mass @ within**2 - (mass @ within) ** 2)
    assert ours.mean() == pytest.approx(mass @ within, abs=0.15 * sd)
    assert ours.std() == pytest.approx(sd, rel=0.1)
    assert az.ess(ours) > 400


def test_the_chains_intervals_cover_and_find_no_effect_where_there_is_none():
    """On Gaussian likelihoods, which are quick. `benchmarks/intervals.py` does this with whole studies."""
    rng, person, covers = np.random.default_rng(0), np.arange(48) // 2, []
    predictors = np.c_[np.full(48, 2.5), 2.0 * (person % 2) - 1, 2.0 * (np.arange(48) % 2) - 1]
    truth = np.array([[0.1, -0.2], [0.4, 0], [0, 0.2]])
    for _ in range(60):
        x = predictors @ truth + [0.7, 0] * rng.normal(size=(24, 2))[person] + [0.2, 0] * rng.normal(size=(48, 2))
        scores = np.dstack([np.tile(np.eye(2), (48, 1, 1)), -rng.normal(x, 0.4)]) / 0.4
        effects = Chains(predictors, person, 2, rng).run((scores.mT @ scores)[:, None], 130).effects[:, 30:]
        low, high = np.quantile(effects, [0.025, 0.975], axis=(0, 1))
        covers.append((low < truth) & (truth < high))
    assert 0.92 < np.mean(covers) < 0.985
    assert np.mean(covers, axis=0)[truth == 0].min() > 0.87


def test_without_data_the_chains_give_back_their_priors():
    draws = Chains(np.ones((4, 1)), np.arange(4) // 2, 3, np.random.default_rng(0)).run(np.zeros((4, 1, 4, 4)), 1500)
    sds = np.sqrt(np.diagonal(draws.covariances, axis1=-2, axis2=-1))
    np.testing.assert_allclose(np.quantile(sds, [0.1, 0.5, 0.9]), stats.t.ppf([0.55, 0.75, 0.95], 4), rtol=0.04)
    assert (draws.covariances[..., 0, 1] / sds[..., 0] / sds[..., 1]).var() == pytest.approx(1 / 5, rel=0.05)


def test_a_model_that_learns_is_fitted_too_and_a_missing_predictor_is_named():
    trace = ynat.Memory(lambda trace, chosen, rate: trace + rate * (chosen - trace))
    priors = {"sight": ynat.Gamma(3, 1), "pull": ynat.Normal(2, 1), "rate": ynat.Beta(2, 4), "lapse": ynat.Beta(1, 20)}
    model = ynat.Model("Learner", priors, [TWO.terms[0], lambda trace, pull: pull * trace], {"trace": trace})
    age = np.linspace(20, 60, 17)
    values = {"sight": np.exp(0.8 + 0.02 * age), "pull": np.full(17, 3), "rate": np.full(17, 0.3), "lapse": age * 0}
    trials = visits(model, {name: [each] for name, each in values.items()}, age=np.r_[np.nan, age[1:]])
    with pytest.warns(DataWarning, match="Left out where age has no value: 'sim01'"):
        found = ynat.fit_population(trials, model, "age")
    slopes = found.summary.query("term == 'age'").set_index("parameter")
    assert found.converged
    assert 0 < slopes.low["sight"] < 0.02 < slopes.high["sight"]
    assert (slopes.low * slopes.high < 0).drop("sight").all()


@pytest.mark.xdist_group("population")
def test_a_poor_approximation_is_reported(small, monkeypatch):
    def tilted(*arguments):
        site = honest(*arguments)
        return replace(site, parts=site.parts + np.array([[0, 0, 5], [0, 0, 0], [5, 0, 0]]))

    honest, right = population_fit.refined, ynat.fit_population(small[0], TWO).summary
    monkeypatch.setattr(population_fit, "MOST_DOUBLINGS", 1)
    monkeypatch.setattr(population_fit, "refined", tilted)
    with pytest.warns(ConvergenceWarning, match="approximating the likelihoods may have moved"):
        wrong = ynat.fit_population(small[0], TWO)
    moved = abs(wrong.summary["mean"] - right["mean"]) / right.sd
    assert wrong.diagnostics["error"] == pytest.approx(moved.max(), rel=0.35)


def test_the_check_knows_its_own_noise(monkeypatch):
    """Many people whose misfits have nothing to do with the population give a large error, but no evidence of one."""
    rng, found = np.random.default_rng(0), []
    monkeypatch.setattr(population_fit, "_misfit", lambda model, cell: rng.normal(1, 0.5, len(cell[2])))
    everyone = population_fit._Cells(TWO, [None] * 200, population_fit.Scales.of(TWO), 0, True)
    for _ in range(10):
        covariances = rng.uniform(1, 2, (4, 1000, 2, 2, 2))
        draws = Draws(rng.normal(size=(4, 1000, 1, 2)), covariances, np.zeros((4, 1000, 200, 2)))
        found.append(everyone.error([None] * 200, draws, has_levels=False))
    assert np.mean([error.noise for error in found]) == pytest.approx(0.5 * np.sqrt(200 / 2000), rel=0.03)
    assert np.mean([error.size for error in found]) > population_fit.SMALL_ERROR
    assert all(error.is_below(population_fit.TOLERATED_ERROR) for error in found)


@pytest.mark.filterwarnings("ignore:Column worded")
@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("sight ~ group", {}, "only the predictors"),
        ("group +* age", {}, "Can't use the formula"),
        ("diagnosis", {}, "no column 'diagnosis'"),
        ("goal", {}, "changes within a participant"),
        ("session", {"by": "half"}, "changes within a participant and level"),
        ("group + twin", {}, "can't tell the terms"),
        ("site", {}, "the same for everyone"),
        ("age + (1 | participant)", {}, "has a deviation anyway"),
        ("sex", {}, "holds 999"),
        ("0 + age", {}, "needs its intercept"),
        ("coded", {}, "holds -999"),
        ("worded", {}, "'unknown' among numbers"),
    ],
)
def test_a_formula_that_cannot_work_is_refused_with_its_cause(formula, options, message):
    age, group = np.arange(20, 28), np.array(list("abababab"))
    columns = {"age": age, "group": group, "twin": group == "a", "site": np.ones(8), "coded": np.r_[-999, age[1:]]}
    trials = visits(
        TWO,
        {"sight": np.ones((3, 8))},
        **columns,
        sex=np.r_[999, age[1:] % 2],
        worded=np.array(["unknown", *map(str, age[1:])]),
    )
    with pytest.raises(YnatError, match=message):
        ynat.fit_population(trials, TWO, formula, **options)


@pytest.mark.parametrize(
    ("formula", "name", "expected"),
    [
        ("session + scale(age)", "session", {"post − pre": {"session[T.post]": 1}}),
        (
            "C(session, levels=['post', 'pre'])",
            "session",
            {"pre − post": {"C(session, levels=['post', 'pre'])[T.pre]": 1}},
        ),
        ("`dose level` * center(age)", "dose level", {"high − low": {"dose level[T.high]": 1}}),
        ("np.log(age) + scale(Age)", "dose level", None),
        ("I(age - age.mean())", "age", None),
    ],
)
def test_a_contrast_starts_from_the_level_that_comes_first(formula, name, expected):
    trials = visits(TWO, {"sight": np.ones((2, 8))}, age=np.arange(20, 28))
    trials["dose level"] = pd.Categorical(np.where(trials.age % 2, "low", "high"), ["low", "high"], ordered=True)
    trials = ynat.read_trials(trials.assign(session=trials.session.map({0: "Pre", 1: "Post"})))
    _, predictors = cells_and_predictors(trials, TWO, formula, None, None)
    if expected is None:
        with pytest.raises(YnatError, match=r"no column 'dose level'|depends on the whole sample"):
            predictors.contrasts(name)
    else:
        weights = predictors.contrasts(name).round(9)
        assert {label: row[row != 0].to_dict() for label, row in weights.iterrows()} == expected


def test_more_parameters_than_would_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr("ynat.inference.population.predictors.MOST_VALUES", 23)
    with pytest.raises(YnatError, match="24 individual parameters, above the limit"):
        ynat.fit_population(visits(TWO, {"sight": np.ones((1, 3))}), TWO, by="block")
