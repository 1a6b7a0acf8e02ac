"""A mixture of Student distributions that adapts to weighted points: the importance sampler's proposal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ynat.inference.vector_math import exp_of, log_of

FREEDOM = 8  # tails heavier than any posterior's, so that the weights stay bounded
WIDENING = 1.15  # of a fitted part's scatter: a proposal that is too narrow costs more than one that is too wide
SMALLEST_SHARE = 1e-3
EXTRA_UNIFORMS = FREEDOM // 2  # a draw takes one uniform number for each parameter, and these for its length


@dataclass(frozen=True)
class Mixture:
    shares: np.ndarray  # parts
    centres: np.ndarray  # parts × parameters
    scatters: np.ndarray  # parts × parameters × parameters

    def __add__(self, other: "Mixture") -> "Mixture":
        shares, centres = np.r_[self.shares, other.shares], np.r_[self.centres, other.centres]
        return Mixture(shares, centres, np.r_[self.scatters, other.scatters])

    def scaled(self, share: float) -> "Mixture":
        """With shares that sum to `share`."""
        return Mixture(share * self.shares / self.shares.sum(), self.centres, self.scatters)

    @cached_property
    def _roots(self) -> np.ndarray:
        return np.linalg.cholesky(self.scatters)

    def sample(self, uniforms: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Points × parameters. Each part takes its share of the rows in one piece, so evenly spread rows stay so."""
        steps = special.ndtri(uniforms[:, EXTRA_UNIFORMS:])
        steps *= np.sqrt(-FREEDOM / 2 / np.log(uniforms[:, :EXTRA_UNIFORMS].prod(axis=1)))[:, None]
        pieces = np.split(steps, (np.cumsum(self.shares[:-1]) * len(steps) + rng.random()).astype(int))
        return np.vstack(
            [centre + piece @ root.T for centre, root, piece in zip(self.centres, self._roots, pieces, strict=True)]
        )

    def _parts(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each part's density at `x`, and the weight that its tails leave to the point. Both are parts × points."""
        (parts, dimensions), inverse = self.centres.shape, np.linalg.inv(self._roots)
        steps = (inverse.reshape(-1, dimensions) @ x.T).reshape(parts, dimensions, -1)
        steps -= inverse @ self.centres[:, :, None]
        nearness = FREEDOM / (FREEDOM + np.einsum("kdn,kdn->kn", steps, steps))
        constant = special.poch(FREEDOM / 2, dimensions / 2) / (FREEDOM * np.pi) ** (dimensions / 2)
        peak = constant * np.linalg.det(inverse)
        return (self.shares * peak)[:, None] * exp_of((FREEDOM + dimensions) / 2 * log_of(nearness)), nearness

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return np.log(self._parts(x)[0].sum(axis=0))

    def nearest_scatters(self, x: np.ndarray) -> np.ndarray:
        return self.scatters[self._parts(x)[0].argmax(axis=0)]

    def adapted(self, x: np.ndarray, weight: np.ndarray) -> "Mixture":
        """One step of weighted EM. A part that few points support keeps most of its shape."""
        density, nearness = self._parts(x)
        belongs = density * (weight / density.sum(axis=0))
        shares = belongs.sum(axis=1)
        if not (kept := shares > SMALLEST_SHARE * shares.sum()).all():
            return Mixture(self.shares[kept], self.centres[kept], self.scatters[kept]).adapted(x, weight)
        support = shares**2 / np.einsum("kn,kn->k", belongs, belongs)
        pull = belongs * nearness
        pull /= pull.sum(axis=1, keepdims=True)
        origin = weight @ x / weight.sum()
        offsets = x - origin
        centres = pull @ offsets
        moments = (pull @ np.einsum("ni,nj->nij", offsets, offsets).reshape(len(x), -1)).reshape(self.scatters.shape)
        scatters = WIDENING * (moments - centres[:, :, None] * centres[:, None])
        trust = (support / (support + 3 * x.shape[1]))[:, None, None]
        scatters = trust * scatters + (1 - trust) * self.scatters
        return Mixture(shares, origin + centres, scatters).scaled(1)
