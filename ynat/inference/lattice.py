"""The default fit: integrate the posterior over a lattice that adapts to it.

The first lattice is coarse and reaches far beyond the prior. A stretch of an axis is dropped only
when neither the posterior nor any leave-one-out posterior could have mass there, allowing for
what the curvature might hide between two nodes. So no mode is lost, as one is when an optimiser
starts in the wrong place. What remains is refined until the sum is accurate. For a smooth
function that comes exponentially fast: the error is about exp(-2π² / d) at a second difference of d.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ynat.inference.axis import MARGIN, NEGLIGIBLE, Axis, Profile
from ynat.inference.likelihood import Likelihood
from ynat.inference.pointwise import log_sum_exp
from ynat.inference.posterior import Posterior, moments
from ynat.inference.runs import Split
from ynat.inference.sweep import Sweep

MAX_PARAMETERS = 3
FIRST_NODES, MAX_ROUNDS, MAX_POINTS = 16, 16, 3_000_000
FREE_ROUNDS = 6  # after these, no spacing may grow, so that it can't swing to and fro
METROPOLIS_STEPS = 5


@dataclass(frozen=True, kw_only=True)
class LatticePosterior(Posterior):
    axes: dict[str, Axis]
    log_mass: np.ndarray

    def weighted(self, likelihood: Likelihood, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points × parameters on the unbounded scale, each anywhere in a lattice cell, and their log weights."""
        priors, mass = likelihood.model.priors, np.exp(self.log_mass.ravel().astype(float))
        cells = rng.choice(len(mass), size, p=mass / mass.sum())
        x, log_weight = {}, -self.log_mass.ravel()[cells].astype(float)
        indices = np.unravel_index(cells, self.log_mass.shape)
        for (name, axis), index in zip(self.axes.items(), indices, strict=True):
            start, width = (part[index] for part in axis.cells())
            x[name] = start + width * rng.random(size)
            log_weight += priors[name].log_density(x[name]) + np.log(width)
        log_weight += likelihood.total({name: priors[name].unlink(each) for name, each in x.items()})
        return np.transpose(list(x.values())), log_weight

    def draws(self, likelihood: Likelihood, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Independent draws. A few Metropolis steps of its own free each from the blur of the lattice's cells."""
        if not (priors := likelihood.model.priors):
            return {}
        x, log_ratio = self.weighted(likelihood, METROPOLIS_STEPS * size, rng)
        current = np.arange(size)
        for proposed in np.arange(size, len(x)).reshape(-1, size):
            accept = np.log(rng.random(size)) < log_ratio[proposed] - log_ratio[current]
            current = np.where(accept, proposed, current)
        return {name: prior.unlink(x[current, k]) for k, (name, prior) in enumerate(priors.items())}


def fit_lattice(likelihood: Likelihood, loo: bool) -> LatticePosterior:
    priors, split = likelihood.model.priors, Split.of(likelihood)
    axes = {name: Axis.even(*prior.span(), FIRST_NODES) for name, prior in priors.items()}
    elpd = match = None
    for round_ in range(1, MAX_ROUNDS + 1):
        values = {name: priors[name].unlink(axis.nodes) for name, axis in axes.items()}
        sweep = Sweep(split, values)
        if not np.isfinite(sweep.log_likelihood).all():
            raise likelihood.model.undefined()
        log_prior = [priors[name].log_density(axis.nodes) + np.log(axis.spacing) for name, axis in axes.items()]
        log_joint = sweep.log_likelihood + reduce(np.add.outer, log_prior, 0.0)
        log_evidence = float(log_sum_exp(np.ravel(log_joint)))
        log_mass = np.asarray(log_joint - log_evidence)
        mass = np.exp(np.maximum(log_mass, -300))
        margins = {name: mass.sum(axis=_others(k, len(axes))) for k, name in enumerate(axes)}
        summary = {name: moments(values[name], margins[name]) for name in axes}

        # A light but distant mode still moves an SD, so distance counts towards a node's importance.
        distance = []
        for name, (mean, sd) in summary.items():
            blur = np.gradient(values[name])[margins[name].argmax()] / 3
            distance.append(((values[name] - mean) / max(sd, blur, 1e-300)) ** 2)
        importance = log_mass + np.log1p(reduce(np.add.outer, distance, 0.0) / 4)
        bends = [axis.bend(log_mass, k) for k, axis in enumerate(axes.values())]
        # Between two nodes, a function with second difference d rises at most d/8 above the higher one.
        hidden = sum(bends, np.zeros(log_mass.shape)) / 8
        if loo:
            elpd, match, envelope = sweep.leave_one_out(log_mass, log_mass.max() - hidden - NEGLIGIBLE - MARGIN)
            importance = np.maximum(importance, envelope)
        profiles = _profiles(axes, importance - log_mass.max(), hidden, bends)
        converged = all(axis.suffices(profiles[name]) for name, axis in axes.items())
        if converged or round_ == MAX_ROUNDS:
            break
        finer = {name: axis.refined(profiles[name], round_ >= FREE_ROUNDS) for name, axis in axes.items()}
        if np.prod([float(len(axis.nodes)) for axis in finer.values()]) > MAX_POINTS:
            break
        axes = finer
    return LatticePosterior(
        mean={name: mean for name, (mean, _) in summary.items()},
        sd={name: sd for name, (_, sd) in summary.items()},
        log_evidence=log_evidence,
        elpd=elpd,
        match=match,
        diagnostics={},
        trouble="" if converged else "the lattice did not resolve the posterior",
        axes=axes,
        log_mass=log_mass.astype(np.float32),
    )


def _profiles(
    axes: dict[str, Axis], height: np.ndarray, hidden: np.ndarray, bends: list[np.ndarray]
) -> dict[str, Profile]:
    ceiling = height + hidden
    # A high node must be summed accurately. A low one need only be shown to hide nothing.
    above = np.minimum(height, 0) + NEGLIGIBLE
    allowed = 2 * np.pi**2 / np.maximum(above, 1) + 8 / 3 * np.maximum(-above, 0)
    strictness = np.where(ceiling > -NEGLIGIBLE, 1 / allowed, 1e-12)
    return {
        name: Profile(*(part.max(axis=_others(k, len(axes))) for part in (height, ceiling, bend * strictness)))
        for k, (name, bend) in enumerate(zip(axes, bends, strict=True))
    }


def _others(axis: int, dimensions: int) -> tuple[int, ...]:
    return tuple(other for other in range(dimensions) if other != axis)
