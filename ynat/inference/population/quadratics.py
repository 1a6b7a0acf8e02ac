"""Functions of the form exp(-½ [x, 1]ᵀ Q [x, 1]), each held as its symmetric matrix Q.

A Gaussian likelihood is one, even if it is flat in some direction. Their product is the sum of the matrices.
Leading axes broadcast, and the last two are (variables + 1) × (variables + 1).
"""

import numpy as np
from numba import guvectorize

RUN = 128


def standard_normal(size: int) -> np.ndarray:
    return np.diag([*np.ones(size), 0])


def with_one(x: np.ndarray) -> np.ndarray:
    return np.concatenate([x, np.ones((*x.shape[:-1], 1))], axis=-1)


def squares(x: np.ndarray) -> np.ndarray:
    """[x, 1] [x, 1]ᵀ, laid flat."""
    x = with_one(x)
    return (x[..., :, None] * x[..., None, :]).reshape(*x.shape[:-1], -1)


def log_value(q: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Of ... × parts quadratics, each row of which has one point `x`."""
    return -0.5 * (q.reshape(*q.shape[:-2], -1) @ squares(x)[..., None])[..., 0]


def substituted(q: np.ndarray, slope: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """As a function of y, where x = slope y + offset."""
    size, new_size = slope.shape[-2:]
    change = np.zeros((*np.broadcast_shapes(slope.shape[:-2], offset.shape[:-1]), size + 1, new_size + 1))
    change[..., :-1, :-1], change[..., :-1, -1], change[..., -1, -1] = slope, offset, 1
    return change.mT @ q @ change


def blurred(q: np.ndarray, root: np.ndarray) -> np.ndarray:
    """The average over x + root e, where e is standard normal. `root` acts on the first variables.

    There is a root for each chain. The first axis of `q` has a row for each chain too, or one for all.
    """
    result = _blurred(q.reshape(len(q), -1, *q.shape[-2:]), root)
    return result.reshape(len(root), *q.shape[1:])


@guvectorize("f8[:, :, :], f8[:, :], f8[:, :, :]", "(m, n, n), (d, r) -> (m, n, n)", cache=True, fastmath=True)
def _blurred(q: np.ndarray, root: np.ndarray, result: np.ndarray) -> None:
    """A run of quadratics is laid side by side, so that the innermost loops vectorise."""
    size = q.shape[1]
    run, pull, precision = np.empty((size, size, RUN)), np.empty((size, RUN)), np.empty(RUN)
    for start in range(0, len(q), RUN):
        count = min(RUN, len(q) - start)
        for k in range(count):
            for i in range(size):
                for j in range(size):
                    run[i, j, k] = q[start + k, i, j]
        determinant = np.ones(RUN)
        for direction in range(root.shape[1]):  # one at a time, which needs no inverse
            pull[:], precision[:] = 0.0, 1.0
            for i in range(size):
                for j in range(len(root)):
                    for k in range(count):
                        pull[i, k] += run[i, j, k] * root[j, direction]
            for j in range(len(root)):
                for k in range(count):
                    precision[k] += pull[j, k] * root[j, direction]
            determinant *= precision
            pull /= np.sqrt(precision)
            for i in range(size):
                for j in range(size):
                    for k in range(count):
                        run[i, j, k] -= pull[i, k] * pull[j, k]
        for k in range(count):
            run[-1, -1, k] += np.log(determinant[k])
            for i in range(size):
                for j in range(size):
                    result[start + k, i, j] = run[i, j, k]


def draw(q: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From the posterior under a standard normal prior."""
    precision = q[..., :-1, :-1] + np.eye(q.shape[-1] - 1)
    noise = np.linalg.cholesky(precision) @ rng.standard_normal((*precision.shape[:-1], 1))
    return np.linalg.solve(precision, noise - q[..., :-1, -1:])[..., 0]
