"""One participant's posterior on the unbounded scale, where the ensemble method works."""

import numpy as np

from ynat.inference.likelihood import Likelihood

NO_TRIAL = -1  # as an index it is the last row, which `peaks` makes use of
AT_ONCE = 2048  # points, which bounds the memory
LOWEST = -1e300  # stands for minus infinity, so that differences stay numbers


class Target:
    """Every `x` is points × parameters."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, self.priors = likelihood, likelihood.model.priors
        self.low, self.high = np.array([prior.span() for prior in self.priors.values()]).T

    def clipped(self, x: np.ndarray) -> np.ndarray:
        """Heavy tails can reach values that overflow. The prior has no mass there."""
        return np.clip(x, 2 * self.low - self.high, 2 * self.high - self.low)

    def points(self, x: np.ndarray) -> dict[str, np.ndarray]:
        x = self.clipped(x)
        return {name: prior.unlink(x[:, k]) for k, (name, prior) in enumerate(self.priors.items())}

    def log_prior(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.sum([prior.log_density(x[:, k]) for k, prior in enumerate(self.priors.values())], axis=0)

    def evaluate(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log joint density of each point, and the log probability of each choice: trials × points."""
        log_p = self.likelihood.pointwise_or_nan(self.points(x))
        log_joint = self.log_prior(x) + log_p.sum(axis=0)
        # Beyond the range that is searched, a term that overflows is no fault of the model's.
        if (is_undefined := np.isnan(log_joint)).any():
            if ((x >= self.low) & (x <= self.high)).all(axis=1)[is_undefined].any():
                raise self.likelihood.model.undefined()
            log_p[:, is_undefined] = 0
        return np.fmax(log_joint, LOWEST), log_p

    def height(self, x: np.ndarray, left_out: np.ndarray) -> np.ndarray:
        """The log joint density of climbers × points × parameters, without each climber's left-out trial."""
        places, trial = x.reshape(-1, x.shape[2]), np.repeat(left_out, x.shape[1])
        heights = np.empty(len(places))
        for start in range(0, len(places), AT_ONCE):
            part = slice(start, start + AT_ONCE)
            log_joint, log_p = self.evaluate(places[part])
            heights[part] = log_joint - (trial[part] != NO_TRIAL) * log_p[trial[part], np.arange(len(log_joint))]
        return heights.reshape(x.shape[:2])
