"""Sample a population whose members' likelihoods are sums of Gaussian parts.

A *cell* is what has one set of parameters: a person, or a person at one level of a column. Its parameters are

    its predictors × the effects + its person's deviation + its own deviation.

Once each cell has picked one of its parts, all of this is Gaussian, and most steps are exact draws. Parts, effects
and SDs within people move with the deviations integrated out, so neither distant modes nor a spread of 0 hold them.
Everything is in units of `Scales`, and the chains run side by side along the first axis.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ynat.inference.population.quadratics import blurred, draw, log_value, substituted
from ynat.inference.posterior import CHAINS

FREEDOM = 4  # of the half-Student prior on each SD, whose scale is 1
LEAP = 1.5  # in log units: a little more than the spread of an SD that the data can't tell from 0


class Draws(NamedTuple):
    """Each array begins with chains × draws."""

    effects: np.ndarray  # predictors × parameters
    covariances: np.ndarray  # 2 × parameters × parameters: between people, and within
    cells: np.ndarray  # cells × parameters


@dataclass
class Spread:
    """Deviations are `factor` × a draw from N(0, `shape` `shape`ᵀ).

    Splitting an SD in two like this (Gelman, 2006) lets `factor` pass through 0, where an SD alone would stick.
    """

    factor: np.ndarray  # chains × parameters
    shape: np.ndarray  # chains × parameters × parameters

    @property
    def root(self) -> np.ndarray:
        return self.factor[..., None] * self.shape

    def redraw_split(self, rng: np.random.Generator) -> None:
        """Share the same SDs out anew. Where people are measured well, nothing else could move `factor`."""
        root, size = self.root, self.factor.shape[1]
        precision = (np.linalg.inv(self.shape) ** 2).sum(axis=1) / self.factor**2
        self.factor = np.sqrt(rng.chisquare(FREEDOM + size, precision.shape) / (1 + FREEDOM * precision))
        self.shape = root / self.factor[..., None]

    def redraw_shape(self, unscaled: np.ndarray, rng: np.random.Generator) -> None:
        """From its inverse-Wishart posterior, given chains × deviations × parameters without their `factor`."""
        chains, count, size = unscaled.shape
        normals = rng.standard_normal((chains, FREEDOM + size - 1 + count, size))
        scatter = np.linalg.cholesky(FREEDOM * np.eye(size) + unscaled.mT @ unscaled)
        self.shape = scatter @ np.linalg.inv(np.linalg.cholesky(normals.mT @ normals)).mT


class Chains:
    """`predictors` is cells × predictors, each with a standard normal prior on its effects. `person` is in order."""

    def __init__(self, predictors: np.ndarray, person: np.ndarray, size: int, rng: np.random.Generator) -> None:
        self.predictors, self.person, self.size, self.rng = predictors, person, size, rng
        self.firsts = np.flatnonzero(np.diff(person, prepend=-1))
        self.has_levels = len(self.firsts) < len(person)
        ones, identity = np.ones((CHAINS, size)), np.tile(np.eye(size), (CHAINS, 1, 1))
        self.between, self.within = Spread(ones, identity), Spread(ones * self.has_levels, identity)
        self.effects = rng.normal(0, 0.2, (CHAINS, predictors.shape[1], size))
        self.deviations = np.zeros((CHAINS, len(self.firsts), size))  # of the people
        # From a person's deviation and all effects to each cell's parameters.
        self._design = np.kron(np.c_[np.ones(len(person)), predictors][:, None], np.eye(size))

    def run(self, parts: np.ndarray, draws: int, thinning: int = 1) -> Draws:
        """`parts` is cells × parts × a quadratic."""
        kept = []
        for step in range(draws * thinning):
            cells = self._step(parts)
            if not step % thinning:
                roots = np.stack([self.between.root, self.within.root], axis=1)
                kept.append((self.effects, roots @ roots.mT, cells))
        return Draws(*(np.stack(each, axis=1) for each in zip(*kept, strict=True)))

    def _step(self, parts: np.ndarray) -> np.ndarray:
        for spread in (self.between, self.within) if self.has_levels else (self.between,):
            spread.redraw_split(self.rng)
        as_seen = blurred(parts[None], self.within.root) if self.has_levels else parts[None]
        part = self._pick_parts(as_seen)
        seen = exact = self._of(parts[None], part)
        if self.has_levels:
            self._rescale_within(exact)
            seen = blurred(exact, self.within.root)

        joint = self._by_person(substituted(seen, self._design, np.zeros(self.size)))
        on_effects = blurred(joint, self.between.root).sum(axis=1)[:, self.size :, self.size :]
        self.effects = draw(on_effects, self.rng).reshape(self.effects.shape)
        expected = self.predictors @ self.effects

        on_people = self._by_person(substituted(seen, self.between.root[:, None], expected))
        people = draw(on_people, self.rng) @ self.between.shape.mT
        unscaled = [people[:, self.person]]
        if self.has_levels:
            centres = expected + self.between.factor[:, None] * unscaled[0]
            own = draw(substituted(exact, self.within.root[:, None], centres), self.rng) @ self.within.shape.mT
            unscaled.append(own)
            self.within.redraw_shape(own, self.rng)
        self.between.redraw_shape(people, self.rng)

        slopes = np.concatenate([each[..., None] * np.eye(self.size) for each in unscaled], axis=-1)
        factors = draw(substituted(exact, slopes, expected).sum(axis=1), self.rng)
        for spread, factor in zip((self.between, self.within), np.split(factors, len(unscaled), 1), strict=False):
            spread.factor = factor
        self.deviations = self.between.factor[:, None] * people
        return expected + (slopes @ factors[:, None, :, None])[..., 0]

    def _rescale_within(self, exact: np.ndarray) -> None:
        """Offer each SD within people a leap, with all deviations integrated out.

        Given the deviations, an SD near 0 only creeps, and the more people there are, the slower.
        """
        centred = substituted(exact, np.eye(self.size), self.predictors @ self.effects)

        def log_density(factor: np.ndarray) -> np.ndarray:
            together = self._by_person(blurred(centred, Spread(factor, self.within.shape).root))
            log_prior = np.log(np.abs(factor)) - factor**2 / 2  # of its logarithm, which is what leaps
            return log_prior.sum(axis=1) - 0.5 * blurred(together, self.between.root)[..., -1, -1].sum(axis=1)

        present = log_density(self.within.factor)
        for one in np.eye(self.size):
            proposed = self.within.factor * np.exp(LEAP * one * self.rng.standard_normal((CHAINS, 1)))
            moves = -self.rng.exponential(size=CHAINS) < (offered := log_density(proposed)) - present
            self.within.factor = np.where(moves[:, None], proposed, self.within.factor)
            present = np.where(moves, offered, present)

    def _pick_parts(self, as_seen: np.ndarray) -> np.ndarray:
        """Chains × cells. `as_seen` is chains × cells × parts, as a function of where each person's centre lies."""
        expected, root = self.predictors @ self.effects, self.between.root
        alone = log_value(blurred(as_seen, root), expected)
        proposed = self._pick(alone)
        if not self.has_levels:
            return proposed
        # Given the person's centre, no cell could leave a mode without the others. So all are also offered a
        # fresh pick together, as if they were different people, which Metropolis's rule then corrects.
        current = self._pick(log_value(as_seen, expected + self.deviations[:, self.person]))

        def log_agreement(part: np.ndarray) -> np.ndarray:
            together = self._by_person(substituted(self._of(as_seen, part), np.eye(self.size), expected))
            return -0.5 * blurred(together, root)[..., -1, -1] - self._by_person(self._of(alone, part))

        moves = -self.rng.exponential(size=self.deviations.shape[:2]) < log_agreement(proposed) - log_agreement(current)
        return np.where(moves[:, self.person], proposed, current)

    def _pick(self, log_chance: np.ndarray) -> np.ndarray:
        return (log_chance + self.rng.gumbel(size=log_chance.shape)).argmax(axis=-1)

    def _of(self, by_part: np.ndarray, part: np.ndarray) -> np.ndarray:
        """Each cell's entry for its `part`. `by_part` has a row for each chain, or one for all."""
        return by_part[np.arange(len(by_part))[:, None], np.arange(len(self.person)), part]

    def _by_person(self, by_cell: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_cell, self.firsts, axis=1) if self.has_levels else by_cell
