"""Fit a model to every participant of a trial table."""

import warnings
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ynat.choices import Choices, trials_of
from ynat.data.read import read_trials
from ynat.errors import ConvergenceWarning, SlowModelWarning, YnatError, unknown
from ynat.history import learned_memories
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
    import xarray as xr

LOO_METHODS = {"lattice": "exact", "ensemble": "importance sampling", "nuts": "PSIS"}
METHODS = ("auto", *LOO_METHODS)
# Starting worker processes takes a second or two, which only this many fits repay.
WORTH_PROCESSES, WORTH_PROCESSES_IN_NUMPY, WORTH_PROCESSES_UNCOMPILED = 300, 20, 4
RESULT_COLUMNS = ("participant", "model", "method", "trials", "match", "sequence", "converged", "trouble")


@dataclass(frozen=True)
class Fit:
    """A model's posteriors by participant or, in a fit by levels, by (participant, level).

    There is none where no free trial was completed.
    """

    model: Model
    method: str
    seed: int
    played: dict[Hashable, Choices]  # time-outs too
    posteriors: dict[Hashable, Posterior]

    def __repr__(self) -> str:
        return f"<Fit of {self.model.name} to {self.owners['participant'].nunique()} participants by {self.method}>"

    @cached_property
    def choices(self) -> dict[Hashable, Choices]:
        return {key: trials.completed for key, trials in self.played.items()}

    @cached_property
    def owners(self) -> pd.DataFrame:
        """One row for each set of parameters: its participant, and its level if there are levels."""
        return pd.DataFrame([trials.owner for trials in self.played.values()])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """This model's rows of `fits.csv`."""
        rows = []
        for key, choices in self.choices.items():
            row = choices.owner | {"model": self.model.name, "trials": int(choices.scored.sum())}
            row |= {"method": self.method, "converged": False, "trouble": "no completed trials"}
            if posterior := self.posteriors.get(key):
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
        first = ["participant", "model", *self.owners.columns[1:], "looic", "log_evidence"]
        first += [f"{name}_{moment}" for name in names for moment in ("mean", "sd")] + ["match"]
        table = pd.DataFrame(rows)
        return table.reindex(columns=first + [column for column in table if column not in first])

    @property
    def means(self) -> pd.DataFrame:
        """Posterior means: one row a participant, or a participant and level, and one column a parameter."""
        columns = {f"{name}_mean": name for name in self.model.priors}
        return self.summary.set_index(list(self.owners))[list(columns)].rename(columns=columns)

    @property
    def unconverged(self) -> list[Hashable]:
        """Those whose posterior failed its checks."""
        return [key for key, posterior in self.posteriors.items() if posterior.trouble]

    @cached_property
    def pointwise(self) -> pd.DataFrame:
        """One row a completed free trial: `elpd`, its leave-one-out log probability, and `match`."""
        if any(posterior.elpd is None for posterior in self.posteriors.values()):
            raise YnatError("This fit has no leave-one-out predictions. Fit again without loo=False.")
        return self.by_trial([{"elpd": each.elpd, "match": each.match} for each in self.posteriors.values()])

    def psis(self, draws: int = CHAINS * DRAWS) -> pd.DataFrame:
        """As `pointwise`, but estimated by PSIS from posterior draws, with each trial's `pareto_k`."""
        parts = [self.only([key]) for key in self.posteriors]
        return self.by_trial(
            parallel_map(partial(_psis, draws=draws), parts, "PSIS", threads=len(parts) < WORTH_PROCESSES_IN_NUMPY)
        )

    def trialwise(self) -> pd.DataFrame:
        """One row a trial, time-outs too: what the model expected as it began, averaged over the posterior."""
        if not self.posteriors:
            raise YnatError("Nobody completed a trial, so there is nothing to predict.")

        parts = [self.only([key]) for key in self.played]
        tables = parallel_map(_trialwise, parts, "Predicting", threads=len(parts) < WORTH_PROCESSES_IN_NUMPY)
        rows = pd.concat(tables)  # indexed by their place in the trial table
        return rows.iloc[np.lexsort((rows.index, pd.factorize(rows["participant"])[0]))].reset_index(drop=True)

    def only(self, keys: Iterable[Hashable]) -> "Fit":
        played = {key: self.played[key] for key in keys}
        return replace(
            self, played=played, posteriors={key: self.posteriors[key] for key in played if key in self.posteriors}
        )

    def likelihood(self, key: Hashable) -> Likelihood:
        return Likelihood(self.model, self.choices[key])

    def draws(self, key: Hashable, size: int = CHAINS * DRAWS) -> dict[str, np.ndarray]:
        rng = stream(self.seed, "draws", self.model.name, key)
        return self.posteriors[key].draws(self.likelihood(key), size, rng)

    def to_arviz(self) -> "xr.DataTree":
        """4 × 1,000 draws by participant, with what `az.loo`, `az.compare` and `az.plot_ppc_rootogram` need."""
        from ynat.inference.inference_data import inference_data

        return inference_data(self)

    def by_trial(self, parts: list[dict]) -> pd.DataFrame:
        """One row a scored trial, in the order of `posteriors`, from some columns for each of those."""
        if not parts:
            raise YnatError("Nobody completed a trial, so there is nothing to predict.")
        labels = [self.choices[key].labels(self.choices[key].scored) for key in self.posteriors]
        values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return pd.concat(labels, ignore_index=True).assign(**values)


