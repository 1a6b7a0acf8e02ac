"""The methods paragraph of a run, for a researcher to adapt."""

from collections.abc import Iterator

import ynat
from ynat.book.study import Study
from ynat.book.words import LABELS, counted, listed, literal, span
from ynat.inference.fit import Fit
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
    lengths = study.annotated().groupby("participant").agg(trials=("trial", "size"), blocks=("nth_block", "nunique"))
    trials, blocks = span(lengths["trials"]), span(lengths["blocks"])
    priors = dict.fromkeys(f"{LABELS[name]} ~ {prior}" for fit in fits for name, prior in fit.model.priors.items())
    failed = sum(len(fit.unconverged) for fit in fits)
    read = counted(len(study.identities), "simulated agent" if study.is_simulated else "participant")
    cited = [f"{name} {{cite:p}}`legler2025,schwobel2021`" if name == "EVPRM" else name for name in study.models]
    sentences = [
        f"We analysed the choices of {read} in the Y-navigation task {{cite:p}}`legler2025`.",
        f"Anyone who used one sequence on more than {100 * settings.exclusion_threshold:g}% of their completed",
        f"trials, or who completed fewer than {settings.min_trials}, was excluded.",
        f"That removed {len(study.excluded) or 'nobody'} and left {len(study.participants)},",
        f"with {trials} {'free ' if 'forced' in study.trials else ''}trials",
        f"in {blocks} {'block' if blocks == '1' else 'blocks'} each.",
        f"We fitted {listed(cited)} to each one's completed trials",
        f"separately, with the priors {listed(priors)}.",
        "Gamma distributions are given by shape and rate. Expected rewards were computed without the task's noise,",
        "and the paper's models add 10⁻¹⁰ so that no choice is impossible.",
        *_of_history(study),
        *_of_methods(fits),
        f"Of all fits, {failed} failed their convergence checks."
        if failed
        else "Every fit passed its convergence checks.",
        "Models were compared by the leave-one-out information criterion {cite:p}`vehtari2017`, with standard errors "
        "and paired t-tests across participants.",
        *_of_question(study),
        f"Behavioural tests used pingouin {versions()['pingouin']} {{cite:p}}`vallat2018`, at α = .05.",
        f"All analyses were run with ynat {ynat.__version__} on Python {versions()['python']},",
        f"with seed {settings.seed}.",
    ]
    return " ".join(sentences)


def _of_history(study: Study) -> Iterator[str]:
    if study.restart:
        yield f"The models' memories started afresh whenever {literal(study.restart)} changed."
    elif "session" in study.trials and study.trials["session"].nunique() > 1:
        yield "Each person's sessions were fitted as one run, in order."
    if "forced" in study.trials:
        yield "Forced trials entered the history, but neither the likelihood nor the behavioural measures."


def _of_methods(fits: list[Fit]) -> Iterator[str]:
    used = dict.fromkeys(fit.method for fit in fits)
    for method in used:
        text, models = _FITTED_BY[method], listed(fit.model.name for fit in fits if fit.method == method)
        yield f"For {models}, {text[0].lower()}{text[1:]}" if len(used) > 1 else text


def _of_question(study: Study) -> Iterator[str]:
    if (question := study.question) and not question.obstacle:
        levels = f", as was each person's deviation at each level of {literal(question.by)}" if question.by else ""
        yield f"In a hierarchical model, the parameters of {question.model.name} were regressed on"
        yield f"{literal(question.formula)}, on log and logit scales."
        yield f"People's deviations were multivariate normal{levels}."
        yield "We give posterior means with central credible intervals."
