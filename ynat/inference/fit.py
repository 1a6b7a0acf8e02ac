"""Fit a model to every participant of a trial table."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ynat.choices import Choices, trials_of
from ynat.data.read import read_trials
from ynat.errors import ConvergenceWarning, SlowModelWarning, YnatError, unknown
from ynat.inference.ensemble import fit_ensemble
from ynat.inference.lattice import MAX_PARAMETERS, fit_lattice
from ynat.inference.likelihood import Likelihood
from ynat.inference.posterior import CHAINS, DRAWS, Posterior
from ynat.inference.predictions import TRIALWISE_DRAWS, trialwise
from ynat.inference.psis import MAX_PARETO_K, psis_loo
from ynat.model import Model
from ynat.models import as_model
from ynat.runtime.parallel import parallel_map, stream
from ynat.runtime.progress import tracker

if TYPE_CHECKING:
    import arviz

LOO_METHODS = {"lattice": "exact", "ensemble": "importance sampling", "nuts": "PSIS"}
METHODS = ("auto", *LOO_METHODS)
# Starting worker processes takes a second or two, which only this many fits repay.
WORTH_PROCESSES, WORTH_PROCESSES_UNCOMPILED = 300, 4


@dataclass(frozen=True)
class Fit:
    """A model's posteriors by participant. Someone with no completed trial has none."""

    model: Model
    method: str
    seed: int
    played: dict[str, Choices]  # time-outs too
    posteriors: dict[str, Posterior]

    def __repr__(self) -> str:
        return f"<Fit of {self.model.name} to {len(self.choices)} participants by {self.method}>"

    @cached_property
    def choices(self) -> dict[str, Choices]:
        return {participant: trials.completed for participant, trials in self.played.items()}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """This model's rows of `fits.csv`."""
        rows = []
        for participant, choices in self.choices.items():
            row = {"participant": participant, "model": self.model.name, "trials": len(choices.chosen)}
            row |= {"method": self.method, "converged": False, "trouble": "no completed trials"}
            if posterior := self.posteriors.get(participant):
                row |= {
                    "converged": not posterior.trouble,
                    "trouble": posterior.trouble,
                    **posterior.diagnostics,
                }
                row |= {f"{name}_mean": value for name, value in posterior.mean.items()}
                row |= {f"{name}_sd": value for name, value in posterior.sd.items()}
                row["log_evidence"] = posterior.log_evidence
                if posterior.elpd is not None and posterior.match is not None:
                    row |= {"looic": -2 * posterior.elpd.sum(), "match": posterior.match.mean()}
                    row["loo_method"] = LOO_METHODS[self.method]
            rows.append(row)
        names = dict.fromkeys(("h", "beta", "r0", "b_das", *self.model.priors))
        first = ["participant", "model", "looic", "log_evidence"]
        first += [f"{name}_{moment}" for name in names for moment in ("mean", "sd")] + ["match"]
        table = pd.DataFrame(rows)
        return table.reindex(columns=first + [column for column in table if column not in first])

    @property
    def means(self) -> pd.DataFrame:
        """Posterior means: one row a participant, one column a parameter."""
        columns = {f"{name}_mean": name for name in self.model.priors}
        return self.summary.set_index("participant")[list(columns)].rename(columns=columns)

    @property
    def unconverged(self) -> list[str]:
        """The participants whose posterior failed its checks."""
        return [participant for participant, posterior in self.posteriors.items() if posterior.trouble]

    @cached_property
    def pointwise(self) -> pd.DataFrame:
        """One row a completed trial: `elpd`, its leave-one-out log probability, and `match`."""
        if any(posterior.elpd is None for posterior in self.posteriors.values()):
            raise YnatError("This fit has no leave-one-out predictions. Fit again without loo=False.")
        return self.by_trial([{"elpd": each.elpd, "match": each.match} for each in self.posteriors.values()])

    def psis(self, draws: int = CHAINS * DRAWS) -> pd.DataFrame:
        """As `pointwise`, but estimated by ArviZ's PSIS from posterior draws, with each trial's `pareto_k`."""
        parts = [self.only([participant]) for participant in self.posteriors]
        return self.by_trial(parallel_map(partial(_psis, draws=draws), parts, "PSIS", threads=len(parts) < 10))

    def trialwise(self) -> pd.DataFrame:
        """One row a trial, time-outs too: what the model expected as it began, averaged over the posterior."""
        if not self.posteriors:
            raise YnatError("Nobody completed a trial, so there is nothing to predict.")

        def table(participant: str) -> pd.DataFrame:
            posterior = self.posteriors.get(participant)
            draws = self.draws(participant, TRIALWISE_DRAWS) if posterior else None
            return trialwise(self.model, self.played[participant], draws, posterior.match if posterior else None)

        return pd.concat(parallel_map(table, list(self.played), "Predicting", threads=True), ignore_index=True)

    def only(self, participants: Iterable[str]) -> "Fit":
        names = list(map(str, participants))
        for name in (name for name in names if name not in self.choices):
            raise unknown("participant", name, self.choices)
        posteriors = {name: self.posteriors[name] for name in names if name in self.posteriors}
        return Fit(self.model, self.method, self.seed, {name: self.played[name] for name in names}, posteriors)

    def likelihood(self, participant: str) -> Likelihood:
        return Likelihood(self.model, self.choices[participant])

    def draws(self, participant: str, size: int = CHAINS * DRAWS) -> dict[str, np.ndarray]:
        rng = stream(self.seed, "draws", self.model.name, participant)
        return self.posteriors[participant].draws(self.likelihood(participant), size, rng)

    def to_arviz(self) -> "arviz.InferenceData":
        """4 × 1,000 draws by participant, with what `az.loo`, `az.compare` and `az.plot_ppc` need."""
        from ynat.inference.inference_data import inference_data

        return inference_data(self)

    def by_trial(self, parts: list[dict]) -> pd.DataFrame:
        """One row a completed trial, from some columns for each participant who has a posterior."""
        if not parts:
            raise YnatError("Nobody completed a trial, so there is nothing to predict.")
        chosen = [self.choices[participant] for participant in self.posteriors]
        table = {
            "participant": np.repeat(np.array(list(self.posteriors), object), [len(each.trial) for each in chosen]),
            "block": np.concatenate([each.schedule.block for each in chosen]),
            "trial": np.concatenate([each.trial for each in chosen]),
        }
        return pd.DataFrame(table | {name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def fit(
    trials: pd.DataFrame,
    model: Model | str = "EVPRM",
    method: str = "auto",
    *,
    seed: int = 0,
    loo: bool = True,
) -> Fit:
    """Fit `model` to each participant on their own. Nobody is dropped, and nothing is cached.

    `method` is "lattice" (exact, up to three parameters), "ensemble" (any number) or "nuts" (the
    paper's procedure). "auto" takes the first that applies. `loo=False` saves about half the time.

    >>> import ynat
    >>> agents = ynat.simulate("EVPM", 3, parameters={"beta": 5, "r0": 60})
    >>> bool(fit(agents, "EVPM").means.beta.between(4, 6).all())
    True
    """
    model = as_model(model)
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if method == "auto" or not model.priors:
        method = "lattice" if len(model.priors) <= MAX_PARAMETERS else "ensemble"
    if method == "lattice" and len(model.priors) > MAX_PARAMETERS:
        raise YnatError(f"The lattice takes up to {MAX_PARAMETERS} parameters. Use method='ensemble'.")
    everyone = trials_of(read_trials(trials), model.columns)
    active, label = [each.completed for each in everyone if len(each.completed.chosen)], f"Fitting {model.name}"
    if method == "nuts" and active:  # the chains already use the cores
        from ynat.inference.nuts import compiled_for, fit_nuts

        job = partial(_fit_one, partial(fit_nuts, compiled_for(Likelihood(model, active[0]))), model, seed, loo)
        with threadpool_limits(1):
            posteriors = list(tracker.get()(map(job, active), len(active), label))
    else:
        obstacle = Likelihood(model, active[0]).obstacle if active else ""
        if obstacle:
            message = f"{model.name} can't be compiled because of {obstacle}, so it will fit slowly."
            warnings.warn(message, SlowModelWarning, stacklevel=2)
        job = partial(_fit_one, fit_ensemble if method == "ensemble" else _by_lattice, model, seed, loo)
        quick = len(active) < (WORTH_PROCESSES_UNCOMPILED if obstacle else WORTH_PROCESSES)
        posteriors = parallel_map(job, active, label, threads=quick)
    result = Fit(
        model,
        method,
        seed,
        {choices.participant: choices for choices in everyone},
        {choices.participant: posterior for choices, posterior in zip(active, posteriors, strict=True)},
    )
    for complaint in complaints(result):
        warnings.warn(complaint, ConvergenceWarning, stacklevel=2)
    return result


def complaints(result: Fit, quote: Callable[[str], str] = str) -> list[str]:
    """Why a fit can't be trusted. IDs pass through `quote`."""
    summary, found = result.summary, []
    if len(failed := summary[~summary["converged"]]):
        listed = "; ".join(f"{quote(row.participant)} ({row.trouble})" for row in failed.head(10).itertuples())
        found.append(f"{result.model.name} has no converged fit for {len(failed)} of {len(summary)}: {listed}.")
    if "high_pareto_k" in summary and (affected := int((summary["high_pareto_k"] > 0).sum())):
        found.append(
            f"{result.model.name}: PSIS-LOO is unreliable for {affected} of {len(summary)} participants "
            f"(Pareto k above {MAX_PARETO_K}). The default method's LOO has no such limit."
        )
    return found


def _fit_one(engine: Callable[..., Posterior], model: Model, seed: int, loo: bool, choices: Choices) -> Posterior:
    return engine(Likelihood(model, choices), loo, stream(seed, model.name, choices.participant))


def _by_lattice(likelihood: Likelihood, loo: bool, rng: np.random.Generator) -> Posterior:
    return fit_lattice(likelihood, loo)


def _psis(single: Fit, draws: int) -> dict[str, np.ndarray]:
    (participant,) = single.posteriors
    estimates = psis_loo(single.likelihood(participant), single.draws(participant, draws))
    return dict(zip(("elpd", "match", "pareto_k"), estimates, strict=True))
