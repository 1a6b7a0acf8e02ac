"""`fit_population`: approximate everyone's likelihood, sample the population, check against the exact one, refine."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ynat.choices import Choices
from ynat.data.read import read_trials
from ynat.errors import ConvergenceWarning, YnatError
from ynat.inference.diagnostics import diagnose
from ynat.inference.fit import suits_threads
from ynat.inference.likelihood import Likelihood
from ynat.inference.population.gibbs import Chains, Draws
from ynat.inference.population.predictors import cells_and_predictors
from ynat.inference.population.quadratics import substituted, with_one
from ynat.inference.population.result import Population
from ynat.inference.population.sites import Effort, Scales, Site, first_site, refined
from ynat.inference.posterior import DRAWS
from ynat.inference.target import Target
from ynat.model import Model
from ynat.models import as_model
from ynat.runtime.parallel import parallel_map, stream

MEAN_PRIOR_SD = 2.5  # in units of `Scales`, where that of every other effect is 1
REFERENCE_MARGIN, SETTLED = 1.3, 0.25  # of a reference's width
MOST_SCOUTING, MOST_DOUBLINGS = 10, 4
WARM_UP, MOST_THINNING, CHECKED_EVERY = 100, 16, 2
SMALL_ERROR, TOLERATED_ERROR = 0.1, 0.2  # in posterior SDs


class _Error(NamedTuple):
    """How far the exact likelihoods would move an effect or an SD, to first order, in its posterior SDs."""

    size: float
    noise: float  # the check's own standard error. It grows with the people, and refining hardly lowers it.

    def is_below(self, limit: float) -> bool:
        return self.size - 2 * self.noise < limit


def fit_population(
    trials: pd.DataFrame,
    model: Model | str,
    formula: str = "1",
    by: str | None = None,
    restart: str | None = None,
    seed: int = 0,
) -> Population:
    """Fit everyone at once, with each parameter regressed on `formula`, such as "group * session + age".

    People scatter round the regression as a multivariate normal, on each prior's log or logit scale, and so do a
    person's levels of `by` round that person. If a predictor changes within people, it is the default for `by`.
    Someone who lacks a predictor is left out, with a warning.
    """
    if not (model := as_model(model)).priors:
        raise YnatError(f"{model.name} has no parameters that could differ between people.")
    cells, predictors = cells_and_predictors(read_trials(trials), model, formula, by, restart)
    everyone = _Cells(model, cells, Scales.of(model), seed, suits_threads(model, cells))
    person = pd.factorize(pd.Series([each.owner["participant"] for each in cells]))[0]
    basis = predictors.basis * np.r_[MEAN_PRIOR_SD, np.ones(predictors.basis.shape[1] - 1)]
    chains = Chains(basis, person, len(model.priors), stream(seed, "population", model.name))

    sites, draws, error = _approximated(everyone, chains)

    thinning = 1
    while (checks := diagnose(_reported(draws, chains.has_levels)))[1] and thinning < MOST_THINNING:
        more = chains.run(everyone.parts(sites), DRAWS, thinning)
        draws, thinning = Draws(*(np.hstack(pair)[:, ::2] for pair in zip(draws, more, strict=True))), 2 * thinning
    diagnostics, trouble = checks
    if not error.is_below(TOLERATED_ERROR):
        trouble.append(f"approximating the likelihoods may have moved an estimate by {error.size:.2g} SD")
    if trouble:
        message = f"The hierarchical fit of {model.name} did not converge: {'; '.join(trouble)}."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)

    centre, width = everyone.scales
    to_terms = np.linalg.lstsq(predictors.matrix.to_numpy(float), np.c_[np.ones(len(cells)), basis])[0]
    effects = to_terms[:, :1] * centre + to_terms[:, 1:] @ draws.effects * width
    members = pd.DataFrame([each.owner | {"trials": int(each.scored.sum())} for each in cells])
    return Population(
        model,
        predictors,
        members.assign(effective_draws=[site.effective_draws for site in sites]),
        Draws(effects, draws.covariances * np.outer(width, width), centre + width * draws.cells),
        diagnostics | {"error": error.size},
        "; ".join(trouble),
    )


def _approximated(everyone: "_Cells", chains: Chains) -> tuple[list[Site], Draws, _Error]:
    """Find the population with rough sites. Then double their draws until the error that they cause is small."""
    references = [everyone.scales] * len(everyone.cells)
    sites = first_sites = everyone.first_sites()
    for _ in range(MOST_SCOUTING):
        chains.run(parts := everyone.parts(sites), WARM_UP)
        draws = chains.run(parts, WARM_UP)
        before, references = np.array(references), everyone.references(chains.predictors, draws, first_sites)
        centre, width = np.swapaxes(references, 0, 1)
        if (np.abs(centre - before[:, 0]) + width - before[:, 1] < SETTLED * width).mean(axis=0).min() > 0.9:
            break
        sites = everyone.refined(sites, references, 0)
    for doublings in range(1, MOST_DOUBLINGS + 1):
        sites = everyone.refined(sites, everyone.references(chains.predictors, draws, first_sites), doublings)
        chains.run(parts := everyone.parts(sites), WARM_UP // 2)
        draws = chains.run(parts, DRAWS)
        if (error := everyone.error(sites, draws, chains.has_levels)).is_below(SMALL_ERROR):
            break
    return sites, draws, error


@dataclass(frozen=True)
class _Cells:
    """The steps that go through every cell. Sites are on the unbounded scales, and draws in units of `scales`."""

    model: Model
    cells: list[Choices]
    scales: Scales
    seed: int
    threads: bool

    def first_sites(self) -> list[Site]:
        job = partial(_first_site, self.model, self.scales, self._effort(0), self.seed)
        return parallel_map(job, self.cells, "Fitting each person", self.threads)

    def refined(self, sites: list[Site], references: list[Scales], doublings: int) -> list[Site]:
        job = partial(_refined, self.model, self._effort(doublings), self.seed)
        return parallel_map(job, list(zip(self.cells, sites, references, strict=True)), "Pooling", self.threads)

    def _effort(self, doublings: int) -> Effort:
        return Effort(2 ** (8 + len(self.model.priors).bit_length() + doublings), 4 * (1 + doublings))

    def parts(self, sites: list[Site]) -> np.ndarray:
        return substituted(np.array([site.parts for site in sites]), np.diag(self.scales.width), self.scales.centre)

    def references(self, basis: np.ndarray, draws: Draws, first_sites: list[Site]) -> list[Scales]:
        """Where the population puts each cell, widened to reach an outlier, and by how vague its own choices are.

        Under a reference much narrower than the likelihood, the likelihood would be lost in the noise of the draws.
        """
        expected, (centre, width) = basis @ draws.effects, self.scales
        spread = np.einsum("cdlpp->p", draws.covariances) / np.prod(draws.covariances.shape[:2])
        sd = REFERENCE_MARGIN * width * np.sqrt(spread + expected.var(axis=(0, 1)))
        away = width * (draws.cells - expected).mean(axis=(0, 1)) / 2
        sd = np.linalg.norm([sd, away, [site.sd for site in first_sites]], axis=0)
        return list(map(Scales, centre + width * expected.mean(axis=(0, 1)), sd))

    def error(self, sites: list[Site], draws: Draws, has_levels: bool) -> _Error:
        draws = Draws(*(each[:, ::CHECKED_EVERY] for each in draws))
        by_cell = np.swapaxes(np.concatenate(self.scales.centre + self.scales.width * draws.cells), 0, 1)
        items = list(zip(self.cells, sites, by_cell, strict=True))
        log_weight = np.sum(parallel_map(partial(_misfit, self.model), items, "Checking", self.threads), axis=0)
        reported = _reported(draws, has_levels)["reported"].to_numpy().reshape(len(by_cell[0]), -1)
        scores = (reported - reported.mean(axis=0)) / reported.std(axis=0)
        return _Error(float(np.abs(log_weight @ scores).max() / len(scores)), log_weight.std() / np.sqrt(len(scores)))


def _first_site(model: Model, reference: Scales, effort: Effort, seed: int, choices: Choices) -> Site:
    return first_site(model, choices, reference, effort, stream(seed, "site", model.name, choices.key))


def _refined(model: Model, effort: Effort, seed: int, cell: tuple[Choices, Site, Scales]) -> Site:
    choices, site, reference = cell
    return refined(site, model, choices, reference, effort, stream(seed, effort, model.name, choices.key))


def _misfit(model: Model, cell: tuple[Choices, Site, np.ndarray]) -> np.ndarray:
    """The exact likelihood over its approximation at each draw, as far as a population could notice it.

    A normal population sees only means, squares and products. Keeping just that trend removes most of the noise.
    """
    choices, site, x = cell
    reference = Scales(x.mean(axis=0), x.std(axis=0))
    log_ratio = Target(Likelihood(reference.as_priors(model), choices)).evaluate(x)[1].sum(axis=0)
    log_ratio -= site.log_likelihood(x)
    ratio = np.minimum(np.exp(np.minimum(log_ratio - np.median(log_ratio), 50)), np.sqrt(len(x)))
    scores = with_one((x - reference.centre) / reference.width)
    first, second = np.triu_indices(scores.shape[1])
    trend = scores[:, first] * scores[:, second]
    return trend @ np.linalg.lstsq(trend, ratio / ratio.mean())[0]


def _reported(draws: Draws, has_levels: bool) -> xr.Dataset:
    """The effects and the SDs, side by side."""
    sds = np.sqrt(np.diagonal(draws.covariances[:, :, : 1 + has_levels], axis1=-2, axis2=-1))
    both = np.concatenate([draws.effects, sds], axis=2).reshape(*sds.shape[:2], -1)
    return xr.Dataset({"reported": (("chain", "draw", "which"), both)})