def fit(
    trials: pd.DataFrame,
    model: Model | str = "EVPRM",
    method: str = "auto",
    *,
    by: str | None = None,
    restart: str | None = None,
    seed: int = 0,
    loo: bool = True,
) -> Fit:
    """Fit `model` to each participant on their own. Nobody is dropped, and nothing is cached.

    `method` is "lattice" (exact, up to three parameters), "ensemble" (any number) or "nuts" (the
    paper's procedure). "auto" takes the first that applies. `loo=False` saves about half the time.

    `by` names a column, or "half". Each of its levels gets its own parameters, and the history runs on
    through the trials of the others. The memories start afresh whenever the column `restart` changes.

    >>> import ynat
    >>> agents = ynat.simulate("EVPM", 3, parameters={"beta": 5, "r0": 60})
    >>> bool(fit(agents, "EVPM").means.beta.between(4, 6).all())
    True
    """
    return fit_as_read(read_trials(trials), as_model(model), method, by=by, restart=restart, seed=seed, loo=loo)


def fit_as_read(
    trials: pd.DataFrame,
    model: Model,
    method: str = "auto",
    *,
    by: str | None = None,
    restart: str | None = None,
    seed: int = 0,
    loo: bool = True,
) -> Fit:
    """The same for a table that `read_trials` or `simulate` made, which needs no second check."""
    method, everyone = method_for(model, method), divided(trials, model, by, restart)
    active, label = [each.completed for each in everyone if each.scored.any()], f"Fitting {model.name}"
    if method == "nuts" and active:  # the chains already use the cores
        from ynat.inference.nuts import compiled_for, fit_nuts

        job = partial(_fit_one, partial(fit_nuts, compiled_for(Likelihood(model, active[0]))), model, seed, loo)
        with threadpool_limits(1):
            posteriors = list(tracker.get()(map(job, active), len(active), label))
    else:
        job = partial(_fit_one, fit_ensemble if method == "ensemble" else _by_lattice, model, seed, loo)
        posteriors = parallel_map(job, active, label, threads=suits_threads(model, active))
    result = Fit(
        model,
        method,
        seed,
        {choices.key: choices for choices in everyone},
        {choices.key: posterior for choices, posterior in zip(active, posteriors, strict=True)},
    )
    for complaint in complaints(result):
        warnings.warn(complaint, ConvergenceWarning, stacklevel=2)
    return result


def method_for(model: Model, asked: str) -> str:
    """The method that will run."""
    if asked not in METHODS:
        raise unknown("method", asked, METHODS)
    if asked == "auto" or not model.priors:
        return "lattice" if len(model.priors) <= MAX_PARAMETERS else "ensemble"
    if asked == "lattice" and len(model.priors) > MAX_PARAMETERS:
        raise YnatError(f"The lattice takes up to {MAX_PARAMETERS} parameters. Use method='ensemble'.")
    return asked


def divided(trials: pd.DataFrame, model: Model, by: str | None, restart: str | None) -> list[Choices]:
    """The trials of each set of parameters."""
    if str(by).casefold() in RESULT_COLUMNS:
        raise YnatError(f"The results have a column {by!r} of their own. Copy yours to another name, and fit by that.")
    return list(trials_of(trials, model.columns, by, restart))


def suits_threads(model: Model, everyone: list[Choices]) -> bool:
    """Whether the work is too short to repay starting processes. It warns of a model that will be slow."""
    obstacle = Likelihood(model, everyone[0]).obstacle if everyone and learned_memories(model) else ""
    if obstacle:
        message = f"{model.name} can't be compiled because of {obstacle}, so it will fit slowly."
        warnings.warn(message, SlowModelWarning, stacklevel=3)
    return len(everyone) < (WORTH_PROCESSES_UNCOMPILED if obstacle else WORTH_PROCESSES)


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
    return engine(Likelihood(model, choices), loo, stream(seed, model.name, choices.key))


def _by_lattice(likelihood: Likelihood, loo: bool, rng: np.random.Generator) -> Posterior:
    return fit_lattice(likelihood, loo)


def _trialwise(single: Fit) -> pd.DataFrame:
    ((key, played),) = single.played.items()
    if posterior := single.posteriors.get(key):
        return trialwise(single.model, played, single.draws(key, TRIALWISE_DRAWS), posterior.match)
    return trialwise(single.model, played, None, None)


def _psis(single: Fit, draws: int) -> dict[str, np.ndarray]:
    (key,) = single.posteriors
    estimates = psis_loo(single.likelihood(key), single.draws(key, draws))
    return dict(zip(("elpd", "match", "pareto_k"), estimates, strict=True))
