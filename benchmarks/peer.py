"""The peers: the paper's procedure in plain PyMC with nutpie, written without ynat.

It takes a model's name and an .npz file with the trials × 36 arrays of some participants,
and prints the seconds that each fit took as JSON.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt

SAMPLING = {"draws": 1000, "tune": 1000, "chains": 4, "cores": 2}


class Seen(NamedTuple):
    reward: np.ndarray
    known: np.ndarray
    count: np.ndarray
    is_das: np.ndarray
    chosen: np.ndarray
    tried: np.ndarray


def as_in_the_paper(seen: Seen) -> None:
    weight = value(seen) * (1 / pm.Beta("h", 3, 3) + seen.count)
    pm.Categorical("choice", p=weight / weight.sum(axis=1, keepdims=True), observed=seen.chosen.argmax(axis=1))


def in_logarithms(seen: Seen) -> None:
    log_reward = pt.where(seen.known, np.log(seen.reward + 1e-10), pt.log(pm.Gamma("r0", 55, 0.75)))
    log_weight = pm.Gamma("beta", 3, 1) * log_reward + pt.log(1 / pm.Beta("h", 3, 3) + seen.count)
    pm.Categorical("choice", logit_p=log_weight, observed=seen.chosen.argmax(axis=1))


def evprm(written: Callable[[Seen], None], seen: Seen) -> float:
    started = time.perf_counter()
    with pm.Model():
        written(seen)
        trace = pm.sample(**SAMPLING, nuts_sampler="nutpie", progressbar=False, random_seed=1)
        pm.compute_log_likelihood(trace, progressbar=False)
    az.loo(trace)
    return time.perf_counter() - started


def value(seen: Seen) -> Any:
    return (pt.where(seen.known, seen.reward, pm.Gamma("r0", 55, 0.75)) + 1e-10) ** pm.Gamma("beta", 3, 1)


def before_each_trial(update: Callable, start: float, sequences: list[np.ndarray], parameters: list[Any]) -> Any:
    first, earlier = pt.as_tensor(np.full(36, start)), [pt.as_tensor(1.0 * each[:-1]) for each in sequences]
    later = pytensor.scan(
        update, sequences=earlier, outputs_info=[first], non_sequences=parameters, return_updates=False
    )
    return pt.concatenate([first[None], later])


def fading(seen: Seen) -> tuple[Any, Any]:
    faded = before_each_trial(lambda c, faded, keep: keep * faded + c, 0.0, [seen.chosen], [pm.Beta("keep", 8, 1)])
    return value(seen) * (1 / pm.Beta("h", 3, 3) + faded), pm.Beta("lapse", 1, 20)


def towards_the_choice(chosen: Any, trace: Any, rate: Any) -> Any:
    return trace + rate * (chosen - trace)


def q_learning(seen: Seen) -> tuple[Any, Any]:
    def learn(chosen: Any, reward: Any, q: Any, rate: Any, forget: Any) -> Any:
        return pt.switch(chosen > 0, q + rate * (reward / 100 - q), q - forget * q)

    q = before_each_trial(learn, 0.0, [seen.chosen, seen.reward], [pm.Beta("rate", 2, 2), pm.Beta("forget", 1, 4)])
    trace = before_each_trial(towards_the_choice, 0.0, [seen.chosen], [pm.Beta("trace_rate", 2, 4)])
    values = pm.Gamma("gain", 2, 0.5) * q + pm.Normal("sight", 2, 2) * seen.reward / 100
    return pt.exp(values + pm.Normal("stick", 1, 2) * trace + pm.Normal("das", 0, 2) * seen.is_das), pm.Beta(
        "lapse", 1, 20
    )


def saturating(seen: Seen) -> tuple[Any, Any]:
    habit = before_each_trial(towards_the_choice, 1 / 36, [seen.chosen], [pm.Beta("rate", 1, 4)])
    return value(seen) * pt.exp(pm.Normal("pull", 2, 2) * pt.sqrt(habit)), 0.0


def two_pulls(seen: Seen) -> tuple[Any, Any]:
    def within_block(chosen: Any, goes_on: Any, trace: Any, rate: Any) -> Any:
        return goes_on * towards_the_choice(chosen, trace, rate)

    goes_on = np.roll(seen.tried.any(axis=1), -1)  # the next trial is in the same block
    quick = before_each_trial(within_block, 0.0, [seen.chosen, goes_on], [pm.Beta("quick_rate", 4, 4)])
    slow = before_each_trial(towards_the_choice, 0.0, [seen.chosen], [pm.Beta("slow_rate", 2, 30)])
    pulls = pm.Normal("stick", 1, 2) * quick + pm.Normal("pull", 2, 2) * slow
    return value(seen) * pt.exp(pulls), pm.Beta("lapse", 1, 20)


def learner(weights_and_lapse: Callable, seen: Seen) -> float:
    """Nothing is compiled while the clock runs."""
    with pm.Model() as model:
        weight, lapse = weights_and_lapse(seen)
        share = weight[np.nonzero(seen.chosen)] / weight.sum(axis=1)
        pm.Potential("choices", pm.Deterministic("log_p", pt.log((1 - lapse) * share + lapse / 36)).sum())
    compiled = nutpie.compile_pymc_model(model)
    started = time.perf_counter()
    trace = nutpie.sample(compiled, **SAMPLING, progress_bar=False, save_warmup=False, seed=1)
    trace["log_likelihood"] = trace.posterior.to_dataset()[["log_p"]]
    trace["posterior"] = trace.posterior.to_dataset().drop_vars("log_p")
    az.loo(trace)
    return time.perf_counter() - started


EVPRM = {"EVPRM": as_in_the_paper, "EVPRM in logarithms": in_logarithms}
LEARNERS = {"Fading": fading, "Q-learning": q_learning, "Saturating": saturating, "Two pulls": two_pulls}

if __name__ == "__main__":
    name, arrays = sys.argv[1], np.load(sys.argv[2])
    people = range(len(arrays.files) // len(Seen._fields))
    everyone = [Seen(*(arrays[f"{field}{person}"] for field in Seen._fields)) for person in people]
    fit = partial(evprm, EVPRM[name]) if name in EVPRM else partial(learner, LEARNERS[name])
    print(json.dumps([fit(seen) for seen in everyone]))
