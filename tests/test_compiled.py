"""A compiled model must give what its NumPy functions give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import ynat
from ynat.choices import choices_of
from ynat.errors import SlowModelWarning
from ynat.inference import vector_math
from ynat.inference.compiled import operations
from ynat.inference.likelihood import Likelihood
from ynat.models import BETA, R0, proxy_value

PRIORS = {"rate": ynat.Beta(2, 2), "pull": ynat.Normal(0, 2)}
FIRST_MOVE = np.array(["LDR".index(moves[0]) for moves in ynat.task.SEQUENCES])
SAME_START = FIRST_MOVE[:, None] == FIRST_MOVE
EDGES = [0.0, 1.0, -1.0, 2.0, -3.0, 1e-5, 1e-310, 700.0, -700.0, 800.0, np.inf, -np.inf, np.nan]


def fade(trace, chosen, rate):
    return trace + rate * (chosen - trace)


def pulled(trace, pull):
    return pull * trace


def in_place(trace, chosen, rate):
    trace *= rate
    trace += chosen
    trace[trace > 1.5] = 1.5
    return trace


def in_small_steps(trace, chosen, rate):
    for _ in range(30):
        trace = fade(trace, chosen, rate / 30)
    return trace


def from_nothing(trace, chosen, rate):
    new = np.zeros_like(trace)
    new += fade(trace, chosen, rate)
    return new


def shifted_in_place(trace, pull):
    trace += 0.01
    return pull * np.log(trace)


def by_side_effect(trace, chosen, rate):
    trace = trace + 0 * rate
    np.copyto(trace, fade(trace, 1, rate), where=chosen)
    return trace


def model(update=fade, term=pulled, **options):
    return ynat.Model("Mine", PRIORS, [term], {"trace": ynat.Memory(update, **options)})


def by_plain_steps(model, choices, points):
    """One trial after another, as in a simulation."""
    features, state, found = choices.schedule.features(), model.blank(model.used_memories, len(points["pull"])), []
    for trial, chosen in enumerate(choices.chosen):
        seen = {name: values[trial, :, None] for name, values in features.items()}
        values = model.derive(seen | points | model.recall(state, choices.schedule.boundary[trial]))
        found.append(model.probabilities(values, (36, len(points["pull"])))[chosen])
        state = model.learn(state, values | {"chosen": np.arange(36)[:, None] == chosen})
    return np.log(found)


def assert_compiled_rightly(model, trials):
    choices, rng = choices_of(trials)[0], np.random.default_rng(0)
    points = {name: prior.sample(70, rng) for name, prior in model.priors.items()}
    likelihood = Likelihood(model, choices)
    assert likelihood.obstacle == ""
    expected = by_plain_steps(model, choices, points)
    np.testing.assert_allclose(likelihood.compiled.pointwise(points, 70), expected, rtol=1e-9, atol=1e-9)


STYLES = {
    "for each block, from another start": model(start=0.3, per_block=True),
    "in place": model(in_place),
    "in many steps": model(in_small_steps),
    "from zeros": model(from_nothing),
    "a tie with the mean": model(lambda trace, chosen, rate: trace + rate * chosen * (trace >= trace.mean(0)), start=1),
    "a term that is 0 / 0 at 1": model(term=lambda trace, pull, rate: pull * (trace**rate - 1) / (rate - 1), start=0.5),
    "normalised": model(
        lambda trace, chosen, rate: (trace + rate * chosen) / (trace + rate * chosen).sum(0), start=0.1
    ),
    "an average reward": model(
        lambda trace, chosen, reward, rate: trace + rate * (np.sum(chosen * reward, axis=0, keepdims=True) - trace),
        lambda trace, reward, pull: pull * np.tanh((reward - trace) / 30),
    ),
    "several reductions": model(
        lambda trace, chosen, rate: (
            rate * (trace - trace.mean(axis=0)) + chosen * (1 + trace.min(axis=0) - trace.max(axis=0))
        )
    ),
    "a sum of a parameter and a feature": model(
        lambda trace, reward, rate: trace + reward / (rate * reward + 1).sum(axis=0)
    ),
    "spreading to other paths": model(lambda trace, chosen, rate: fade(trace, SAME_START @ chosen, rate)),
    "a look-up": model(term=lambda trace, option, pull: pull * trace * FIRST_MOVE[option]),
    "truth values": model(
        term=lambda trace, is_das, pull: (
            pull * ((trace > 0.1) + (trace > 0.5)) + (~is_das & (trace > 0)) + (trace < 0.2)
        )
    ),
    "a term that is a truth value": model(term=lambda trace, pull: trace > special.expit(pull)),
    "clipped": model(lambda trace, chosen, rate: np.clip(trace + chosen - rate / 4, 0, None).clip(max=2).astype(float)),
    "only the last choice": model(lambda chosen, rate: rate * chosen),
    "the same for all sequences": model(lambda rate: rate, lambda trace, pull, is_das: pull * trace * is_das),
    "a table with many rows": model(
        term=lambda trace, pull, goal, points, count: trace + pull * np.sin(goal + points * count)
    ),
    "one term for all": ynat.Model(
        "Mine",
        PRIORS | {"beta": BETA, "r0": R0, "lapse": ynat.Beta(1, 9)},
        [
            lambda known, known_reward, r0, beta, trace, pull: (
                proxy_value(known, known_reward, r0, beta) + np.log(pull**2 + trace)
            )
        ],
        {"trace": ynat.Memory(fade)},
    ),
    "memories that feed each other": ynat.Model(
        "Mine",
        PRIORS,
        [lambda slow, last, pull: pull * slow + last],
        {
            "trace": ynat.Memory(lambda slow, chosen, rate: fade(slow, chosen, rate)),
            "slow": ynat.Memory(lambda slow, trace: (slow + trace) / 2),
        },
    ),
}


@pytest.mark.parametrize("style", STYLES)
def test_a_model_compiles_however_it_is_written(style, trials):
    assert_compiled_rightly(STYLES[style], trials)


def test_every_operation_is_written_rightly(trials):
    def everything(trace, pull):
        share, total = 0.1 + 0.8 * trace, np.where(trace > 0.2, trace, pull) + trace**2 + trace**3 + trace**0.5
        for weight, function in enumerate(each for each in operations.ELEMENTWISE if each is not np.where):
            total = total + function(*[share, special.expit(pull) + 0.1][: getattr(function, "nin", 1)]) / (10 + weight)
        return total

    assert_compiled_rightly(model(term=everything), trials)


@pytest.mark.parametrize("length", [1, 36])
def test_the_number_of_trials_is_not_mistaken_for_another_size(length, trials):
    assert_compiled_rightly(STYLES["an average reward"], trials[trials.sequence.str.len() == 4][:length])


@pytest.mark.parametrize("name", ["exp", "log", "log1p", "expm1", "tanh", "expit", "logaddexp", "power"])
@given(x=st.floats(-700, 700) | st.sampled_from(EDGES), y=st.floats(-20, 20) | st.sampled_from(EDGES[:6]))
def test_vector_math_equals_numpy(name, x, y):
    reference = getattr(np, name, special.expit)
    with np.errstate(all="ignore"):
        for arguments in [(x, y), *((edge, y) for edge in EDGES if name != "power" or np.isfinite(edge))]:
            arguments = arguments[: reference.nin]
            assert getattr(vector_math, name)(*arguments) == pytest.approx(reference(*arguments), 1e-10, 1e-300, True)


def test_points_that_underflow_are_redone_in_logarithms(trials):
    extreme = ynat.Model(
        "Mine",
        PRIORS | {"beta": BETA, "r0": R0},
        [proxy_value, lambda trace, pull: np.log(pull + trace)],
        {"trace": ynat.Memory(fade)},
    )
    choices = choices_of(trials)[0]
    points = {"rate": np.full(2, 0.3), "pull": np.ones(2), "beta": np.array([5.0, 5000.0]), "r0": np.full(2, 10.0)}
    likelihood = Likelihood(extreme, choices)
    assert np.isnan(likelihood.compiled.pointwise(points, 2)).any(axis=0).tolist() == [False, True]
    with np.errstate(divide="ignore"):
        expected = by_plain_steps(extreme, choices, points)
    found = likelihood.pointwise(points)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(np.exp(found), np.exp(expected), atol=1e-9)


def test_a_logarithm_of_a_negative_number_is_an_error_even_for_a_sequence_that_was_not_chosen(trials):
    negative = model(term=lambda trace, pull, option: np.log(np.where(option == 35, -1e-3, pull**2 + 1) + trace))
    with pytest.raises(ynat.YnatError, match="not a finite number"):
        ynat.fit(trials[(trials.sequence != ynat.task.SEQUENCES[35]) & (trials.participant == "sim1")], negative)


@pytest.mark.parametrize(
    ("update", "cause"),
    [
        (lambda trace, chosen, rate: np.roll(fade(trace, chosen, rate), 1, axis=0), "np.roll"),
        (lambda trace, chosen, rate: fade(trace, chosen, rate)[::-1], "indexing"),
        (by_side_effect, "np.copyto"),
        (lambda trace, chosen, rate: np.where(chosen, np.full_like(trace + rate, rate), trace), "np.full_like"),
        (lambda trace, chosen, rate: chosen + rate * trace - np.average(trace, 0, weights=1 + trace**2), "np.average"),
        (lambda trace, chosen, rate, tried: fade(trace, chosen, rate if tried.any() else 1 + 0 * rate), "an `if`"),
    ],
)
def test_what_cannot_be_compiled_still_fits_rightly_and_says_why_it_is_slow(trials, update, cause):
    with pytest.warns(SlowModelWarning, match=cause):
        fit = ynat.fit(trials[:20], model(update))
    points = fit.draws("sim1", 10)
    expected = by_plain_steps(fit.model, fit.choices["sim1"], points)
    np.testing.assert_allclose(fit.likelihood("sim1").pointwise(points), expected)


def test_a_term_that_works_in_place_does_not_change_the_memory(trials):
    assert Likelihood(model(term=shifted_in_place), choices_of(trials)[0]).obstacle == ""
