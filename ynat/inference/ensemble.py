"""The general fit, for any number of parameters: climbers find the peaks, and importance sampling weighs them.

The proposal starts as a Student distribution on each peak. After each batch of draws it moves towards the
points that add most to the Monte Carlo error of what is reported. Drawing stops when those errors are small.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ynat.inference.likelihood import Likelihood
from ynat.inference.mixture import EXTRA_UNIFORMS, Mixture
from ynat.inference.peaks import Climbers, find_peaks
from ynat.inference.pointwise import log_sum_exp
from ynat.inference.pool import TOLERANCE, Batch, Pool
from ynat.inference.posterior import Posterior
from ynat.inference.target import NO_TRIAL, Target

BATCH_SIZES = (*[1024] * 2, *[2048] * 8, *[4096] * 36)  # powers of two, at which Sobol's points are most even
TOLERATED = 1.6  # times the tolerance, once the batches have run out
MOST_MASS_CLIPPED = 1e-3
RECENT_BATCHES, NEW_PARTS, ENOUGH_PARTS, EM_STEPS, EM_POINTS = 4, 4, 12, 3, 2500
SCOUT_SHARE, SCOUT_POWER, SCOUT_WIDTH, PEAK_SHARE = 1 / 3, 0.5, 1.3, 0.03


@dataclass(frozen=True, kw_only=True)
class WeightedPosterior(Posterior):
    proposal: Mixture
    efficiency: float  # how many independent draws one of its draws is worth

    def weighted(self, likelihood: Likelihood, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points × parameters on the unbounded scale that are worth about `size` draws, and their log weights."""
        count = int(size / max(self.efficiency, 0.05))
        x = self.proposal.sample(rng.random((count, len(self.mean) + EXTRA_UNIFORMS)), rng)
        return x, Target(likelihood).height(x[None], np.array([NO_TRIAL]))[0] - self.proposal.log_density(x)

    def draws(self, likelihood: Likelihood, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Resampled from new weighted draws, which are worth three times as many."""
        x, log_weight = self.weighted(likelihood, 3 * size, rng)
        cumulative = np.cumsum(np.exp(log_weight - log_sum_exp(log_weight)))
        picked = np.searchsorted(cumulative[:-1], (np.arange(size) + rng.random()) / size)
        return Target(likelihood).points(x[rng.permutation(picked)])


class Proposal(NamedTuple):
    body: Mixture  # adapts to the posterior
    scouts: Mixture  # adapts to a flattened posterior, and so finds tails that the body has not met
    peaks: Mixture  # never changes, so that no peak is forgotten

    @classmethod
    def on(cls, peaks: Climbers) -> "Proposal":
        start = Mixture(np.ones(len(peaks.x)), peaks.x, peaks.axes @ np.swapaxes(peaks.axes, 1, 2))
        return cls(start, replace(start, scatters=start.scatters / SCOUT_POWER), start)

    @property
    def mixture(self) -> Mixture:
        scouts = replace(self.scouts, scatters=SCOUT_WIDTH**2 * self.scouts.scatters).scaled(SCOUT_SHARE)
        return self.body.scaled(1 - SCOUT_SHARE - PEAK_SHARE) + scouts + self.peaks.scaled(PEAK_SHARE)

    def adapted(self, pool: Pool, rng: np.random.Generator) -> "Proposal":
        x = pool.x
        body, scouts = _grown(self.body, x, pool.need(), rng), _grown(self.scouts, x, pool.flattened(SCOUT_POWER), rng)
        return Proposal(body, scouts, self.peaks)


def _grown(mixture: Mixture, x: np.ndarray, weight: np.ndarray, rng: np.random.Generator) -> Mixture:
    """Add parts at some of the heaviest points, and fit all parts to the weighted points."""
    weight = np.minimum(weight / weight.mean(), np.sqrt(len(x))) + 1e-9  # no single point may take over
    new = np.clip(ENOUGH_PARTS - len(mixture.shares), 1, NEW_PARTS)
    centres = x[np.argpartition(rng.exponential(size=len(x)) / (weight * weight * weight), new)[:new]]
    mixture = mixture.scaled(0.8) + Mixture(np.ones(new), centres, mixture.nearest_scatters(centres)).scaled(0.2)
    chance = np.minimum(EM_POINTS * weight / weight.sum(), 1)
    kept = rng.random(len(x)) < chance
    x, weight = x[kept], weight[kept] / chance[kept]
    for _ in range(EM_STEPS):
        mixture = mixture.adapted(x, weight)
    return mixture


def fit_ensemble(likelihood: Likelihood, loo: bool, rng: np.random.Generator) -> WeightedPosterior:
    from scipy.stats import qmc  # slow to import, and the default method doesn't need it

    target = Target(likelihood)
    peaks, may_have_missed = find_peaks(target, loo, rng)
    proposal, sobol = Proposal.on(peaks), qmc.Sobol(len(target.priors) + EXTRA_UNIFORMS, bits=52, seed=rng)
    batches: list[Batch] = []
    for size in BATCH_SIZES:
        mixture = proposal.mixture
        batches.append(Batch.weighed(mixture.sample(sobol.random(size), rng), target, mixture, loo))
        pool = _best_pool(batches)
        if pool.excess < 1:
            break
        proposal = proposal.adapted(Pool(batches[-RECENT_BATCHES:]), rng)

    trouble = [
        f"the Monte Carlo error of the {kind} is {error:.2g}"
        for kind, error in pool.errors.items()
        if not error < TOLERATED * TOLERANCE[kind]
    ]
    if pool.mass @ (target.clipped(pool.x) != pool.x).any(axis=1) > MOST_MASS_CLIPPED:
        trouble.append("the posterior lies too far outside the priors")
    if may_have_missed:
        trouble.append("the posterior has many modes, and some may have been missed")
    return WeightedPosterior(
        mean=dict(zip(target.priors, pool.mean.tolist(), strict=True)),
        sd=dict(zip(target.priors, pool.sd.tolist(), strict=True)),
        log_evidence=pool.log_evidence,
        elpd=pool.elpd,
        match=pool.match,
        diagnostics={"ess": pool.effective_size, "peaks": len(peaks.x)},
        trouble="; ".join(trouble),
        proposal=mixture,
        efficiency=pool.effective_size / len(pool.mass),
    )


def _best_pool(batches: list[Batch]) -> Pool:
    """Batches from early, poor proposals add more error than they remove, so a third or a half are left out."""
    firsts = {len(batches) // 3, len(batches) // 2}
    return min((Pool(batches[first:]) for first in sorted(firsts)), key=lambda pool: pool.excess)
