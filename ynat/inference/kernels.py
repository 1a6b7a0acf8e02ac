"""The loops over a model's tables, compiled once for all models.

A point of a lattice pairs an *inner* point, which has a column of weights, with an *outer* point, which only
rescales each summand. The innermost loops run over inner points, so they vectorise. They index rather than
slice, because every slice costs a reference count.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

# Below this a normaliser has lost its precision, and the caller works with logarithms instead.
TINY = 1e-100
_SHIFT = 1e-150
_compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


class Normalisers(NamedTuple):
    """A trial's normaliser z is the sum over its summands of `scale` times one row of each table's `weights`."""

    weights: np.ndarray  # rows of all tables × inner points
    rows: np.ndarray  # summands × tables
    starts: np.ndarray  # trials + 1: trial t owns summands starts[t] to starts[t + 1]
    scale: np.ndarray  # summands × outer points


class Factor(NamedTuple):
    """A number for each trial t, outer point j and inner point i: outer[t, j] × inner[row[t], i]."""

    outer: np.ndarray  # trials × outer points
    inner: np.ndarray  # distinct rows × inner points
    row: np.ndarray  # trials


@_compiled
def summand_scales(slot: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Add up the outer table's `weights` (rows × outer points) by summand. `slot` and `rows` are trials × 36."""
    scale = np.zeros((slot.max() + 1, weights.shape[1]))
    for trial in range(slot.shape[0]):
        for option in range(slot.shape[1]):
            summand, row = slot[trial, option], rows[trial, option]
            for j in range(weights.shape[1]):
                scale[summand, j] += weights[row, j]
    return scale


@_compiled
def _fill(z: np.ndarray, normalisers: Normalisers, trial: int, j: int) -> None:
    """Put one trial's normalisers at outer point `j` into z[0]. z[1] is scratch space."""
    weights, rows, starts, scale = normalisers
    width, tables, first, stop = z.shape[1], rows.shape[1], starts[trial], starts[trial + 1]
    for i in range(width):
        z[0, i] = 0.0
    if tables == 1:
        # Three summands at a time, to save passes over z. Spare places repeat one with scale 0.
        for k in range(first, stop, 3):
            second, third = min(k + 1, stop - 1), min(k + 2, stop - 1)
            a, b, c = rows[k, 0], rows[second, 0], rows[third, 0]
            p, q, r = scale[k, j], scale[second, j] * (k + 1 < stop), scale[third, j] * (k + 2 < stop)
            for i in range(width):
                z[0, i] += p * weights[a, i] + q * weights[b, i] + r * weights[c, i]
    elif tables == 2:
        for k in range(first, stop):
            a, b, p = rows[k, 0], rows[k, 1], scale[k, j]
            for i in range(width):
                z[0, i] += p * weights[a, i] * weights[b, i]
    else:
        for k in range(first, stop):
            a, b, p = rows[k, 0], rows[k, 1], scale[k, j]
            for i in range(width):
                z[1, i] = p * weights[a, i] * weights[b, i]
            for table in range(2, tables - 1):
                a = rows[k, table]
                for i in range(width):
                    z[1, i] *= weights[a, i]
            a = rows[k, tables - 1]
            for i in range(width):
                z[0, i] += z[1, i] * weights[a, i]


@_compiled
def each_normaliser(normalisers: Normalisers) -> np.ndarray:
    """Trials × inner points, where there is only one outer point."""
    width, trials = normalisers.weights.shape[1], len(normalisers.starts) - 1
    every, z = np.empty((trials, width)), np.empty((2, width))
    for trial in range(trials):
        _fill(z, normalisers, trial, 0)
        for i in range(width):
            every[trial, i] = z[0, i]
    return every


@_compiled
def log_normaliser_sum(normalisers: Normalisers) -> tuple[np.ndarray, float]:
    """Σ log z over the trials (outer × inner points), with one logarithm a point, and the smallest z met."""
    width, trials = normalisers.weights.shape[1], len(normalisers.starts) - 1
    total, z, smallest = np.empty((normalisers.scale.shape[1], width)), np.empty((2, width)), np.ones(width)
    for j in range(len(total)):
        product, shifts = np.ones(width), np.zeros(width)
        for trial in range(trials):
            _fill(z, normalisers, trial, j)
            for i in range(width):
                smallest[i] = min(smallest[i], z[0, i])
                # z is at most 36, so after dividing by 64 the product can only fall.
                value = product[i] * z[0, i] / 64
                product[i] = value * (1 / _SHIFT if value < _SHIFT else 1.0)
                shifts[i] += 1.0 if value < _SHIFT else 0.0
        for i in range(width):
            total[j, i] = np.log(product[i]) + shifts[i] * np.log(_SHIFT) + trials * np.log(64)
    least = 1.0
    for i in range(width):
        least = min(least, smallest[i])
    return total, least


@_compiled
def weighted_sums(normalisers: Normalisers, mass: np.ndarray, over: Factor, under: Factor) -> np.ndarray:
    """For each trial, Σ mass × over × z and Σ mass × under / z: 2 × trials. `mass` is outer × inner points."""
    width, trials = normalisers.weights.shape[1], len(normalisers.starts) - 1
    sums, z = np.zeros((2, trials)), np.empty((2, width))
    for j in range(len(mass)):
        for trial in range(trials):
            _fill(z, normalisers, trial, j)
            row, times_z, over_z = over.row[trial], 0.0, 0.0
            for i in range(width):
                times_z += mass[j, i] * over.inner[row, i] * z[0, i]
                over_z += mass[j, i] * under.inner[row, i] / z[0, i]
            sums[0, trial] += over.outer[trial, j] * times_z
            sums[1, trial] += under.outer[trial, j] * over_z
    return sums


@_compiled
def largest_share(normalisers: Normalisers, over: Factor, under: Factor) -> np.ndarray:
    """The largest of over × z and under / z among the trials: outer × inner points."""
    width, trials = normalisers.weights.shape[1], len(normalisers.starts) - 1
    largest, z = np.zeros((normalisers.scale.shape[1], width)), np.empty((2, width))
    for j in range(len(largest)):
        for trial in range(trials):
            _fill(z, normalisers, trial, j)
            row, a, b = over.row[trial], over.outer[trial, j], under.outer[trial, j]
            for i in range(width):
                share = max(a * over.inner[row, i] * z[0, i], b * under.inner[row, i] / z[0, i])
                largest[j, i] = max(largest[j, i], share)
    return largest
