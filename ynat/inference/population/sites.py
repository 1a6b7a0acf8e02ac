"""One person's likelihood as a sum of Gaussian parts, over which a population can be integrated in closed form.

The parts are fitted to weighted draws from the exact posterior under a *reference*: a normal prior that covers
wherever the population could put this person. Dividing by the reference then leaves the likelihood.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from ynat.choices import Choices
from ynat.inference.ensemble import fit_ensemble
from ynat.inference.lattice import MAX_PARAMETERS, fit_lattice
from ynat.inference.likelihood import Likelihood
from ynat.inference.mixture import EXTRA_UNIFORMS, Mixture
from ynat.inference.pointwise import log_sum_exp
from ynat.inference.population.quadratics import blurred, squares, standard_normal, substituted
from ynat.inference.posterior import moments
from ynat.inference.target import NO_TRIAL, Target
from ynat.model import Model

EM_STEPS = 30
BORROWED_POINTS = 5  # a part that few points support takes the shape of the others
FURTHEST_PEAK = 3.0  # in SDs of the reference
MOST_TRIES, ENOUGH_EFFICIENCY = 6, 0.3


class Scales(NamedTuple):
    """A centre and a width for each parameter, on its prior's unbounded scale."""

    centre: np.ndarray
    width: np.ndarray

    @classmethod
    def of(cls, model: Model) -> "Scales":
        """What the model's priors say of where people lie. On a log or logit scale the width is at least 1."""
        priors = model.priors.values()
        low, centre, high = np.transpose([prior.link(prior.quantile([0.16, 0.5, 0.84])) for prior in priors])
        return cls(centre, np.maximum((high - low) / 2, [np.isfinite(prior.bounds[0]) for prior in priors]))

    def as_priors(self, model: Model) -> Model:
        normals = zip(model.priors.items(), self.centre.tolist(), self.width.tolist(), strict=True)
        return model.with_priors(**{name: prior.normal_on_scale(mu, sigma) for (name, prior), mu, sigma in normals})


class Effort(NamedTuple):
    draws: int  # a power of two, at which Sobol's points are most even
    parts: int


@dataclass(frozen=True)
class Site:
    parts: np.ndarray  # parts × (parameters + 1) × (parameters + 1): quadratics on the unbounded scales
    sd: np.ndarray  # parameters: of the posterior under the reference
    effective_draws: float

    @classmethod
    def of(
        cls, x: np.ndarray, log_weight: np.ndarray, reference: Scales, parts: int, rng: np.random.Generator
    ) -> "Site":
        mass = np.exp(log_weight - log_sum_exp(log_weight))
        posterior = _gaussian_parts((x - reference.centre) / reference.width, mass, parts, rng)
        likelihood = posterior - standard_normal(x.shape[1])
        on_own_scale = substituted(likelihood, np.diag(1 / reference.width), -reference.centre / reference.width)
        return cls(on_own_scale, np.array([moments(each, mass)[1] for each in x.T]), float(1 / (mass @ mass)))

    def log_likelihood(self, x: np.ndarray) -> np.ndarray:
        """Up to a constant, at points × parameters."""
        return log_sum_exp(_log_parts(self.parts, squares(x)), axis=0)

    def proposal(self, reference: Scales) -> Mixture:
        """The posterior that these parts give. Wider copies look for tails, and the reference for other modes."""
        size = len(reference.centre)
        parts = substituted(self.parts, np.diag(reference.width), reference.centre)
        log_share = -0.5 * blurred(parts[None], np.eye(size)[None])[0, :, -1, -1]
        scatters = np.linalg.inv(parts[:, :-1, :-1] + np.eye(size))
        centres = reference.centre - reference.width * (scatters @ parts[:, :-1, -1:])[..., 0]
        shares, units = np.exp(log_share - log_share.max()), np.outer(reference.width, reference.width)
        body, tails = (Mixture(shares**power, centres, scatters * units / power) for power in (1, 0.25))
        anywhere = Mixture(np.ones(1), reference.centre[None], np.diag(reference.width**2)[None])
        return body.scaled(0.7) + tails.scaled(0.2) + anywhere.scaled(0.1)


