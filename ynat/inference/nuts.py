"""The paper's procedure: NUTS on a PyMC model, 4 chains of 1,000 + 1,000, then PSIS-LOO."""

import warnings
from dataclasses import dataclass

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import xarray as xr
from pytensor.graph import ancestors

from ynat.inference import symbolic
from ynat.inference.diagnostics import diagnose
from ynat.inference.likelihood import Likelihood
from ynat.inference.posterior import CHAINS, DRAWS, Posterior
from ynat.inference.psis import MAX_PARETO_K, psis_loo
from ynat.models import recipe
from ynat.runtime.parallel import workers

TUNE = 1000


@dataclass(frozen=True, kw_only=True)
class ChainPosterior(Posterior):
    chains: dict[str, np.ndarray]
    sample_stats: dict[str, np.ndarray]

    def draws(self, likelihood: Likelihood, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """The chains, thinned evenly to `size` draws in all."""
        kept = np.arange(size) * CHAINS * DRAWS // size
        return {name: values.ravel()[kept] for name, values in self.chains.items()}


def pymc_model(likelihood: Likelihood) -> pm.Model:
    with pm.Model() as model:
        parameters = {name: prior.to_pymc(name) for name, prior in likelihood.model.priors.items()}
        data = {name: pm.Data(name, values) for name, values in symbolic.arrays(likelihood).items()}
        pm.Potential("choices", symbolic.log_probabilities(likelihood.model, parameters, data).sum())
    return model


class CompiledModel:
    """Compiled for one participant, and given any other's data without compiling again."""

    def __init__(self, model: pm.Model) -> None:
        used = set(ancestors(model.potentials))
        self._inputs = [data.name for data in model.data_vars if data in used]  # nutpie refuses the others
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # numba's remarks on PyTensor's generated code
            self._compiled = nutpie.compile_pymc_model(model, freeze_model=False)

    def sample(self, likelihood: Likelihood, rng: np.random.Generator) -> xr.DataTree:
        data = symbolic.arrays(likelihood)
        return nutpie.sample(
            self._compiled.with_data(**{name: data[name] for name in self._inputs}),
            draws=DRAWS,
            tune=TUNE,
            chains=CHAINS,
            cores=min(CHAINS, workers()),
            seed=int(rng.integers(1, 2**31)),
            progress_bar=False,
            save_warmup=False,
        )


_papers_models: dict[str, CompiledModel] = {}


def compiled_for(likelihood: Likelihood) -> CompiledModel:
    """The paper's models are compiled once a process."""
    if (key := recipe(likelihood.model)) is None:
        return CompiledModel(pymc_model(likelihood))
    if key not in _papers_models:
        _papers_models[key] = CompiledModel(pymc_model(likelihood))
    return _papers_models[key]


def fit_nuts(compiled: CompiledModel, likelihood: Likelihood, loo: bool, rng: np.random.Generator) -> ChainPosterior:
    trace = compiled.sample(likelihood, rng)
    names = list(likelihood.model.priors)
    posterior = trace["posterior"].dataset[names]
    chains = {name: posterior[name].to_numpy() for name in names}
    diagnostics, trouble = diagnose(posterior)
    diagnostics["divergences"] = int(trace["sample_stats"]["diverging"].sum())
    if diagnostics["divergences"]:
        trouble.append(f"{diagnostics['divergences']} divergences")
    elpd = match = None
    if loo:
        efficiency = float(az.ess(posterior, method="mean").to_dataarray().mean()) / (CHAINS * DRAWS)
        elpd, match, pareto_k = psis_loo(likelihood, {name: chains[name].ravel() for name in names}, efficiency)
        diagnostics |= {
            "max_pareto_k": float(np.fmax.reduce(pareto_k)),
            "high_pareto_k": int((pareto_k > MAX_PARETO_K).sum()),
        }
    return ChainPosterior(
        mean={name: float(values.mean()) for name, values in chains.items()},
        sd={name: float(values.std()) for name, values in chains.items()},
        log_evidence=np.nan,
        elpd=elpd,
        match=match,
        diagnostics=diagnostics,
        trouble="; ".join(trouble),
        chains=chains,
        sample_stats={name: trace["sample_stats"][name].to_numpy() for name in ("diverging", "energy")},
    )
