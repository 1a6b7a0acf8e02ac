"""The loops over a model's tables, compiled once for all models.

A point of a lattice pairs an *inner* point, which has a column of weights, with an *outer* point, which only
rescales each summand. The innermost loops run over one block of `LANES` inner points, so they vectorise, and the
block stays in the processor's cache through all the trials. They index rather than slice, because every slice
costs a reference count.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ynat.inference.lanes import LANES, one_a_lane

AT_ONCE = 4  # summands that are added in one pass, and trials that are multiplied between two rescalings
# Below this a normaliser, or a product of `AT_ONCE`, is not trusted, and the caller works with logarithms instead.
TINY = 1e-200
_LOW = 1e-100  # a product is rescaled below this, so that a factor of TINY does not make it underflow
_compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inlined = njit(cache=True, forceinline=True, fastmath=True, error_model="numpy")


class Normalisers(NamedTuple):
    """A trial's normaliser z is the sum over its summands of `scale` times a row of `weights`."""

    weights: np.ndarray  # blocks × rows × LANES
    rows: np.ndarray  # summands
    starts: np.ndarray  # trials + 1: trial t owns summands starts[t] to starts[t + 1], a multiple of AT_ONCE
    scale: np.ndarray  # outer points × summands


class Factor(NamedTuple):
    """A number for each trial t, outer point j and inner point: outer[t, j] × inner[block, row[t], lane]."""

    outer: np.ndarray  # trials × outer points
    inner: np.ndarray  # blocks × distinct rows × LANES
    row: np.ndarray  # trials


@_compiled
def products_in_blocks(values: np.ndarray, factors: np.ndarray, spare: float) -> np.ndarray:
    """For each row of `factors`, the product of the rows of `values` that it names: blocks × products × LANES.

    The lanes that the last block has left over get the value `spare`.
    """
    width = values.shape[1]
    blocks = np.empty(((width + LANES - 1) // LANES, len(factors), LANES))
    for block in range(len(blocks)):
        first, used = block * LANES, min(width - block * LANES, LANES)
        for product in range(len(factors)):
            for lane in range(LANES):
                blocks[block, product, lane] = 1.0 if lane < used else spare
            for factor in range(factors.shape[1]):
                row = factors[product, factor]
                for lane in range(used):
                    blocks[block, product, lane] *= values[row, np.uint64(first + lane)]
    return blocks


def in_blocks(values: np.ndarray) -> np.ndarray:
    """Rows × points as blocks × rows × LANES, with 0 in the spare lanes."""
    return products_in_blocks(np.ascontiguousarray(values), np.arange(len(values))[:, None], 0.0)


@_inlined
def _some_summands(normalisers: Normalisers, block: int, j: int, first: int, lane: int) -> float:
    total = 0.0
    for summand in range(AT_ONCE):
        place = np.uint64(first + summand)
        total += normalisers.scale[j, place] * normalisers.weights[block, normalisers.rows[place], lane]
    return total


@_inlined
def _fill(z: np.ndarray, normalisers: Normalisers, block: int, trial: int, j: int) -> None:
    """Put one trial's normalisers at outer point `j` into `z`."""
    start = normalisers.starts[trial]
    for lane in range(LANES):
        z[lane] = _some_summands(normalisers, block, j, start, lane)
    for first in range(start + AT_ONCE, normalisers.starts[trial + 1], AT_ONCE):
        for lane in range(LANES):
            z[lane] += _some_summands(normalisers, block, j, first, lane)


@_compiled
def each_normaliser(normalisers: Normalisers, width: int) -> np.ndarray:
    """Trials × inner points, where there is only one outer point."""
    every, z = np.empty((len(normalisers.starts) - 1, width)), one_a_lane()
    for block in range(len(normalisers.weights)):
        for trial in range(len(every)):
            _fill(z, normalisers, block, trial, 0)
            for lane in range(min(width - block * LANES, LANES)):
                every[trial, np.uint64(block * LANES + lane)] = z[lane]
    return every


@_compiled
def log_normaliser_sum(normalisers: Normalisers) -> tuple[np.ndarray, np.ndarray]:
    """Σ log z over the trials (outer × inner points), with one logarithm a point, and each lane's least factor."""
    blocks, trials = len(normalisers.weights), len(normalisers.starts) - 1
    total, smallest = np.empty((len(normalisers.scale), blocks * LANES)), np.ones(LANES)
    z, factor, product, shifts = one_a_lane(), one_a_lane(), one_a_lane(), one_a_lane()
    for block in range(blocks):
        for j in range(len(total)):
            for lane in range(LANES):
                product[lane], factor[lane], shifts[lane] = 1.0, 1.0, 0.0
            for trial in range(trials):
                _fill(z, normalisers, block, trial, j)
                for lane in range(LANES):
                    factor[lane] *= z[lane] / 64  # z is at most 36, so the product can only fall
                if (trial + 1) % AT_ONCE and trial + 1 < trials:
                    continue
                for lane in range(LANES):
                    smallest[lane] = min(smallest[lane], factor[lane])
                    value, factor[lane] = product[lane] * factor[lane], 1.0
                    product[lane] = value * (1 / TINY if value < _LOW else 1.0)
                    shifts[lane] += 1.0 if value < _LOW else 0.0
            for lane in range(LANES):
                taken_out = shifts[lane] * np.log(TINY) + trials * np.log(64)
                total[j, np.uint64(block * LANES + lane)] = np.log(product[lane]) + taken_out
    return total, smallest


@_compiled
def weighted_sums(normalisers: Normalisers, mass: np.ndarray, over: Factor, under: Factor) -> np.ndarray:
    """For each trial, Σ mass × over × z and Σ mass × under / z: 2 × trials. `mass` is blocks × outer × LANES."""
    sums, z = np.zeros((2, len(over.row))), one_a_lane()
    for block in range(len(mass)):
        for j in range(mass.shape[1]):
            for trial in range(len(over.row)):
                _fill(z, normalisers, block, trial, j)
                row, times_z, over_z = over.row[trial], 0.0, 0.0
                for lane in range(LANES):
                    times_z += mass[block, j, lane] * over.inner[block, row, lane] * z[lane]
                    over_z += mass[block, j, lane] * under.inner[block, row, lane] / z[lane]
                sums[0, trial] += over.outer[trial, j] * times_z
                sums[1, trial] += under.outer[trial, j] * over_z
    return sums


@_compiled
def largest_share(normalisers: Normalisers, over: Factor, under: Factor) -> np.ndarray:
    """The largest of over × z and under / z among the trials: outer × inner points."""
    result = np.empty((len(normalisers.scale), len(normalisers.weights) * LANES))
    z, largest = one_a_lane(), one_a_lane()
    for block in range(len(normalisers.weights)):
        for j in range(len(result)):
            for lane in range(LANES):
                largest[lane] = 0.0
            for trial in range(len(over.row)):
                _fill(z, normalisers, block, trial, j)
                row, a, b = over.row[trial], over.outer[trial, j], under.outer[trial, j]
                for lane in range(LANES):
                    share = max(a * over.inner[block, row, lane] * z[lane], b * under.inner[block, row, lane] / z[lane])
                    largest[lane] = max(largest[lane], share)
            for lane in range(LANES):
                result[j, np.uint64(block * LANES + lane)] = largest[lane]
    return result
