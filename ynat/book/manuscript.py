"""The methods paragraph of a run, for a researcher to adapt."""

import ynat
from ynat.book.study import Study
from ynat.book.words import LABELS, counted, listed
from ynat.runtime.cache import versions

_FITTED_BY = {
    "lattice": "Posteriors were computed by numerical integration on an adaptive lattice, which also gave each "
    "choice's exact leave-one-out predictive probability.",
    "ensemble": "Posteriors and leave-one-out predictive probabilities were estimated by adaptive importance "
    "sampling, started from the modes that an ensemble of optimisers found.",
    "nuts": "Posteriors were sampled in PyMC {cite:p}`salvatier2016` by the No-U-Turn Sampler {cite:p}`hoffman2014`, "
    "with four chains of 1,000 warm-up and 1,000 kept draws, and leave-one-out predictive probabilities were "
    "estimated by Pareto-smoothed importance sampling in ArviZ {cite:p}`kumar2019`.",
}


def methods(study: Study) -> str:
    """MyST text, with citations."""
    settings, fits = study.settings, [study.fit(name) for name in study.models]
    lengths = study.trials.groupby("participant").agg(trials=("trial", "size"), blocks=("block", "nunique"))
    trials, blocks = (" to ".join(f"{n:,}" for n in sorted({each.min(), each.max()})) for _, each in lengths.items())
    priors = {name: prior for fit in fits for name, prior in fit.model.priors.items()}
    failed = sum(len(fit.unconverged) for fit in fits)
    read = counted(len(study.identities), "simulated agent" if study.is_simulated else "participant")
    sentences = [
        f"We analysed the choices of {read} in the Y-navigation task {{cite:p}}`legler2025`.",
        f"Anyone who used one sequence on more than {100 * settings.exclusion_threshold:g}% of their completed",
        f"trials, or who completed fewer than {settings.min_trials}, was excluded.",
        f"That removed {len(study.excluded) or 'nobody'} and left {len(study.participants)},",
        f"with {trials} trials in {blocks} {'block' if blocks == '1' else 'blocks'} each.",
        f"We fitted {listed(study.models)} {{cite:p}}`legler2025,schwobel2021` to each one's completed trials",
        f"separately, with the priors {listed(f'{LABELS[name]} ~ {prior}' for name, prior in priors.items())}.",
        "Gamma distributions are given by shape and rate. Expected rewards were computed without the task's noise,",
        "and 10⁻¹⁰ was added so that no choice was impossible.",
        _FITTED_BY[fits[0].method],
        f"Of all fits, {failed} failed their convergence checks."
        if failed
        else "Every fit passed its convergence checks.",
        "Models were compared by the leave-one-out information criterion {cite:p}`vehtari2017`, with standard errors "
        "and paired t-tests across participants.",
        f"Behavioural tests used pingouin {versions()['pingouin']} {{cite:p}}`vallat2018`, at α = .05.",
        f"All analyses were run with ynat {ynat.__version__} on Python {versions()['python']},",
        f"with seed {settings.seed}.",
    ]
    return " ".join(sentences)
