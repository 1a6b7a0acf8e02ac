"""The general fit, for any number of parameters: emcee finds the modes, importance sampling weighs them.

emcee's walkers start all over a range far wider than the prior and settle in whichever modes they
meet. How many settle in each says little about its mass, so the walkers only seed a mixture
proposal. Weighted draws from that give the moments, the log evidence and the leave-one-out
predictions. A trial whose leave-one-out weights can't be trusted is left out and fitted again.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ynat.inference.likelihood import Likelihood
from ynat.inference.mixture import Mixture
from ynat.inference.posterior import Posterior, moments
from ynat.inference.sweep import log_sum_exp

SCATTER, WALKERS, STEPS_PER_PARAMETER = 2000, 128, 14
PARTS, ADAPTATIONS, ADAPTATION_DRAWS = 10, 3, 1500
BATCH, MAX_BATCHES, WANTED_ESS, LEAST_ESS = 4000, 5, 2000, 500
LEAST_LOO_ESS, MAX_REFITS = 100, 12
# A trial that costs this many log units more when left out can pull the posterior to another mode.
INFLUENTIAL = 1.0

LogDensity = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class WeightedPosterior(Posterior):
    points: dict[str, np.ndarray]
    mass: np.ndarray

    def draws(self, likelihood: Likelihood, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        picked = rng.choice(len(self.mass), size, p=self.mass / self.mass.sum())
        return {name: values[picked] for name, values in self.points.items()}


class _Target:
    """The posterior on the unbounded scale, as a function of points × parameters arrays."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, self.priors = likelihood, likelihood.model.priors
        self.low, self.high = np.array([prior.span() for prior in self.priors.values()]).T

    def points(self, x: np.ndarray) -> dict[str, np.ndarray]:
        # Heavy tails can reach values that overflow. The prior has no mass there.
        x = np.clip(x, 2 * self.low - self.high, 2 * self.high - self.low)
        return {name: prior.unlink(x[:, k]) for k, (name, prior) in enumerate(self.priors.items())}

    def evaluate(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log joint density, and the log probability of each choice."""
        log_p = self.likelihood.pointwise(self.points(x))
        with np.errstate(over="ignore"):
            log_prior = sum(prior.log_density(x[:, k]) for k, prior in enumerate(self.priors.values()))
        return np.maximum(log_prior + log_p.sum(axis=0), -1e300), log_p

    def without(self, trials: list[int]) -> LogDensity:
        def log_density(x: np.ndarray) -> np.ndarray:
            log_joint, log_p = self.evaluate(x)
            return log_joint - log_p[trials].sum(axis=0)

        return log_density


def _proposal(target: _Target, left_out: list[int], rng: np.random.Generator) -> Mixture:
    import emcee

    log_density, dimensions = target.without(left_out), len(target.low)
    width = target.high - target.low
    from_prior = [prior.link(prior.sample(SCATTER // 2, rng)) for prior in target.priors.values()]
    scatter = np.vstack([target.low + width * rng.random((SCATTER // 2, dimensions)), np.transpose(from_prior)])
    scatter = np.clip(scatter, target.low, target.high)
    # The best of each small group, not the best overall, so that walkers start in every basin.
    groups = log_density(scatter)[: SCATTER // WALKERS * WALKERS].reshape(WALKERS, -1)
    start = scatter[groups.argmax(axis=1) + groups.shape[1] * np.arange(WALKERS)]
    local = emcee.moves.GaussianMove((width / 40) ** 2, mode="random", factor=5)
    moves = [(local, 0.5), (emcee.moves.DEMove(gamma0=0.3), 0.5)]
    sampler = emcee.EnsembleSampler(WALKERS, dimensions, log_density, moves=moves, vectorize=True)
    seed = np.random.RandomState(rng.integers(2**32)).get_state()
    state = emcee.State(start, random_state=seed)
    end = sampler.run_mcmc(state, STEPS_PER_PARAMETER * dimensions, store=False, skip_initial_state_check=True)

    # The highest walker seeds the first part; then each time the highest that is far from the rest.
    centres, distance = [], np.full(WALKERS, np.inf)
    for _ in range(PARTS):
        depth = end.log_prob.max() - end.log_prob
        centres.append(end.coords[np.argmax(np.minimum(distance, 0.2) / (5 + depth))])
        distance = np.minimum(distance, np.linalg.norm((end.coords - centres[-1]) / width, axis=1))
    mixture = Mixture(np.full(PARTS, 1 / PARTS), np.array(centres), _curvature(log_density, np.array(centres), width))
    for _ in range(ADAPTATIONS):
        x = mixture.sample(ADAPTATION_DRAWS, rng)
        mixture = mixture.adapted(x, log_density(x) - mixture.log_density(x))
    return mixture


def _curvature(log_density: LogDensity, centres: np.ndarray, width: np.ndarray) -> np.ndarray:
    """The inverse Hessian at each centre by central differences, kept to a sensible size."""
    dimensions, step = len(width), 1e-3
    unit = np.diag(step * width)
    corners = np.array([a * unit[:, None] + b * unit[None, :] for a in (1, -1) for b in (1, -1)])
    values = log_density((centres[:, None, None, None] + corners).reshape(-1, dimensions))
    hessian = np.einsum("c,kcij->kij", [1, -1, -1, 1], values.reshape(-1, 4, dimensions, dimensions))
    sharpness, directions = np.linalg.eigh(-hessian / (2 * step) ** 2)
    spread = 1 / np.maximum(np.abs(sharpness), 10**2)
    return (directions * spread[:, None]) @ np.swapaxes(directions, 1, 2) * np.outer(width, width)


def _effective_size(log_weight: np.ndarray) -> np.ndarray:
    weight = np.exp(log_weight - log_weight.max(axis=-1, keepdims=True))
    return weight.sum(axis=-1) ** 2 / (weight**2).sum(axis=-1)


class _Pool:
    """Batches of draws from several proposals, weighted as draws from their even mixture."""

    def __init__(self, target: _Target, rng: np.random.Generator) -> None:
        self.target, self.rng = target, rng
        self.proposals: list[Mixture] = []
        self.batches: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(self, proposal: Mixture) -> None:
        x = proposal.sample(BATCH, self.rng)
        log_joint, log_p = self.target.evaluate(x)
        self.proposals.append(proposal)
        self.batches.append((x, log_joint, log_p.astype(np.float32)))
        self.x = np.vstack([batch[0] for batch in self.batches])
        log_proposal = log_sum_exp(np.array([each.log_density(self.x) for each in self.proposals]), axis=0)
        log_weight = np.concatenate([batch[1] for batch in self.batches]) - log_proposal - np.log(BATCH)
        self.log_evidence = float(log_sum_exp(log_weight))
        self.log_mass = log_weight - self.log_evidence

    def per_trial(self) -> np.ndarray:
        """Each trial's elpd, posterior mean probability, and leave-one-out effective size."""
        parts, mass = [], np.exp(self.log_mass)
        for start in range(0, len(self.batches[0][2]), 16):
            log_p = np.hstack([batch[2][start : start + 16] for batch in self.batches]).astype(float)
            top = (self.log_mass - log_p).max(axis=1)
            weight = np.exp(self.log_mass - log_p - top[:, None])
            total = weight.sum(axis=1)
            parts.append([-np.log(total) - top, np.exp(log_p) @ mass, total**2 / (weight**2).sum(axis=1)])
        return np.hstack(parts)


def fit_ensemble(likelihood: Likelihood, loo: bool, rng: np.random.Generator) -> WeightedPosterior:
    target = _Target(likelihood)
    pool, proposal = _Pool(target, rng), _proposal(target, [], rng)
    for _ in range(MAX_BATCHES):
        pool.add(proposal)
        if _effective_size(pool.log_mass) >= WANTED_ESS:
            break
        proposal = proposal.adapted(pool.x, pool.log_mass)

    elpd = match = None
    refitted: list[int] = []
    trouble = []
    while loo:
        elpd, match, size = pool.per_trial()
        influence = np.log(np.maximum(match, 1e-300)) - elpd
        if size.min() < LEAST_LOO_ESS:
            worst = int(size.argmin())
        elif influence.max() > INFLUENTIAL and not refitted:
            worst = int(influence.argmax())
        else:
            break
        if len(refitted) == MAX_REFITS:
            trouble.append(f"{(size < LEAST_LOO_ESS).sum()} leave-one-out predictions rest on too few draws")
            break
        refitted.append(worst)
        pool.add(_proposal(target, [worst], rng))

    effective = float(_effective_size(pool.log_mass))
    if effective < LEAST_ESS:
        trouble.append(f"only {effective:.0f} effective draws")
    points, mass = target.points(pool.x), np.exp(pool.log_mass)
    summary = {name: moments(values, mass) for name, values in points.items()}
    kept = mass > 1e-4 / len(mass)
    return WeightedPosterior(
        mean={name: mean for name, (mean, _) in summary.items()},
        sd={name: sd for name, (_, sd) in summary.items()},
        log_evidence=pool.log_evidence,
        elpd=elpd,
        match=match,
        diagnostics={"ess": effective, "refits": len(refitted)},
        trouble="; ".join(trouble),
        points={name: values[kept] for name, values in points.items()},
        mass=mass[kept],
    )
