"""The paper's four models."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy import ndarray as Array

from ynat.errors import YnatError, unknown
from ynat.model import LAPSE, Model
from ynat.model_files import IN_FILE, model_in
from ynat.priors import Beta, Gamma, parse_priors

# The authors add this constant so that a reward of 0 keeps a tiny probability. The paper omits it.
FLOOR = 1e-10

H, BETA, R0, B_DAS = Beta(3, 3), Gamma(3, 1), Gamma(55, 0.75), Gamma(3, 0.1)
# Ours, for checking what the paper's priors decide.
WIDE_PRIORS = {"h": Beta(0.5, 1), "beta": Gamma(1, 0.2), "r0": Gamma(1, 0.02), "b_das": Gamma(1, 0.02)}


def proxy_value(known: Array, known_reward: Array, r0: Array, beta: Array) -> Array:
    """The paper's Equations 3 and 4: the reward of a known sequence, else R0, to the power beta."""
    return beta * np.log(np.where(known, known_reward, r0) + FLOOR)


def repetition(count: Array, h: Array) -> Array:
    """The paper's Equations 5 to 8: how often a sequence was chosen, on top of an initial count of 1/h."""
    return np.log(1 / h + count)


def biased_value(known: Array, known_reward: Array, is_das: Array, r0: Array, beta: Array, b_das: Array) -> Array:
    """The paper's Equations 11 and 12: the same value, with a constant added to the DAS's reward."""
    return proxy_value(known, known_reward + is_das * b_das, r0, beta)


def true_value(reward: Array, beta: Array) -> Array:
    """The paper's Equation 15: log(reward ** beta + FLOOR), written so that a large beta can't overflow."""
    power = beta * np.log(np.maximum(reward, FLOOR))
    return np.where(reward > 0, np.logaddexp(power, np.log(FLOOR)), np.log(FLOOR))


EVPRM = Model("EVPRM", {"h": H, "beta": BETA, "r0": R0}, [proxy_value, repetition])
EVPBM = Model("EVPBM", {"beta": BETA, "r0": R0, "b_das": B_DAS}, [biased_value])
EVPM = Model("EVPM", {"beta": BETA, "r0": R0}, [proxy_value])
EVM = Model("EVM", {"beta": BETA}, [true_value])

MODELS = {model.name: model for model in (EVPRM, EVPBM, EVPM, EVM)}


def lapsing(model: Model) -> Model:
    """The same model, with a share of random choices that is expected to be about 5%."""
    return replace(model, priors={**model.priors, LAPSE: Beta(1, 19)})


def as_model(model: Model | str) -> Model:
    """One of the paper's by its name, or a user's as FILE.py:NAME."""
    if isinstance(model, Model):
        return model
    if in_file := IN_FILE.fullmatch(name := str(model).strip()):
        return model_in(Path(in_file["path"]), in_file["name"])
    if name.upper() not in MODELS:
        raise unknown("model", model, [*MODELS, "or your own as FILE.py:NAME"])
    return MODELS[name.upper()]


def names_in(text: str) -> list[str]:
    """A list of models, as people type one. A file's path may hold spaces and commas.

    >>> names_in("[evpm, 'my lab/a.py:Fading']")
    ['evpm', 'my lab/a.py:Fading']
    """
    apart = r"\s,;\[\]'\""
    return re.findall(rf"(?i:{'|'.join(MODELS)})(?=[\s,;\]'\"]|$)|(?![{apart}]).+?\.py:\w+|[^{apart}]+", text)


def models_named(text: str, priors: str = "") -> dict[str, Model]:
    """The models in a list, by their own names, under the `priors` that a user typed."""
    found: dict[str, Model] = {}
    for name in dict.fromkeys(names_in(text) or [text]):
        model = as_model(name)
        if {**MODELS, **found}.get(model.name, model) is not model:
            raise YnatError(f"The model {name} is called {model.name!r}, as another is. Give it a name of its own.")
        found[model.name] = model
    parameters = {name.casefold() for model in [*MODELS.values(), *found.values()] for name in model.priors}
    for name in parse_priors(priors).keys() - parameters:
        raise unknown("parameter in the priors:", name, sorted(parameters))
    return {name: under_priors(model, priors) for name, model in found.items()}


def under_priors(model: Model, text: str) -> Model:
    typed = parse_priors(text)
    priors = {name: typed[name.casefold()] for name in model.priors if name.casefold() in typed}
    for name, prior in priors.items():
        if prior.bounds[0] < model.priors[name].bounds[0]:
            raise YnatError(f"{name} can't be negative, so its prior can't be {prior}.")
        if model.name not in MODELS and prior.bounds[1] > model.priors[name].bounds[1]:  # the paper's h may pass 1
            raise YnatError(f"{name} is a share in {model.name}, so its prior can't be {prior}.")
    return model.with_priors(**priors)


def recipe(model: Model) -> str | None:
    """A full description of one of the paper's models under any priors, and None for any other."""
    original = MODELS.get(model.name)
    if original and list(model.terms) == original.terms and not model.memories:
        return f"{model.name} {dict(model.priors)}"
    return None
