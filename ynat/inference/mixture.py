"""A mixture of Student distributions that adapts to weighted points: the importance sampler's proposal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from ynat.inference.sweep import log_sum_exp

FREEDOM = 6  # tails heavier than any posterior's, so that the weights stay bounded
SMALLEST_SHARE = 0.004  # a light mode keeps enough draws to be measured


@dataclass(frozen=True)
class Mixture:
    shares: np.ndarray
    centres: np.ndarray
    scatters: np.ndarray

    @cached_property
    def _roots(self) -> np.ndarray:
        return np.linalg.cholesky(self.scatters)

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        part = rng.choice(len(self.shares), size, p=self.shares)
        steps = np.einsum("nij,nj->ni", self._roots[part], rng.normal(size=(size, self.centres.shape[1])))
        return self.centres[part] + steps * np.sqrt(FREEDOM / rng.chisquare(FREEDOM, size))[:, None]

    def _log_parts(self, x: np.ndarray) -> np.ndarray:
        dimensions = x.shape[1]
        steps = np.linalg.inv(self._roots) @ (x.T - self.centres[:, :, None])
        constant = gammaln((FREEDOM + dimensions) / 2) - gammaln(FREEDOM / 2)
        constant -= dimensions / 2 * np.log(FREEDOM * np.pi)
        height = np.log(self.shares) - np.log(np.diagonal(self._roots, axis1=1, axis2=2)).sum(axis=1)
        return (constant + height)[:, None] - (FREEDOM + dimensions) / 2 * np.log1p((steps**2).sum(1) / FREEDOM)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return log_sum_exp(self._log_parts(x), axis=0)

    def adapted(self, x: np.ndarray, log_weight: np.ndarray) -> "Mixture":
        """One weighted EM step. A part that few points support moves only a little."""
        parts = self._log_parts(x)
        parts += log_weight - log_sum_exp(parts, axis=0)
        log_shares = log_sum_exp(parts, axis=1)
        weights = np.exp(parts - log_shares[:, None])
        support = 1 / (weights**2).sum(axis=1)
        centres = weights @ x
        offsets = x - centres[:, None]
        scatters = np.swapaxes(offsets * weights[..., None], 1, 2) @ offsets
        trust = (support / (support + 2 * x.shape[1]))[:, None, None]
        shares = np.exp(log_shares - log_sum_exp(log_shares)) + SMALLEST_SHARE
        return Mixture(shares / shares.sum(), centres, trust * scatters + (1 - trust) * self.scatters)
