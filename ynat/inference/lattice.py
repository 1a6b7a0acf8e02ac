"""The default fit: integrate the posterior over a lattice that adapts to it.

The first lattice is coarse and reaches far beyond the prior. A stretch of an axis is dropped only
when neither the posterior nor any leave-one-out posterior could have mass there, allowing for
what the curvature might hide between two nodes. So no mode is lost, as one is when an optimiser
starts in the wrong place. What remains is spaced evenly, because the sum over an even lattice
converges exponentially: its error is about exp(-2π² / d) where the second difference is d.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from ynat.inference.likelihood import Likelihood
from ynat.inference.posterior import Posterior, moments
from ynat.inference.sweep import Split, Sweep, log_sum_exp

MAX_PARAMETERS = 3
FIRST_NODES, FEWEST_NODES = 16, 7
MAX_ROUNDS, MAX_POINTS = 14, 3_000_000
# In log units below the highest node: what may be ignored, and the margin kept on top of that.
NEGLIGIBLE, MARGIN = 7.0, 1.0
MAX_REFINEMENT, SPACING_MARGIN = 3.0, 0.88
METROPOLIS_STEPS = 5


class Profile(NamedTuple):
    """What the lattice says about each node of one axis, at its worst over the other axes."""

    height: np.ndarray  # in log units, relative to the posterior's highest node
    ceiling: np.ndarray  # how high it could be between the nodes
    excess: np.ndarray  # by what factor it bends more than this spacing allows


@dataclass(frozen=True)
class Axis:
    """Separate stretches of evenly spaced nodes, each (low, high, nodes), on the unbounded scale."""

    stretches: tuple[tuple[float, float, int], ...]

    @cached_property
    def nodes(self) -> np.ndarray:
        return np.concatenate([np.linspace(*stretch) for stretch in self.stretches])

    @cached_property
    def spacing(self) -> np.ndarray:
        return np.concatenate([np.full(n, (high - low) / (n - 1)) for low, high, n in self.stretches])

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.array([stretch[2] for stretch in self.stretches])
        return np.cumsum(sizes) - sizes, np.cumsum(sizes) - 1

    def bend(self, values: np.ndarray, axis: int) -> np.ndarray:
        """The downward second difference. An end node takes its neighbour's."""
        centre = np.arange(len(self.nodes))
        centre[self.ends[0]] += 1
        centre[self.ends[1]] -= 1
        return np.maximum(-np.diff(values, 2, axis=axis), 1e-9).take(centre - 1, axis=axis)

    def suffices(self, profile: Profile) -> bool:
        return bool(profile.excess.max() <= 1 and profile.ceiling[np.concatenate(self.ends)].max() < -NEGLIGIBLE)

    def refined(self, profile: Profile) -> "Axis":
        """Keep the nodes that matter, follow tails that run off an end, and space the nodes as needed."""
        low, high = self.nodes - self.spacing, self.nodes + self.spacing
        for first, last in zip(*self.ends, strict=True):
            for edges, end, outwards in ((low, first, -1), (high, last, 1)):
                left_to_fall = max(profile.height[end] + NEGLIGIBLE, 0)
                fall = max(profile.height[end - outwards] - profile.height[end], 1e-9)
                edges[end] += outwards * self.spacing[end] * min(left_to_fall / fall, (last - first) / 3)
        wanted = self.spacing * np.clip(SPACING_MARGIN / np.sqrt(profile.excess), 1 / MAX_REFINEMENT, 2)
        kept = profile.ceiling > -NEGLIGIBLE - MARGIN
        merged: list[list[float]] = []
        for start, stop, step in sorted(zip(low[kept], high[kept], wanted[kept], strict=True)):
            if merged and start <= merged[-1][1] + max(step, merged[-1][2]):
                merged[-1][1:] = max(stop, merged[-1][1]), min(step, merged[-1][2])
            else:
                merged.append([start, stop, step])
        return Axis(tuple((a, b, max(FEWEST_NODES, int((b - a) / step) + 2)) for a, b, step in merged))


@dataclass(frozen=True, kw_only=True)
class LatticePosterior(Posterior):
    axes: dict[str, Axis]
    log_mass: np.ndarray

    def draws(self, likelihood: Likelihood, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Independent draws. Each starts anywhere in a lattice cell, and a few Metropolis steps of
        its own remove the blur that the cell's width would add.
        """
        priors, mass = likelihood.model.priors, np.exp(self.log_mass.ravel().astype(float))
        if not priors:
            return {}
        cells = rng.choice(len(mass), METROPOLIS_STEPS * size, p=mass / mass.sum())
        points, log_ratio = {}, -self.log_mass.ravel()[cells].astype(float)
        indices = np.unravel_index(cells, self.log_mass.shape)
        for (name, axis), index in zip(self.axes.items(), indices, strict=True):
            x = axis.nodes[index] + axis.spacing[index] * rng.uniform(-0.5, 0.5, len(index))
            points[name] = priors[name].unlink(x)
            log_ratio += priors[name].log_density(x) + np.log(axis.spacing[index])
        log_ratio += likelihood.total(points)
        current = np.arange(size)
        for proposed in np.arange(size, len(cells)).reshape(-1, size):
            accept = np.log(rng.random(size)) < log_ratio[proposed] - log_ratio[current]
            current = np.where(accept, proposed, current)
        return {name: values[current] for name, values in points.items()}


def fit_lattice(likelihood: Likelihood, loo: bool) -> LatticePosterior:
    priors, split = likelihood.model.priors, Split.of(likelihood)
    axes = {name: Axis(((*prior.span(), FIRST_NODES),)) for name, prior in priors.items()}
    elpd = match = None
    for round_ in range(1, MAX_ROUNDS + 1):
        values = {name: priors[name].unlink(axis.nodes) for name, axis in axes.items()}
        sweep = Sweep(likelihood, split, values)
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
        if loo:
            elpd, match, envelope = sweep.leave_one_out(log_mass)
            importance = np.maximum(importance, envelope)
        profiles = _profiles(axes, log_mass, importance - log_mass.max())
        converged = all(axis.suffices(profiles[name]) for name, axis in axes.items())
        if converged or round_ == MAX_ROUNDS:
            break
        finer = {name: axis.refined(profiles[name]) for name, axis in axes.items()}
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


def _profiles(axes: dict[str, Axis], log_mass: np.ndarray, height: np.ndarray) -> dict[str, Profile]:
    bends = [axis.bend(log_mass, k) for k, axis in enumerate(axes.values())]
    # Between two nodes, a function with second difference d rises at most d/8 above the higher one.
    ceiling = height + sum(bends) / 8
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
