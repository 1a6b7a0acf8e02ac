"""Predictions of each choice from weighted parameter points, given a trials × points array of log probabilities."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ynat.inference.vector_math import exp


class TrialSums(NamedTuple):
    """A point's *share* in a trial is its part of Σ mass / p: its mass once that trial is left out."""

    log_inverse: np.ndarray  # trials: log Σ mass / p, which is minus the leave-one-out log probability
    match: np.ndarray  # trials: Σ mass × p
    squared_shares: np.ndarray  # trials: their sum, which is 1 over the effective number of points
    total_share: np.ndarray  # points: summed over the trials
    largest_share: np.ndarray  # points: in any trial


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")
def _sums(log_p: np.ndarray, log_mass: np.ndarray, top: np.ndarray) -> TrialSums:
    trials, points = log_p.shape
    sums = TrialSums(np.empty(trials), np.empty(trials), np.empty(trials), np.zeros(points), np.zeros(points))
    total_share, largest_share, weight = sums.total_share, sums.largest_share, np.empty(points)
    for trial in range(trials):
        total = squares = match = 0.0
        for point in range(points):
            weight[point] = exp(log_mass[point] - log_p[trial, point] - top[trial])
            total += weight[point]
            squares += weight[point] ** 2
            match += exp(log_mass[point] + log_p[trial, point])
        for point in range(points):
            share = weight[point] * (1 / total)
            total_share[point] += share
            largest_share[point] = share if share > largest_share[point] else largest_share[point]
        sums.log_inverse[trial], sums.match[trial] = np.log(total) + top[trial], match
        sums.squared_shares[trial] = squares / total**2
    return sums


@njit(cache=True, nogil=True, fastmath=True)
def _highest(log_p: np.ndarray, log_mass: np.ndarray) -> np.ndarray:
    """Each trial's largest log(mass / p), with no array of them all."""
    top = np.empty(len(log_p))
    for trial in range(len(log_p)):
        highest = log_mass[0] - log_p[trial, 0]
        for point in range(len(log_mass)):
            highest = max(highest, log_mass[point] - log_p[trial, point])
        top[trial] = highest
    return top


def log_sum_exp(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """As SciPy's, which takes ten times as long on small arrays."""
    top = values.max(axis=axis, keepdims=True)
    return np.log(np.exp(values - top).sum(axis=axis)) + top.squeeze(axis)


def trial_sums(log_p: np.ndarray, log_mass: np.ndarray) -> TrialSums:
    log_p = np.ascontiguousarray(log_p)
    return _sums(log_p, log_mass, _highest(log_p, log_mass))
