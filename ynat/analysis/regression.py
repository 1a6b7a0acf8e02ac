"""Models whose log weights are a weighted sum of features. They have one mode, and fit in milliseconds."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy import ndarray as Array
from scipy import optimize

from ynat.choices import OPTIONS, Choices
from ynat.errors import YnatError
from ynat.history import fixed_features, learned_memories
from ynat.model import Model
from ynat.priors import Normal, Prior

MOST_STEPS, PRIOR_ROUNDS = 200, 50


class Regressed(NamedTuple):
    weights: Array  # the posterior's mode
    curvature: Array  # of the log posterior there, which is the inverse of its covariance
    expected: Array  # trials × 36: the choice probabilities at the mode
    log_evidence: float  # by Laplace's approximation


@dataclass(frozen=True)
class Regression:
    """One person's choices. There is a weight for each feature, and then 36 for each course: one a sequence."""

    names: list[str]  # the parameters of the features, and then of the courses
    features: Array  # features × trials × 36
    courses: Array  # courses × trials. A course of ones gives each sequence a fixed liking.
    chosen: Array  # trials × 36, with a 1 in each row

    @classmethod
    def of(cls, model: Model, choices: Choices, by_sequence: Sequence[str] = ()) -> "Regression":
        """A parameter's feature is what the model's terms add up to when it is 1 and the others are 0.

        Those of its parameters that are named in `by_sequence` get a weight for each sequence.
        """
        not_linear = YnatError(
            f"{model.name} is not a weighted sum of features under normal priors. Fit it with ynat.fit."
        )
        if learned_memories(model) or not all(isinstance(prior, Normal) for prior in model.priors.values()):
            raise not_linear
        seen = {name: values[choices.scored] for name, values in fixed_features(model, choices).items()}
        shared = [name for name in model.priors if name not in by_sequence]
        names = shared + [name for name in by_sequence if name in model.priors]

        def log_weight(weights: Array) -> Array:
            values = seen | dict(zip(names, weights, strict=True))
            return sum((rule(values) for rule in model.rules), np.zeros(seen["chosen"].shape))

        with np.errstate(all="ignore"):
            each, probe = np.array([log_weight(row) for row in np.eye(len(names))]), 2.0 + np.arange(len(names))
            if not np.allclose(log_weight(probe), np.tensordot(probe, each, 1)):
                raise not_linear
        features, courses = np.split(each, [len(shared)])
        return cls(names, features, courses[..., 0], 1.0 * seen["chosen"])

    def fit_under(self, priors: Mapping[str, Prior]) -> tuple[dict[str, Array], Regressed]:
        """Each parameter's likeliest value, or values, and the regression that gave them."""
        sizes = [1] * len(self.features) + [len(OPTIONS)] * len(self.courses)
        found = self.fit(*np.repeat([astuple(priors[name]) for name in self.names], sizes, axis=0).astype(float).T)
        values = (each.squeeze()[()] for each in np.split(found.weights, np.cumsum(sizes)[:-1]))
        return dict(zip(self.names, values, strict=True)), found

    def fit(self, mean: Array, sd: Array) -> Regressed:
        """Under independent normal priors."""

        @lru_cache(maxsize=1)  # SciPy asks for the curvature separately
        def at(*values: float) -> tuple[float, Array, Array, Array]:
            away, log_p = (np.array(values) - mean) / sd, self._log_p(np.array(values))
            slope, curvature = self._derivatives(p := np.exp(log_p))
            return away @ away / 2 - np.vdot(self.chosen, log_p), away / sd - slope, curvature + np.diag(sd**-2.0), p

        found = optimize.minimize(
            lambda weights: at(*weights)[:2],
            mean,
            method="trust-exact",
            jac=True,
            hess=lambda weights: at(*weights)[2],
            options={"gtol": 0.01, "initial_trust_radius": 5, "maxiter": MOST_STEPS},
        )
        if not found.success:
            raise YnatError(f"A regression on someone's choices did not converge: {found.message}")
        depth, _, curvature, expected = at(*found.x)
        log_evidence = -depth - np.log(sd).sum() - np.linalg.slogdet(curvature)[1] / 2
        return Regressed(found.x, curvature, expected, log_evidence)

    def _log_p(self, weights: Array) -> Array:
        shared, own = np.split(weights, [len(self.features)])
        utility = np.tensordot(shared, self.features, 1) + self.courses.T @ own.reshape(-1, len(OPTIONS))
        utility -= utility.max(axis=1, keepdims=True)
        return utility - np.log(np.exp(utility).sum(axis=1, keepdims=True))

    def _derivatives(self, p: Array) -> tuple[Array, Array]:
        """The log-likelihood's slope, and its downward curvature, which is the features' covariance under `p`."""
        flat, weighted, own = self.features.reshape(-1, p.size), p * self.features, len(self.courses) * len(OPTIONS)
        slope = np.r_[flat @ (self.chosen - p).ravel(), (self.courses @ (self.chosen - p)).ravel()]
        means = np.vstack([weighted @ np.ones(len(OPTIONS)), *(course * p.T for course in self.courses)])
        cross = (self.courses @ weighted).reshape(len(flat), own)
        among = np.einsum("ijs,st->isjt", (self.courses[:, None] * self.courses) @ p, np.eye(len(OPTIONS)))
        squares = np.block([[weighted.reshape(flat.shape) @ flat.T, cross], [cross.T, among.reshape(own, own)]])
        return slope, squares - means @ means.T


def cross_validated(model: Model, everyone: Mapping[str, Choices], fold: pd.Series) -> pd.DataFrame:
    """Each participant's weights and `log_evidence`, under priors that are learned from the other folds' people.

    The log evidence is the sum of predictions of each choice from that person's earlier ones. The model's own priors
    play no part.
    """
    people = {person: Regression.of(model, everyone[person]) for person in fold.index}
    alone = {
        person: each.fit(np.zeros(len(model.priors)), np.ones(len(model.priors))) for person, each in people.items()
    }
    rows = {}
    for held_out in fold.unique():
        mean, sd = _learned_prior([alone[person] for person in fold.index[fold != held_out]])
        for person in fold.index[fold == held_out]:
            found = people[person].fit(mean, sd)
            rows[person] = [*found.weights, found.log_evidence]
    return pd.DataFrame.from_dict(rows, "index", columns=[*model.priors, "log_evidence"]).loc[fold.index]


def _learned_prior(people: Sequence[Regressed]) -> tuple[Array, Array]:
    """By expectation maximisation, from fits under a standard normal. Each likelihood is taken to be normal."""
    unit = np.eye(len(people[0].weights))
    precision = np.array([each.curvature - unit for each in people])
    pull = np.array([each.curvature @ each.weights for each in people])
    mean, variance = np.zeros(len(unit)), np.ones(len(unit))
    for _ in range(PRIOR_ROUNDS):
        covariance = np.linalg.inv(precision + unit / variance)
        weights = np.einsum("pij,pj->pi", covariance, pull + mean / variance)
        mean, variance = weights.mean(axis=0), weights.var(axis=0) + np.diag(covariance.mean(axis=0))
    return mean, np.sqrt(variance)
