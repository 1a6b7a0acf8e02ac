"""The models that learn, as a user of ynat writes them. `peer.py` has each as a user of PyMC writes it."""

import numpy as np

from ynat import Beta, Gamma, Memory, Model, Normal
from ynat.models import BETA, EVPRM, R0, proxy_value

LAPSE = Beta(1, 20)

# EVPRM with counts that fade.
FADING = Model(
    "Fading",
    EVPRM.priors | {"keep": Beta(8, 1), "lapse": LAPSE},
    [proxy_value, lambda faded, h: np.log(1 / h + faded)],
    {"faded": Memory(lambda faded, keep, chosen: keep * faded + chosen)},
)

# Values that are learned and forgotten, with a choice kernel.
Q_LEARNING = Model(
    "Q-learning",
    {"rate": Beta(2, 2), "forget": Beta(1, 4), "gain": Gamma(2, 0.5), "sight": Normal(2, 2)}
    | {"trace_rate": Beta(2, 4), "stick": Normal(1, 2), "das": Normal(0, 2), "lapse": LAPSE},
    [
        lambda q, gain: gain * q,
        lambda reward, sight: sight * reward / 100,
        lambda trace, stick: stick * trace,
        lambda is_das, das: das * is_das,
    ],
    {
        "q": Memory(
            lambda q, chosen, reward, rate, forget: np.where(chosen, q + rate * (reward / 100 - q), q - forget * q)
        ),
        "trace": Memory(lambda trace, chosen, trace_rate: trace + trace_rate * (chosen - trace)),
    },
)

# A habit that saturates, and no lapse, so that single trials move the posterior far.
SATURATING = Model(
    "Saturating",
    {"beta": BETA, "r0": R0, "rate": Beta(1, 4), "pull": Normal(2, 2)},
    [proxy_value, lambda habit, pull: pull * np.sqrt(habit)],
    {"habit": Memory(lambda habit, chosen, rate: habit + rate * (chosen - habit), start=1 / 36)},
)

# A quick pull within each block and a slow one across blocks. Nothing in the engine was tuned to this one.
TWO_PULLS = Model(
    "Two pulls",
    {"beta": BETA, "r0": R0, "quick_rate": Beta(4, 4), "stick": Normal(1, 2)}
    | {"slow_rate": Beta(2, 30), "pull": Normal(2, 2), "lapse": LAPSE},
    [proxy_value, lambda quick, stick: stick * quick, lambda slow, pull: pull * slow],
    {
        "quick": Memory(lambda quick, chosen, quick_rate: quick + quick_rate * (chosen - quick), per_block=True),
        "slow": Memory(lambda slow, chosen, slow_rate: slow + slow_rate * (chosen - slow)),
    },
)

LEARNERS = {model.name: model for model in (FADING, Q_LEARNING, SATURATING, TWO_PULLS)}
