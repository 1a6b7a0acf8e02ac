"""How often `fit_population`'s 95% intervals hold the truth, over many simulated studies.

Each has two groups, two visits and an age. The group acts on h, the visit on beta, and nothing on R0, in which
people do not differ at all.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import ynat
from ynat.runtime.parallel import parallel_map

EFFECTS = {("h", "patient"): 0.8, ("beta", "session"): 0.2}


def study(seed: int, people: int = 24, blocks: int = 8) -> pd.DataFrame:
    """The fitted effects of one study, beside their `true` values."""
    rng, design = np.random.default_rng(seed), ynat.generate_design(0, blocks)
    patient, age = np.arange(people) % 2, rng.normal(40, 10, people)
    logit_h, log_beta = rng.multivariate_normal([-1.5, 1.3], [[0.49, -0.08], [-0.08, 0.09]], people).T
    visits = []
    for session in (1, 2):
        values = {
            "h": expit(logit_h + EFFECTS["h", "patient"] * patient + rng.normal(0, 0.3, people)),
            "beta": np.exp(log_beta + EFFECTS["beta", "session"] * session + rng.normal(0, 0.1, people)),
            "r0": 55,
        }
        agents = ynat.simulate("EVPRM", parameters=values, design=design, seed=2 * seed + session)
        person = pd.factorize(agents["participant"])[0]
        visits.append(agents.assign(session=session, patient=patient[person], age=age[person]))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ynat.errors.ConvergenceWarning)  # they are counted
        found = ynat.fit_population(pd.concat(visits), "EVPRM", "patient + session + age", restart="session", seed=seed)
    effects = found.summary.query("term != 'Intercept'")
    truth = [EFFECTS.get(each, 0) for each in zip(effects["parameter"], effects["term"], strict=True)]
    return effects.assign(true=truth, converged=found.converged)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    found = pd.concat(parallel_map(study, range(parser.parse_args().studies)))
    found["covers"] = found["true"].between(found["low"], found["high"])
    found["excludes_zero"] = found["low"] * found["high"] > 0
    print(found.groupby(["parameter", "term"])[["true", "mean", "covers", "excludes_zero", "converged"]].mean())
    print(found.groupby(found["true"] != 0)["covers"].agg(["mean", "size"]).rename_axis("real effect"))


if __name__ == "__main__":
    main()
