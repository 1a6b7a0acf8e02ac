"""Ordinary regression of measures on a formula, for effects between and within people alike."""

import numpy as np
import pandas as pd
from scipy import special


def regression_contrasts(
    outcomes: pd.DataFrame, terms: pd.DataFrame, contrasts: pd.DataFrame, people: pd.Series
) -> pd.DataFrame:
    """One row an outcome and contrast, with its `estimate`, a 95% interval, `p` and `d`.

    `outcomes`, `terms` and `people` have one row for each measurement, and `contrasts` weighs the terms. Standard
    errors come from leaving out one person at a time, so they allow for repeated measures and unequal spreads. If
    everyone has two levels, that is the paired t-test. `d` is the estimate in SDs of what the terms leave.
    """
    rows = []
    for name, values in outcomes.items():
        known = values.notna().to_numpy()
        x, y, person = terms.to_numpy(float)[known], values.to_numpy(float)[known], pd.factorize(people[known])[0]
        count, weights = len(set(person)), contrasts.to_numpy(float)
        effects, _, rank, _ = np.linalg.lstsq(x, y)
        left = y - x @ effects
        residual = np.sqrt(left @ left / max(len(y) - x.shape[1], 1))
        if residual < 1e-9 or rank < x.shape[1] or (shifts := _shifts(x, left, person)) is None:
            continue  # nothing varies, or some term rests on one person
        estimate, error = weights @ effects, np.sqrt((count - 1) * np.var(shifts @ weights.T, axis=0))
        dof = count - np.linalg.matrix_rank(pd.DataFrame(x).groupby(person).mean())
        margin = special.stdtrit(dof, 0.975) * error
        columns = {"estimate": estimate, "low": estimate - margin, "high": estimate + margin}
        columns |= {"p": 2 * special.stdtr(dof, -np.abs(estimate) / error), "d": estimate / residual}
        rows.append(pd.DataFrame({"outcome": name, "contrast": contrasts.index, "n": count, **columns}))
    empty = pd.DataFrame(columns=["outcome", "contrast", "n", "estimate", "low", "high", "p", "d"])
    return (pd.concat(rows) if rows else empty).set_index(["outcome", "contrast"])


def _shifts(x: np.ndarray, residuals: np.ndarray, person: np.ndarray) -> np.ndarray | None:
    """People × terms: what each person adds to the effects, with no refitting. None if one can't be spared."""
    q, r = np.linalg.qr(x)
    own = np.zeros((person.max() + 1, len(r), len(r) + 1))
    np.add.at(own, person, q[:, :, None] * np.c_[q, residuals][:, None])
    others = np.eye(len(r)) - own[..., :-1]
    if np.linalg.eigvalsh(others).min() < 1e-9:
        return None
    return np.linalg.solve(r, np.linalg.solve(others, own[..., -1:]))[..., 0]
