"""Weighted draws from a posterior: what they estimate, and with what Monte Carlo error."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ynat.inference.mixture import Mixture
from ynat.inference.pointwise import TrialSums, log_sum_exp, trial_sums
from ynat.inference.posterior import moments
from ynat.inference.target import Target

# The standard errors that are aimed for. Those of means and SDs are in posterior SDs.
TOLERANCE = {"mean": 0.015, "SD": 0.0125, "log evidence": 0.02, "LOOIC": 0.15, "leave-one-out prediction": 0.05}


@dataclass(frozen=True)
class Batch:
    """Draws from one proposal."""

    x: np.ndarray  # points × parameters, on the unbounded scale
    values: np.ndarray  # parameters × points, on their own scale
    log_joint: np.ndarray  # points
    log_proposal: np.ndarray  # points
    log_total: float  # of the importance weights
    mass: np.ndarray  # points: the weights, scaled to sum to 1
    sums: TrialSums | None  # None without leave-one-out predictions

    @classmethod
    def weighed(cls, x: np.ndarray, target: Target, proposal: Mixture, loo: bool) -> "Batch":
        log_joint, log_p = target.evaluate(x)
        log_proposal = proposal.log_density(x)
        log_total = float(log_sum_exp(log_joint - log_proposal))
        log_mass = log_joint - log_proposal - log_total
        values, sums = np.array(list(target.points(x).values())), trial_sums(log_p, log_mass) if loo else None
        return cls(x, values, log_joint, log_proposal, log_total, np.exp(log_mass), sums)


class Pool:
    """What some batches say together."""

    def __init__(self, batches: Sequence[Batch]) -> None:
        self.batches, self._sums = batches, [batch.sums for batch in batches if batch.sums]
        log_totals = np.array([batch.log_total for batch in batches])
        self._log_parts = log_totals - log_sum_exp(log_totals)
        self.mass = self._joined([batch.mass for batch in batches])
        self.log_evidence = float(log_sum_exp(log_totals) - np.log(len(self.mass)))
        values = np.hstack([batch.values for batch in batches])
        self.mean, self.sd = np.transpose([moments(each, self.mass) for each in values])
        self._unit = np.maximum(self.sd, 1e-12 * np.abs(values).max(axis=1))  # one point may hold all the mass
        self._squared_scores = ((values - self.mean[:, None]) / self._unit[:, None]) ** 2

    def _joined(self, by_batch: Sequence[np.ndarray]) -> np.ndarray:
        """From each point's share in its batch to its share in the pool."""
        return np.concatenate([part * each for part, each in zip(np.exp(self._log_parts), by_batch, strict=True)])

    @cached_property
    def x(self) -> np.ndarray:
        return np.vstack([batch.x for batch in self.batches])

    @property
    def effective_size(self) -> float:
        return float(1 / (self.mass @ self.mass))

    @cached_property
    def _log_inverses(self) -> np.ndarray:
        """Batches × trials."""
        return np.array([each.log_inverse for each in self._sums]) + self._log_parts[:, None]

    @cached_property
    def elpd(self) -> np.ndarray | None:
        return -log_sum_exp(self._log_inverses, axis=0) if self._sums else None

    @property
    def match(self) -> np.ndarray | None:
        return np.exp(self._log_parts) @ np.array([each.match for each in self._sums]) if self._sums else None

    @cached_property
    def errors(self) -> dict[str, float]:
        """The largest Monte Carlo error of each kind. No formula sees mass that the draws are only now reaching,
        but the earlier and the later batches then disagree.
        """
        if len(self.batches) < 2:
            return self._standard_errors()
        early, late = Pool(self.batches[: len(self.batches) // 2]), Pool(self.batches[len(self.batches) // 2 :])
        gaps = {
            "mean": np.max(np.abs(early.mean - late.mean) / self._unit),
            "SD": np.max(np.abs(early.sd - late.sd) / self._unit),
            "log evidence": abs(early.log_evidence - late.log_evidence),
        }
        if early.elpd is not None and late.elpd is not None:
            gaps["LOOIC"] = 2 * abs(early.elpd.sum() - late.elpd.sum())
        return {kind: max(error, gaps.get(kind, 0) / 2) for kind, error in self._standard_errors().items()}

    def _standard_errors(self) -> dict[str, float]:
        """By the delta method, as if the draws were independent."""
        squared_mass = self.mass**2
        variances = {
            "mean": (self._squared_scores @ squared_mass).max(),
            "SD": ((self._squared_scores - 1) ** 2 @ squared_mass).max() / 4,
            "log evidence": max(squared_mass.sum() - 1 / len(self.mass), 0),
        }
        if self.elpd is not None:
            influence = self._joined([each.total_share for each in self._sums]) - len(self.elpd) * self.mass
            variances["LOOIC"] = 4 * influence @ influence
            squared_parts = np.exp(2 * (self._log_inverses + self.elpd))
            by_trial = (squared_parts * np.array([each.squared_shares for each in self._sums])).sum(axis=0)
            variances["leave-one-out prediction"] = by_trial.max()
        return {kind: float(np.sqrt(variance)) for kind, variance in variances.items()}

    @cached_property
    def excess(self) -> float:
        """By what factor the worst error is above its tolerance."""
        return max(error / TOLERANCE[kind] for kind, error in self.errors.items())

    def flattened(self, power: float) -> np.ndarray:
        """Weights for the posterior to a `power` below 1, which reaches further along its ridges and tails."""
        log_weight = np.concatenate([power * batch.log_joint - batch.log_proposal for batch in self.batches])
        return np.exp(log_weight - log_weight.max())

    def need(self) -> np.ndarray:
        """About how much each point adds to the errors. Drawing in proportion to this makes them smallest."""
        for_moments = self.mass * np.sqrt(1 + self._squared_scores.max(axis=0) ** 2 / 8)
        if not self._sums:
            return for_moments
        return np.hypot(for_moments, self._joined([each.largest_share for each in self._sums]) / 3)
