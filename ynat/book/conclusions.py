"""The paper's conclusions, and the one place where numbers become verdicts on them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from ynat import task
from ynat.book import rules
from ynat.book.causal_rules import CarriesOver, ForcingWorks
from ynat.book.rules import CONTRADICTED, HOLDS, UNDECIDED, Change, Correlated, NoRise, Outcome, Rule, Spread
from ynat.book.words import listed
from ynat.models import MODELS


@dataclass(frozen=True)
class Conclusion:
    topic: str
    statement: str
    parts: tuple[Rule, ...]
    fits: tuple[str, ...] = ()  # the models whose fits it rests on
    about_h: bool = False
    suits_agents: bool = True  # they have no reaction times and never time out

    @property
    def wording(self) -> list[str]:
        """The rule in full."""
        claims_by_rule = defaultdict(list)
        for part in self.parts:
            claims_by_rule[part.wording].append(f"“{part.claim}”")
        found = [f"{listed(claims)}: {rule}" for rule, claims in claims_by_rule.items()]
        if len(self.parts) > 1:
            found.append("The whole holds if every part does, and is contradicted if any one is.")
        if self.fits:
            found.append("It is undecided if a fit that it rests on did not converge.")
        if self.about_h:
            found.append("It can hold only if EVPRM is shown to predict best, because h means little otherwise.")
        return found


@dataclass(frozen=True)
class Finding:
    verdict: str
    outcomes: tuple[Outcome, ...]  # one for each part
    remark: str = ""  # why the verdict is not that of the parts


def _halves(measure: str) -> tuple[str, str]:
    return f"{measure}_half1", f"{measure}_half2"


def _beats(better: str, worse: str) -> Change:
    return Change(f"{better} has a lower LOOIC than {worse}", (f"looic_{better}", f"looic_{worse}"), one_sided=False)


_ALL, _EVPRM = tuple(MODELS), ("EVPRM",)
CONCLUSIONS = {
    "repetition_bias": Conclusion(
        "choosing a path makes it likelier",
        "Choosing a sequence makes it likelier later, whatever it paid.",
        (ForcingWorks("Being forced to a path raises its later use"),),
    ),
    "not_strategy": Conclusion(
        "no fixed preference explains the repeating",
        "A fixed preference or strategy does not explain the repeating.",
        (_beats("EVPRM", "EVPBM"), CarriesOver("Choices carry over between blocks, beyond fixed likings for any path")),
        ("EVPRM", "EVPBM"),
    ),
    "das_dominant": Conclusion(
        "the DAS is used most",
        "Nearly everyone uses the DAS most.",
        (rules.NearlyEveryone("People use no sequence more often than the DAS", ("das_most_used",)),),
    ),
    "bonus_raises_das": Conclusion(
        "the bonus raises its use",
        "The bonus raises DAS use.",
        (Change("DAS use is lower without the bonus than with it", ("p_das_bonus0", "p_das_bonus1")),),
    ),
    "practice": Conclusion(
        "practice helps",
        "Reward rises, and RT and time-outs fall.",
        (
            Change("Reward rises between the halves", _halves("reward")),
            Change("RT falls between the halves", _halves("rt_ms"), sign=-1),
            Change("Time-outs fall between the halves", _halves("timeouts"), sign=-1),
        ),
        suits_agents=False,
    ),
    "das_flat": Conclusion(
        "DAS use stays flat",
        "DAS use does not rise significantly, overall or where it is not optimal.",
        (
            NoRise("DAS use does not rise between the halves", _halves("p_das")),
            NoRise("It does not rise where the DAS is not optimal", _halves("p_das_not_optimal")),
        ),
    ),
    "partial_das_rises": Conclusion(
        "more paths start like the DAS",
        "Starting like the DAS becomes more common.",
        (Change("The share that starts like the DAS rises between the halves", _halves("p_partial_das")),),
    ),
    "variety_falls": Conclusion(
        "variety falls",
        "Fewer sequences are used, early on, and more so in those who improve.",
        (
            Change("The number of sequences falls between the halves", _halves("sequences_used"), sign=-1),
            Change(
                "It falls from the first segment to the second",
                ("sequences_used_segment1", "sequences_used_segment2"),
                sign=-1,
                one_sided=False,
            ),
            Correlated(
                "Its change correlates negatively with that of reward",
                ("sequences_used_change", "reward_change"),
                sign=-1,
            ),
        ),
    ),
    "evprm_best": Conclusion(
        "EVPRM predicts best",
        "EVPRM predicts the group best, and EVM worst.",
        (*(_beats("EVPRM", rival) for rival in _ALL[1:]), _beats("EVPBM", "EVM"), _beats("EVPM", "EVM")),
        _ALL,
    ),
    "evprm_never_worse": Conclusion(
        "EVPRM is as good as the others for everyone else",
        "EVPRM is as good as the others for those whom it does not fit best.",
        (rules.NeverFarBehind("Where EVPRM loses, it loses narrowly", ("evprm_behind",)),),
        _ALL,
        about_h=True,
    ),
    "groups_differ": Conclusion(
        "best-fit groups differ in h and β",
        "Those best fitted by EVPRM have the highest h, and those by EVPM the highest β.",
        (
            rules.HighestIn("h is highest in EVPRM's group", ("h", "best_model"), group="EVPRM"),
            rules.HighestIn("β is highest in EVPM's group", ("beta", "best_model"), group="EVPM"),
        ),
        _ALL,
        about_h=True,
    ),
    "r0_same": Conclusion(
        "best-fit groups do not differ in the guessed reward R₀",
        "R₀ does not differ between the best-fit groups.",
        (rules.AlikeInGroups("R₀ is alike in the groups", ("r0", "best_model")),),
        _ALL,
        about_h=True,
    ),
    "subgroup_das_rises": Conclusion(
        "DAS use rises in EVPRM's subgroup",
        "DAS use rises in those best fitted by EVPRM.",
        (rules.SubgroupChange("Their DAS use rises between the halves", _halves("p_das")),),
        _ALL,
        about_h=True,
    ),
    "h_varies": Conclusion(
        "people differ widely",
        "People differ widely in h, β and R₀.",
        (
            Spread("h varies widely", ("h", "h_sd")),
            Spread("β varies widely", ("beta", "beta_sd")),
            Spread("R₀ varies widely", ("r0", "r0_sd")),
        ),
        _EVPRM,
        about_h=True,
    ),
    "h_opposes_beta": Conclusion(
        "h opposes β",
        "h and β correlate negatively.",
        (Correlated("β falls with h", ("h", "beta"), sign=-1),),
        _EVPRM,
        about_h=True,
    ),
    "h_costs_reward": Conclusion(
        "h costs reward",
        "Reward falls with h and rises with β.",
        (
            Correlated("Reward falls with h", ("h", "reward"), sign=-1),
            Correlated("Reward rises with β", ("beta", "reward")),
        ),
        _EVPRM,
        about_h=True,
    ),
    "h_slower": Conclusion(
        "h goes with slowness",
        "RT and time-outs rise with h.",
        (
            Correlated("RT rises with h", ("h", "rt_ms_with_timeouts")),
            Correlated("Time-outs rise with h", ("h", "timeouts")),
        ),
        _EVPRM,
        about_h=True,
        suits_agents=False,
    ),
    "above_chance": Conclusion(
        "predictions beat chance",
        "EVPRM predicts everyone above chance, and DAS choices best.",
        (
            rules.EveryoneAbove(
                "The share of matched choices is above chance", ("match",), floor=1 / len(task.SEQUENCES)
            ),
            Change(
                "Other choices are matched less often than DAS choices", ("match_other", "match_das"), one_sided=False
            ),
        ),
        _EVPRM,
    ),
    "recoverable": Conclusion(
        "every parameter is recovered well",
        "The parameters can be recovered.",
        (rules.Recovered("Fitted values follow the true ones", ("true", "mean", "model", "parameter")),),
        _ALL,
        suits_agents=False,
    ),
}
CENTRAL = ("repetition_bias", "not_strategy")
OF_AGENTS = "recoverable"  # the one conclusion that is judged on simulated agents, and not on participants
ON_FITS = [name for name, conclusion in CONCLUSIONS.items() if conclusion.fits and name != OF_AGENTS]


def judge(name: str, people: pd.DataFrame) -> Finding:
    """A conclusion holds if all of its parts do, and falls with any one.

    `people` has the columns of `ynat.analysis.people`.
    """
    return _judged([name], people)[name]


def verdicts(names: Iterable[str], people: pd.DataFrame) -> dict[str, str]:
    return {name: found.verdict for name, found in _judged(list(names), people).items()}


def _judged(names: list[str], people: pd.DataFrame) -> dict[str, Finding]:
    unconverged = [model for model in _ALL if np.any(people.get(f"unconverged_{model}", False))]

    @cache
    def finding(name: str) -> Finding:
        conclusion = CONCLUSIONS[name]
        outcomes = tuple(part.judge(people) for part in conclusion.parts)
        found = {outcome.verdict for outcome in outcomes}
        verdict = rules.decided(found == {HOLDS}, CONTRADICTED in found)
        if failed := [model for model in unconverged if conclusion.about_h or model in conclusion.fits]:
            return Finding(
                UNDECIDED, outcomes, f"Some fits of {listed(failed)} did not converge, so nothing is decided."
            )
        if verdict == HOLDS and conclusion.about_h and finding("evprm_best").verdict != HOLDS:
            return Finding(UNDECIDED, outcomes, "But EVPRM is not shown to be the best model here.")
        return Finding(verdict, outcomes)

    return {name: finding(name) for name in names}
