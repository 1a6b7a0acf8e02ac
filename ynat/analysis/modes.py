"""Find the participants whose posterior has more than one peak."""

import numpy as np
import pandas as pd
from scipy import ndimage

from ynat.errors import YnatError
from ynat.inference.fit import Fit
from ynat.inference.lattice import LatticePosterior

DEPTHS = range(2, 9)  # log units below the top


def second_modes(fit: Fit) -> pd.Series:
    """For each participant of a lattice fit, a lower bound on the posterior mass in a second, separate peak."""
    lattices = {person: each for person, each in fit.posteriors.items() if isinstance(each, LatticePosterior)}
    if not lattices:
        raise YnatError("Modes are read off the lattice. Fit with method='lattice'.")
    masses = {person: second_island(posterior.log_mass) for person, posterior in lattices.items()}
    return pd.Series(masses, name="second mode").rename_axis("participant")


def second_island(log_mass: np.ndarray) -> float:
    """Flood the posterior up to several levels, and give the most that the second largest island ever holds.

    >>> round(second_island(np.log([0.7, 1e-9, 0.3])), 3)
    0.3
    """
    found = [0.0]
    for depth in DEPTHS:
        islands, count = ndimage.label(log_mass > log_mass.max() - depth, np.ones((3,) * log_mass.ndim))
        if count > 1:
            found.append(np.sort(ndimage.sum_labels(np.exp(log_mass), islands, range(1, count + 1)))[-2])
    return float(max(found))
