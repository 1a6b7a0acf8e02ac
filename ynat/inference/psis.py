"""Pareto-smoothed importance sampling (Vehtari et al., 2024), the paper's estimate of leave-one-out predictions.

ArviZ smooths one trial at a time, which took two minutes for the paper's Table 2. Here all of a person's trials are
smoothed together, and a test holds the results to ArviZ's.
"""

import numpy as np
from scipy import special

from ynat.inference.likelihood import Likelihood, Points
from ynat.inference.vector_math import exp_of, log_of

MAX_PARETO_K = 0.7
SHORTEST_TAIL = 5
PRIOR_K, PRIOR_DRAWS = 0.5, 10  # k is drawn towards this value, as if by so many more draws


def psis_loo(
    likelihood: Likelihood, draws: Points, efficiency: float = 1.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each trial's elpd, posterior mean probability and Pareto k, as `arviz.loo` computes them.

    k is NaN for a trial whose probability is the same in many draws, which leaves no tail to smooth.
    """
    log_p = likelihood.pointwise(draws)
    if not draws:  # without parameters nothing is learned from a trial, so leaving it out changes nothing
        return log_p[:, 0], np.exp(log_p[:, 0]), np.zeros(len(log_p))
    elpd, pareto_k = smoothed_elpd(log_p, efficiency)
    return elpd, exp_of(log_p).mean(axis=1), pareto_k


def smoothed_elpd(log_p: np.ndarray, efficiency: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """From trials × draws. A draw's weight is 1 / p, and the largest are replaced by a fitted tail's quantiles."""
    draws, lowest = log_p.shape[1], log_p.min(axis=1)
    length = 3 * np.sqrt(draws / efficiency) if draws * efficiency > 225 else draws / 5
    body = max(draws - max(int(length), SHORTEST_TAIL), 0)
    log_weights = lowest[:, None] - log_p  # the largest is 0
    log_weights.partition(body - 1)
    log_tail, pareto_k = np.sort(log_weights[:, body:]), np.full(len(log_p), np.nan)
    smoothed = log_tail
    if body:
        with np.errstate(all="ignore"):  # where there is no tail, or k is huge, which k itself reports
            quantiles, pareto_k = _pareto_tail(log_tail, log_weights[:, body - 1, None])
        smoothed = np.where(np.isfinite(pareto_k)[:, None], np.minimum(quantiles, 0), log_tail)
    total_weight = exp_of(log_weights)[:, :body].sum(axis=1) + np.exp(smoothed).sum(axis=1)
    # Weight times probability is exp(lowest) for every draw that was left as it is.
    log_gain = np.logaddexp(special.xlogy(1, body), special.logsumexp(smoothed - log_tail, axis=1))
    return lowest + log_gain - np.log(total_weight), pareto_k


def _pareto_tail(log_tail: np.ndarray, log_cutoff: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log quantiles and the shape k of a generalised Pareto distribution for each ascending row.

    By Zhang and Stephens (2009): θ = -k / scale is averaged over a grid, weighted by its profile likelihood.
    """
    excess, length = -np.exp(log_tail) * np.expm1(log_cutoff - log_tail), log_tail.shape[1]
    quartile, nodes = excess[:, int(length / 4 - 0.5)], 30 + int(np.sqrt(length))
    grid = 1 / excess[:, -1] + (1 - np.sqrt(nodes / np.arange(0.5, nodes)))[:, None] / (3 * quartile)

    def best_k(theta: np.ndarray) -> np.ndarray:
        return log_of(1 - theta[:, None] * excess).mean(axis=1)

    k_on_grid = np.array([best_k(theta) for theta in grid])
    theta = (grid * special.softmax(length * (np.log(-grid / k_on_grid) - k_on_grid), axis=0)).sum(axis=0)
    k = best_k(theta)
    scale, k = -k / theta, (length * k + PRIOR_DRAWS * PRIOR_K) / (length + PRIOR_DRAWS)

    share_above = 1 - np.arange(0.5, length) / length
    quantiles = np.exp(log_cutoff) + scale[:, None] * special.boxcox(1 / share_above, k[:, None])
    has_tail = (quartile > excess[:, 0]) & (np.ptp(log_tail, axis=1) >= np.finfo(float).eps)
    return np.log(quantiles), np.where(has_tail, np.where(np.isnan(k), np.inf, k), np.nan)
