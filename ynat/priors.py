"""Prior distributions. Each also maps its parameter to an unbounded scale, where fitting happens.

The densities are written out on that scale. Through scipy.stats, Beta(3, 3) is -inf from a logit of
37 on, where a lattice may reach, each call takes 12 times as long, and the import adds 0.9 s.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import asdict, astuple, dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from ynat.errors import YnatError

# Under the paper's priors some real posteriors lie far out in a tail (R0 near 2, where the prior has
# 73 ± 10), so the search for modes starts well beyond the prior's own range.
TAIL = 1e-6
REACH_BELOW, REACH_ABOVE = 4.0, 3.0


@dataclass(frozen=True, repr=False)
class Prior(ABC):
    """The class and field names are PyMC's."""

    bounds: ClassVar[tuple[float, float]]
    positive: ClassVar[tuple[str, ...]]

    def __post_init__(self) -> None:
        if not np.isfinite(astuple(self)).all() or any(getattr(self, name) <= 0 for name in self.positive):
            raise YnatError(f"{self!r} needs finite numbers, with {' and '.join(self.positive)} above 0.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{value:.12g}' for value in astuple(self))})"

    @abstractmethod
    def quantile(self, share: Any) -> np.ndarray: ...

    @abstractmethod
    def link(self, value: Any) -> np.ndarray:
        """From the parameter to the unbounded scale."""

    @abstractmethod
    def unlink(self, x: Any) -> np.ndarray: ...

    @abstractmethod
    def log_density(self, x: np.ndarray) -> np.ndarray:
        """The log density on the unbounded scale."""

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.quantile(rng.random(size))

    def span(self) -> tuple[float, float]:
        """Where on the unbounded scale to begin looking for the posterior."""
        with np.errstate(divide="ignore"):
            low, middle, high = np.clip(self.link(self.quantile([TAIL, 0.5, 1 - TAIL])), -30, 30)
        return min(low, middle - REACH_BELOW), max(high, middle + REACH_ABOVE)

    def normal_on_scale(self, mu: float, sigma: float) -> "Prior":
        """A prior for the same parameter that is normal on the unbounded scale."""
        return next(family for family in (LogitNormal, LogNormal, Normal) if family.bounds == self.bounds)(mu, sigma)

    def to_pymc(self, name: str) -> Any:
        import pymc

        return getattr(pymc, type(self).__name__)(name, **asdict(self))


class _Positive(Prior):
    bounds = (0.0, np.inf)

    def link(self, value: Any) -> np.ndarray:
        return np.log(value)

    def unlink(self, x: Any) -> np.ndarray:
        return np.exp(x)


@dataclass(frozen=True, repr=False)
class Gamma(_Positive):
    """Shape `alpha` and rate `beta`."""

    alpha: float
    beta: float
    positive = ("alpha", "beta")

    def quantile(self, share: Any) -> np.ndarray:
        return special.gammaincinv(self.alpha, share) / self.beta

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return self.alpha * (x + np.log(self.beta)) - self.beta * np.exp(x) - special.gammaln(self.alpha)


@dataclass(frozen=True, repr=False)
class LogNormal(_Positive):
    mu: float
    sigma: float
    positive = ("sigma",)

    def quantile(self, share: Any) -> np.ndarray:
        return np.exp(Normal(self.mu, self.sigma).quantile(share))

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return Normal(self.mu, self.sigma).log_density(x)


class _Share(Prior):
    bounds = (0.0, 1.0)

    def link(self, value: Any) -> np.ndarray:
        return special.logit(value)

    def unlink(self, x: Any) -> np.ndarray:
        return special.expit(x)


@dataclass(frozen=True, repr=False)
class Beta(_Share):
    alpha: float
    beta: float
    positive = ("alpha", "beta")

    def quantile(self, share: Any) -> np.ndarray:
        return special.betaincinv(self.alpha, self.beta, share)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        shape = self.alpha * special.log_expit(x) + self.beta * special.log_expit(-x)
        return shape - special.betaln(self.alpha, self.beta)


@dataclass(frozen=True, repr=False)
class LogitNormal(_Share):
    mu: float
    sigma: float
    positive = ("sigma",)

    def quantile(self, share: Any) -> np.ndarray:
        return special.expit(Normal(self.mu, self.sigma).quantile(share))

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return Normal(self.mu, self.sigma).log_density(x)


@dataclass(frozen=True, repr=False)
class Normal(Prior):
    mu: float
    sigma: float
    bounds = (-np.inf, np.inf)
    positive = ("sigma",)

    def quantile(self, share: Any) -> np.ndarray:
        return self.mu + self.sigma * special.ndtri(share)

    def link(self, value: Any) -> np.ndarray:
        return np.asarray(value)

    def unlink(self, x: Any) -> np.ndarray:
        return np.asarray(x)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return -0.5 * ((x - self.mu) / self.sigma) ** 2 - np.log(self.sigma * np.sqrt(2 * np.pi))

    def span(self) -> tuple[float, float]:
        return self.mu - 7 * self.sigma, self.mu + 7 * self.sigma


FAMILIES = {family.__name__.lower(): family for family in (Beta, Gamma, LogNormal, LogitNormal, Normal)}


def parse_prior(text: str) -> Prior:
    """
    >>> parse_prior("beta(1, 3)")
    Beta(1, 3)
    """
    number = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"
    found = re.fullmatch(rf"\s*([a-z]+)\s*\({number},{number}\)\s*", text.lower())
    if not found or found[1] not in FAMILIES:
        names = ", ".join(family.__name__ for family in FAMILIES.values())
        raise YnatError(f"Can't read the prior {text!r}. Write it like Beta(1, 3), with one of: {names}.")
    return FAMILIES[found[1]](float(found[2]), float(found[3]))


def parse_priors(text: str) -> dict[str, Prior]:
    """
    >>> parse_priors("h=Beta(1, 3); R0=gamma(2, 0.5)")
    {'h': Beta(1, 3), 'r0': Gamma(2, 0.5)}
    """
    parts = [part.partition("=") for part in re.split(r"(?<=\))\s*[;,]?", text) if part.strip()]
    if not all(prior for _, _, prior in parts):
        raise YnatError("Write priors like 'h=Beta(1, 3); beta=Gamma(2, 0.5)'.")
    return {name.strip().casefold(): parse_prior(prior) for name, _, prior in parts}
