"""The peer: the paper's procedure by the fastest PyMC route, written without ynat.

It runs in an environment of its own (PyMC 6, nutpie), reads the trials × 36 arrays of some
participants from an .npz file, and prints the seconds that each fit took as JSON.
"""

import json
import sys
import time

import arviz as az
import numpy as np
import pymc as pm


def fit(reward: np.ndarray, known: np.ndarray, count: np.ndarray, chosen: np.ndarray) -> float:
    started = time.perf_counter()
    with pm.Model():
        h, beta, r0 = pm.Beta("h", 3, 3), pm.Gamma("beta", 3, 1), pm.Gamma("r0", 55, 0.75)
        weight = (pm.math.where(known, reward, r0) + 1e-10) ** beta * (1 / h + count)
        pm.Categorical("choice", p=weight / weight.sum(axis=1, keepdims=True), observed=chosen)
        trace = pm.sample(1000, tune=1000, chains=4, cores=2, nuts_sampler="nutpie", progressbar=False, random_seed=1)
        pm.compute_log_likelihood(trace, progressbar=False)
    az.loo(trace)
    return time.perf_counter() - started


if __name__ == "__main__":
    arrays = np.load(sys.argv[1])
    names = ("reward", "known", "count", "chosen")
    people = range(len(arrays.files) // len(names))
    print(json.dumps([fit(*(arrays[f"{name}{person}"] for name in names)) for person in people]))
