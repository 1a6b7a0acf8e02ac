"""Players who have no tally, but a liking for each sequence. Each can be fitted to a person, and then play."""

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from ynat.analysis.regression import Regressed, Regression
from ynat.choices import Choices, trials_of
from ynat.model import Memory, Model
from ynat.priors import Normal
from ynat.runtime.parallel import parallel_map

WEIGHT_SD, LIKING_SD = 10, 2
BY_SEQUENCE = ("taste", "drift")  # these parameters have 36 values
USUAL_REWARD = 80  # values are centred here, so that a change in precision is not one in the use of unknown paths


def value(known: Array, known_reward: Array, precision: Array, novelty: Array) -> Array:
    """As in EVPM, with 1 added to each reward. `novelty` does the work of R0."""
    return np.where(known, precision * np.log((known_reward + 1) / USUAL_REWARD), novelty)


def practice(known: Array, known_reward: Array, time: Array, more_precision: Array, more_novelty: Array) -> Array:
    return time * value(known, known_reward, more_precision, more_novelty)


def liking(taste: Array) -> Array:
    return taste


def drifting(time: Array, drift: Array) -> Array:
    return time * drift


def sticky(last: Array, stay: Array) -> Array:
    return stay * last


def with_tastes(trials: int) -> dict[str, Model]:
    """The last two kinds each add to the second. Their `time` goes from -0.5 to 0.5 in so many `trials`."""
    weight, likings = Normal(0, WEIGHT_SD), Normal(0, LIKING_SD)
    clock = {"time": Memory(lambda time: time + 1 / trials, start=-0.5)}
    fixed = {"precision": weight, "novelty": weight, "taste": likings}
    practised = fixed | {"more_precision": weight, "more_novelty": weight}
    kinds = [
        Model("Fixed taste", fixed, [value, liking]),
        Model("Taste and practice", practised, [value, liking, practice], clock),
        Model("Drifting taste", practised | {"drift": likings}, [value, liking, practice, drifting], clock),
        Model("Sticky taste", practised | {"stay": weight}, [value, liking, practice, sticky], clock),
    ]
    return {model.name: model for model in kinds}


def fit_person(model: Model, choices: Choices) -> tuple[dict[str, Array], Regressed]:
    return Regression.of(model, choices, BY_SEQUENCE).fit_under(model.priors)


def fit_weights(trials: pd.DataFrame, model: Model, restart: str | None = None) -> pd.DataFrame:
    """One row a participant. A cell of `taste` or `drift` holds an array."""
    everyone = [each.completed for each in trials_of(trials, model.columns, restart=restart) if each.scored.any()]
    rows = parallel_map(lambda each: each.owner | fit_person(model, each)[0], everyone, threads=True)
    return pd.DataFrame(rows).set_index("participant")
