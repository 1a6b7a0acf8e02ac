"""The rules of the Y-navigation task: moves, sequences, points and rewards."""

from itertools import pairwise, product

import numpy as np
from numpy.typing import ArrayLike

SIDE = 5
START = 12
LENGTH = 4
MOVES = {"L": (-1, -1), "D": (1, 0), "R": (-1, 1)}  # (rows down, columns right)
CIRCLE_VALUES = tuple(value for value in range(-60, 61, 10) if value)
NOISE_SD = 1.3
MAX_REWARD = 100
COST_PER_POINT = 2
BONUS_CHANCE = 0.25
BONUS_VALUE = 5.0  # expected size: 20 points on a quarter of the trials
# For playing a given sequence, whichever it is. It is low, so that learning from reward can't pass for a habit.
FORCED_REWARD = 20


def walk(moves: str) -> tuple[int, ...] | None:
    """The fields that `moves` visit, or None if they leave the grid or revisit a field.

    >>> walk("LDDL")
    (6, 11, 16, 10)
    """
    row, column = divmod(START, SIDE)
    visited = [START]
    for move in moves:
        row, column = row + MOVES[move][0], column + MOVES[move][1]
        if not (0 <= row < SIDE and 0 <= column < SIDE) or row * SIDE + column in visited:
            return None
        visited.append(row * SIDE + column)
    return tuple(visited[1:])


SEQUENCES = tuple(moves for moves in map("".join, product(MOVES, repeat=LENGTH)) if walk(moves))
FIELDS = np.array([walk(moves) for moves in SEQUENCES])
INDEX = {moves: index for index, moves in enumerate(SEQUENCES)}
# How alike two sequences are: the share of their fields that both visit, and how many first moves they have in common.
SHARED_FIELDS = (FIELDS[:, None, :, None] == FIELDS[:, None]).sum(axis=(2, 3)) / LENGTH
SHARED_START = (FIELDS[:, None] == FIELDS).cumprod(axis=2).sum(axis=2)
KEY_CHANGES = np.array([sum(one != other for one, other in pairwise(moves)) for moves in SEQUENCES])
# The legal beginnings of a sequence, which are what a time-out leaves behind.
BEGINNINGS = frozenset(
    moves for length in range(LENGTH) for moves in map("".join, product(MOVES, repeat=length))
    if walk(moves) is not None
)  # fmt: skip


def parse_grid(text: str) -> np.ndarray:
    return np.array(text.split(), dtype=int)


def format_grid(grid: ArrayLike) -> str:
    return " ".join(str(int(value)) for value in np.ravel(grid))


def sequence_points(grids: np.ndarray) -> np.ndarray:
    """The noise-free points of each sequence: (..., 25) grids give (..., 36)."""
    return grids[..., FIELDS].sum(axis=-1)


def reward(points: ArrayLike, goal: ArrayLike) -> np.ndarray:
    """Equation 1: max(0, 100 - 2 |goal - points|).

    >>> int(reward(points=10, goal=4))
    88
    """
    return np.maximum(0, MAX_REWARD - COST_PER_POINT * np.abs(np.subtract(goal, points)))


def point_noise(size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """The noise in a trial's points. Each move's noise is rounded on its own."""
    return np.rint(rng.normal(0, NOISE_SD, (*size, LENGTH))).sum(axis=-1).astype(int)


def bonus_paid(expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random bonuses whose means are `expected`."""
    return np.where(rng.random(expected.shape) < BONUS_CHANCE, expected / BONUS_CHANCE, 0)