def first_site(model: Model, choices: Choices, reference: Scales, effort: Effort, rng: np.random.Generator) -> Site:
    """From an ordinary fit, which searches for the modes."""
    likelihood = Likelihood(reference.as_priors(model), choices)
    is_small = len(model.priors) <= MAX_PARAMETERS
    posterior = fit_lattice(likelihood, False) if is_small else fit_ensemble(likelihood, False, rng)
    return Site.of(*posterior.weighted(likelihood, effort.draws, rng), reference, effort.parts, rng)


def refined(
    site: Site, model: Model, choices: Choices, reference: Scales, effort: Effort, rng: np.random.Generator
) -> Site:
    """The site under another reference. It proposes its own draws, again and again while their weights are uneven."""
    target = Target(Likelihood(reference.as_priors(model), choices))
    sobol = qmc.Sobol(len(model.priors) + EXTRA_UNIFORMS, bits=52, seed=rng)
    for _ in range(MOST_TRIES):
        proposal = site.proposal(reference)
        x = proposal.sample(sobol.random(effort.draws), rng)
        log_weight = target.height(x[None], np.array([NO_TRIAL]))[0] - proposal.log_density(x)
        site = Site.of(x, log_weight, reference, effort.parts, rng)
        if site.effective_draws > ENOUGH_EFFICIENCY * effort.draws / max(len(model.priors) / 3, 1):
            break
    return site


def _gaussian_parts(x: np.ndarray, mass: np.ndarray, parts: int, rng: np.random.Generator) -> np.ndarray:
    """By weighted EM. The parts start as broad as the whole, because needlessly narrow ones would slow the chains."""
    size, products, borrowed = x.shape[1], squares(x), BORROWED_POINTS * (mass @ mass)
    belongs = _round_seeds(x, mass, parts, rng)
    for _ in range(EM_STEPS):
        sums = ((belongs * (mass / belongs.sum(axis=0))) @ products).reshape(parts, size + 1, size + 1)
        share = sums[:, -1, -1] + 1e-300
        mean = sums[:, :-1, -1] / share[:, None]
        scatter = sums[:, :-1, :-1] - share[:, None, None] * mean[:, :, None] * mean[:, None]
        variance, axes = np.linalg.eigh((scatter + borrowed * scatter.sum(axis=0)) / (share + borrowed)[:, None, None])
        # Once the standard normal is divided out, this keeps each part's peak near the points that it was fitted to.
        distance = np.abs(np.einsum("ki,kij->kj", mean, axes))
        variance = np.clip(variance, 1e-10, FURTHEST_PEAK / (FURTHEST_PEAK + distance))
        whitening = axes.mT / np.sqrt(variance)[..., None]
        quadratics = substituted(standard_normal(size), whitening, -(whitening @ mean[..., None])[..., 0])
        quadratics[:, -1, -1] += np.log(variance).sum(axis=1) - 2 * np.log(share)
        log_parts = _log_parts(quadratics, products)
        belongs = np.exp(np.maximum(log_parts - log_parts.max(axis=0), -50))
    return quadratics


def _round_seeds(x: np.ndarray, mass: np.ndarray, parts: int, rng: np.random.Generator) -> np.ndarray:
    """Parts × points: how near each is. As in k-means++, a seed tends to lie far from earlier ones, in a new mode."""
    x = x / [moments(each, mass)[1] + 1e-12 for each in x.T]
    distances, chance = np.empty((parts, len(x))), mass
    for part in range(parts):
        distances[part] = ((x - x[rng.choice(len(x), p=chance / chance.sum())]) ** 2).sum(axis=1)
        chance = mass * distances[: part + 1].min(axis=0) + 1e-300
    return np.exp(np.maximum(distances.min(axis=0) - distances, -100) / 4)


def _log_parts(quadratics: np.ndarray, products: np.ndarray) -> np.ndarray:
    return -0.5 * quadratics.reshape(len(quadratics), -1) @ products.T
