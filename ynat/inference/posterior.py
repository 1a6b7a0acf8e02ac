"""What every fitting method returns for one participant."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ynat.inference.likelihood import Likelihood

# The paper's numbers, in which every method lays out its draws.
CHAINS, DRAWS = 4, 1000


@dataclass(frozen=True, kw_only=True)
class Posterior(ABC):
    mean: dict[str, float]
    sd: dict[str, float]
    log_evidence: float
    elpd: np.ndarray | None  # each trial's log p(choice | all other choices)
    match: np.ndarray | None  # each choice's posterior mean probability
    diagnostics: dict[str, float]
    trouble: str  # why the result can't be trusted; empty if it passed its checks

    @abstractmethod
    def draws(self, likelihood: Likelihood, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]: ...


def moments(values: np.ndarray, mass: np.ndarray) -> tuple[float, float]:
    mean = float(mass @ values)
    return mean, float(np.sqrt(mass @ (values - mean) ** 2))
