"""exp, log and their relatives, in plain arithmetic that the compiler can run on several numbers at once.

numba calls the C library for these, one number at a time, which stops a whole loop from vectorising.
They agree with NumPy to about 11 digits.
"""

import numpy as np
from numba import njit
from numpy.polynomial import Chebyshev, Polynomial

SMALLEST = float(np.finfo(float).tiny)
_MANTISSA_BITS, _BIAS = 52, 1023
_LN_2 = float(np.log(2))
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS  # adding it rounds to a whole number, and leaves that in the last bits
_ROUNDER_BITS, _ROOT_HALF_BITS = (int(np.float64(x).view(np.int64)) for x in (_ROUNDER, np.sqrt(0.5)))
_EXP_SERIES = tuple(
    Chebyshev.interpolate(np.exp, 8, (-_LN_2 / 2, _LN_2 / 2)).convert(kind=Polynomial).coef[::-1].tolist()
)
_EXPM1_SERIES = (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0)
_ATANH_SERIES = tuple(1 / n for n in range(15, 0, -2))
_inlined = njit(cache=True, forceinline=True, fastmath={"contract"}, error_model="numpy")
_for_tables = njit(cache=True, nogil=True, error_model="numpy")


@_inlined
def _polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@_inlined
def exp(x: float) -> float:
    """2 ** k × exp(rest), with the whole number k that leaves the smallest rest."""
    x = -709.1 if x < -709.1 else x  # here 2 ** k has the bits of 0
    x = 709.9 if x > 709.9 else x  # and here those of infinity
    rounded = x * (1 / _LN_2) + _ROUNDER
    rest = x - (rounded - _ROUNDER) * _LN_2
    power_of_two = np.int64((np.float64(rounded).view(np.int64) + _BIAS) << _MANTISSA_BITS).view(np.float64)
    return _polynomial(rest, _EXP_SERIES) * power_of_two


@_inlined
def log(x: float) -> float:
    """k log 2 + log(rest), with the whole number k that leaves the rest nearest to 1."""
    shift = 64.0 if x < SMALLEST else 0.0
    bits = np.float64(x * 2.0**64 if x < SMALLEST else x).view(np.int64)
    k = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    rest = np.int64(bits - (k << _MANTISSA_BITS)).view(np.float64)
    ratio = (rest - 1) / (rest + 1)
    doublings = np.int64(k + _ROUNDER_BITS).view(np.float64) - _ROUNDER - shift
    value = doublings * _LN_2 + 2 * ratio * _polynomial(ratio * ratio, _ATANH_SERIES)
    return -np.inf if x == 0 else np.nan if x < 0 else value if x < np.inf else x


@_inlined
def log1p(x: float) -> float:
    return x - x * x / 2 + x * x * x / 3 if abs(x) < 1e-4 else log(1 + x)


@_inlined
def expm1(x: float) -> float:
    return x * _polynomial(x, _EXPM1_SERIES) if abs(x) < 0.02 else exp(x) - 1


@_inlined
def tanh(x: float) -> float:
    below_one = expm1(-2 * abs(x))
    return np.copysign(below_one / (below_one + 2), x)


@_inlined
def expit(x: float) -> float:
    return 1 / (1 + exp(-x))


@_inlined
def logaddexp(a: float, b: float) -> float:
    return a + _LN_2 if a == b else (a if a > b else b) + log1p(exp(-abs(a - b)))


@_inlined
def power(base: float, exponent: float) -> float:
    parity = exponent - 2 * np.floor(exponent / 2)
    sign = 1.0 if (base >= 0) | (parity == 0) else -1.0 if parity == 1 else np.nan
    return 1.0 if exponent == 0 else sign * exp(exponent * log(abs(base)))


@_for_tables
def exp_of(table: np.ndarray) -> np.ndarray:
    """NumPy's own vectorises only on processors with AVX-512."""
    result = np.empty(table.shape)
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            result[row, column] = exp(table[row, column])
    return result


@_for_tables
def log_of(table: np.ndarray) -> np.ndarray:
    result = np.empty(table.shape)
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            result[row, column] = log(table[row, column])
    return result
