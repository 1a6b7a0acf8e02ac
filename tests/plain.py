"""The paper's models as plain loops, sharing no code with the package. Tests compare against these."""

import itertools
import math

STEPS = {"L": (-1, -1), "D": (1, 0), "R": (-1, 1)}


def fields(moves):
    path = [(2, 2)]
    for move in moves:
        path.append((path[-1][0] + STEPS[move][0], path[-1][1] + STEPS[move][1]))
    legal = len(set(path)) == len(path) and all(0 <= row < 5 and 0 <= column < 5 for row, column in path)
    return [5 * row + column for row, column in path[1:]] if legal else None


PATHS = {"".join(moves): fields(moves) for moves in itertools.product("LDR", repeat=4) if fields(moves)}


def rewards(row):
    """What each path is expected to pay on one trial, bonus included."""
    grid = [int(value) for value in row.grid.split()]
    return [
        max(0, 100 - 2 * abs(row.goal - sum(grid[field] for field in path))) + 5 * row.bonus * (moves == row.default)
        for moves, path in PATHS.items()
    ]


def probabilities(trials, model, beta, r0=None, h=None, b_das=0.0, lapse=0.0):
    """The probability of each completed choice. The parameters may be NumPy arrays."""
    counts, tried, block, found = dict.fromkeys(PATHS, 0), set(), None, []
    unknown = None if model == "EVM" else (r0 + 1e-10) ** beta
    for row in trials.itertuples():
        if row.block != block:
            tried, block = set(), row.block
        if len(row.sequence) < 4:
            continue
        weights = {}
        for moves, reward in zip(PATHS, rewards(row), strict=True):
            if moves == row.default:
                reward = reward + b_das
            if model == "EVM":
                weights[moves] = reward**beta + 1e-10
            elif moves in tried or moves == row.default:
                weights[moves] = (reward + 1e-10) ** beta
            else:
                weights[moves] = unknown
            if model == "EVPRM":
                weights[moves] = weights[moves] * (1 / h + counts[moves])
        found.append((1 - lapse) * weights[row.sequence] / sum(weights.values()) + lapse / 36)
        counts[row.sequence] += 1
        tried.add(row.sequence)
    return found


def log_likelihood(trials, model, **parameters):
    return sum(math.log(p) for p in probabilities(trials, model, **parameters))
