"""Pareto-smoothed importance sampling, the paper's estimate of leave-one-out predictions."""

import warnings

import numpy as np

from ynat.inference.likelihood import Likelihood, Points
from ynat.inference.pointwise import log_sum_exp

MAX_PARETO_K = 0.7


def psis_loo(
    likelihood: Likelihood, draws: Points, efficiency: float = 1.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each trial's elpd, posterior mean probability and Pareto k, as `arviz.loo` computes them.

    k is NaN for a trial whose probability is the same in every draw, which needs no smoothing.
    """
    from arviz_stats.base import array_stats

    log_p = likelihood.pointwise(draws)
    if not draws:  # without parameters nothing is learned from a trial, so leaving it out changes nothing
        return log_p[:, 0], np.exp(log_p[:, 0]), np.zeros(len(log_p))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # overflow where k is huge, which k itself reports
        warnings.filterwarnings("ignore", ".* is constant")
        log_weights, pareto_k = array_stats.psislw(log_p, efficiency)
    return log_sum_exp(log_weights + log_p, axis=1), np.exp(log_p).mean(axis=1), np.asarray(pareto_k)
