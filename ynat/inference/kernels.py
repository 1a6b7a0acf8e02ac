"""The loops over trials, compiled once for all models.

`weights` holds the exponentiated tables, one column a parameter point. The points of a lattice
are pairs of such a column and an *outer* point, which only rescales each summand (`scale`). The
innermost loops run over columns, so they vectorise. They index rather than slice, because every
slice costs a reference count.
"""

import numpy as np
from numba import njit

# Below this a normaliser has lost its precision, and the caller works with logarithms instead.
TINY = 1e-100
_SHIFT = 1e-150
_compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_compiled
def summand_scales(slot: np.ndarray, outer_rows: np.ndarray, outer: np.ndarray, size: int) -> np.ndarray:
    scale = np.zeros((size, outer.shape[1]))
    for trial in range(slot.shape[0]):
        for option in range(slot.shape[1]):
            target, source = slot[trial, option], outer_rows[trial, option]
            for j in range(outer.shape[1]):
                scale[target, j] += outer[source, j]
    return scale


@_compiled
def _normaliser(
    z: np.ndarray, weights: np.ndarray, rows: np.ndarray, scale: np.ndarray, first: int, stop: int, j: int
) -> None:
    """Fill z[0] with one trial's normalisers. z[1] is scratch space."""
    width, tables = z.shape[1], rows.shape[1]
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
def normalisers(weights: np.ndarray, rows: np.ndarray, starts: np.ndarray, scale: np.ndarray) -> np.ndarray:
    every, z = np.empty((len(starts) - 1, weights.shape[1])), np.empty((2, weights.shape[1]))
    for trial in range(len(every)):
        _normaliser(z, weights, rows, scale, starts[trial], starts[trial + 1], 0)
        for i in range(weights.shape[1]):
            every[trial, i] = z[0, i]
    return every


@_compiled
def log_normaliser_sum(
    weights: np.ndarray, rows: np.ndarray, starts: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, float]:
    """The sum of log z over trials, with one logarithm a point, and the smallest z met."""
    width, trials = weights.shape[1], len(starts) - 1
    total, z, smallest = np.empty((scale.shape[1], width)), np.empty((2, width)), np.ones(width)
    for j in range(scale.shape[1]):
        product, shifts = np.ones(width), np.zeros(width)
        for trial in range(trials):
            _normaliser(z, weights, rows, scale, starts[trial], starts[trial + 1], j)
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
def trial_sums(
    weights: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    scale: np.ndarray,
    mass: np.ndarray,
    chosen: np.ndarray,
    over: np.ndarray,
    under: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each trial and outer point: the sums of mass × over × z, and of mass × under / z."""
    width = weights.shape[1]
    inverse, direct = np.zeros((len(chosen), len(mass))), np.zeros((len(chosen), len(mass)))
    z = np.empty((2, width))
    for j in range(len(mass)):
        for trial in range(len(chosen)):
            _normaliser(z, weights, rows, scale, starts[trial], starts[trial + 1], j)
            row = chosen[trial]
            left_out = predicted = 0.0
            for i in range(width):
                left_out += mass[j, i] * over[row, i] * z[0, i]
                predicted += mass[j, i] * under[row, i] / z[0, i]
            inverse[trial, j], direct[trial, j] = left_out, predicted
    return inverse, direct


@_compiled
def largest_share(
    weights: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    scale: np.ndarray,
    chosen: np.ndarray,
    over: tuple[np.ndarray, np.ndarray],
    under: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """At each point, the largest of over × z and under / z among the trials.

    Each comes as a part for the chosen row and the column, and a part for the trial and the outer point.
    """
    (over_inner, over_outer), (under_inner, under_outer) = over, under
    width = weights.shape[1]
    largest, z = np.zeros((scale.shape[1], width)), np.empty((2, width))
    for j in range(scale.shape[1]):
        for trial in range(len(chosen)):
            _normaliser(z, weights, rows, scale, starts[trial], starts[trial + 1], j)
            row, a, b = chosen[trial], over_outer[trial, j], under_outer[trial, j]
            for i in range(width):
                share = max(a * over_inner[row, i] * z[0, i], b * under_inner[row, i] / z[0, i])
                largest[j, i] = max(largest[j, i], share)
    return largest
