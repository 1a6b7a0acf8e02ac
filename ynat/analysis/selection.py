"""Random-effects model selection: each participant may follow a different model."""

import numpy as np
import pandas as pd
from scipy import integrate, special, stats


def select_models(log_evidence: pd.DataFrame, concentration: float = 1.0) -> tuple[pd.DataFrame, float]:
    """Each model's estimated `frequency`, with the probability that it is the commonest.

    `log_evidence` is participants × models. The method is the variational one of Stephan et al.
    (2009), under a Dirichlet prior, flat by default. `protected` allows for the risk, returned second, that all
    frequencies are in truth equal (Rigoux et al., 2014).
    """
    evidence = log_evidence.to_numpy() - log_evidence.to_numpy().max(axis=1, keepdims=True)
    prior = counts = np.full(evidence.shape[1], concentration)
    for _ in range(10_000):
        log_frequency = special.digamma(counts) - special.digamma(counts.sum())
        belongs = special.softmax(evidence + log_frequency, axis=1)
        counts, before = prior + belongs.sum(axis=0), counts
        if np.abs(counts - before).max() < 1e-10:
            break
    varied = (belongs * evidence).sum() + special.entr(belongs).sum() + _log_beta(counts) - _log_beta(prior)
    equal = (special.logsumexp(evidence, axis=1) - np.log(len(prior))).sum()
    risk = float(special.expit(equal - varied))
    exceedance = np.array([_exceedance(counts, model) for model in range(len(counts))])
    table = {
        "frequency": counts / counts.sum(),
        "sd": np.sqrt(stats.dirichlet.var(counts)),
        "exceedance": exceedance,
        "protected": (1 - risk) * exceedance + risk / len(counts),
    }
    return pd.DataFrame(table, index=log_evidence.columns), risk


def _log_beta(counts: np.ndarray) -> float:
    return float(special.gammaln(counts).sum() - special.gammaln(counts.sum()))


def _exceedance(counts: np.ndarray, model: int) -> float:
    """A Dirichlet is normalised gammas, so this is the chance that one gamma beats all the others."""
    others = np.delete(counts, model)

    def beats_all(share: float) -> float:
        return special.gammainc(others, special.gammaincinv(counts[model], share)).prod()

    return integrate.quad(beats_all, 0, 1, epsabs=1e-7, limit=200)[0]
