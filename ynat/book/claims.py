"""The numbers that the paper prints, and the checked cause of each gap between one of them and ours."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal

import pandas as pd

from ynat.book.documents import ROOT
from ynat.book.words import number

MATCH, ROUNDING, ESTIMATOR, ERROR, DIFFERS = "match", "rounding", "estimator", "preprint error", "differs"
# About twice the range that PSIS gave these totals over four seeds.
PSIS_NOISE = {"looic": 50, "dlooic": 50, "ploo": 50, "se": 10, "dse": 10}


def printed(name: str = "claims") -> pd.DataFrame:
    """The preprint's 182 "claims", or the "others": its rough figures, and the authors' later results."""
    return pd.read_csv(ROOT / "book" / "paper" / f"{name}.csv", dtype=str, keep_default_na=False, index_col="id")


@dataclass(frozen=True)
class Claim:
    id: str
    paper: str  # as printed
    ours: float
    variants: dict[str, float] = field(default_factory=dict)  # the same value, computed in other ways

    @property
    def decimals(self) -> int:
        return len(self.paper.partition(".")[2])

    @property
    def noise(self) -> float:
        return PSIS_NOISE.get(self.id.rpartition(".")[2], 0)

    def agrees(self, value: float | None, within: float = 0) -> bool:
        if value is None:
            return False
        if self.paper.startswith("<"):
            return 0 <= value < float(self.paper[1:])
        return abs(value - float(self.paper)) <= within + 0.5 * 10.0**-self.decimals + 1e-9

    def shown(self, value: float | str, extra: int = 0) -> str:
        """A value, or a variant by its name, written as the paper writes this one."""
        value = self.variants[value] if isinstance(value, str) else value
        if self.paper.startswith("<") and self.agrees(value):
            return self.paper
        text = number(value, self.decimals + extra)
        return text.replace("0.", ".", 1) if self.paper.lstrip("<-").startswith(".") and abs(value) < 1 else text

    def rounded(self, *steps: tuple[int, str]) -> float:
        value = Decimal(self.ours)
        for decimals, how in steps:
            value = value.quantize(Decimal(10) ** -decimals, how)
        return float(value)

    def differing_digits(self) -> list[tuple[str, str]]:
        ours = f"{self.ours:.{self.decimals}f}"
        pairs = zip(ours, self.paper, strict=True) if len(ours) == len(self.paper) >= 5 else ()
        return [pair for pair in pairs if pair[0] != pair[1]]

    def moved_by(self, variant: str, start: float | None) -> bool:
        """Whether computing it in that way changes it by more than noise might."""
        return variant in self.variants and start is not None and abs(self.variants[variant] - start) > self.noise / 2


@dataclass(frozen=True)
class Cause:
    name: str
    verdict: str
    check: Callable[[Claim], object]
    explanation: Callable[[Claim], str]


def _is_swapped(claim: Claim) -> bool:
    pairs = claim.differing_digits()
    return len(pairs) == 2 and pairs[0] == pairs[1][::-1]


def _is_stuck(claim: Claim) -> bool:
    return claim.moved_by("stuck", claim.variants.get("psis"))


def _rerun(claim: Claim) -> str:
    return f"By PSIS we get {claim.shown('psis')}, and with participant 8's chains stuck too, {claim.shown('stuck')}."


# For a value that rests on leave-one-out scores. The first cause whose check passes is given.
LOO_CAUSES = (
    Cause(
        "Near ties",
        ESTIMATOR,
        lambda c: (
            "ties" in c.variants
            and not c.agrees(c.variants["psis"])
            and c.agrees(c.variants["psis"], c.variants["ties"])
        ),
        lambda c: f"PSIS gives {c.shown('psis')}, and {c.shown('ties')} people are within 2 LOOIC of changing sides.",
    ),
    Cause(
        "PSIS and stuck chains", ESTIMATOR, lambda c: _is_stuck(c) and c.agrees(c.variants["stuck"], c.noise), _rerun
    ),
    Cause("Explained only in part", DIFFERS, _is_stuck, lambda c: f"{_rerun(c)} We can't account for the rest."),
    Cause(
        "PSIS",
        ESTIMATOR,
        lambda c: c.moved_by("psis", c.ours) and c.agrees(c.variants["psis"], c.noise),
        lambda c: f"By PSIS, as in the paper, we get {c.shown('psis')}.",
    ),
    Cause(
        "Sampling noise",
        ESTIMATOR,
        lambda c: c.agrees(c.ours, c.noise),
        lambda c: f"The gap is within the {c.noise:g} that we allow for the noise of sampling.",
    ),
)
OTHER_CAUSES = (
    Cause(
        "Computed on 66 people",
        ERROR,
        lambda c: c.agrees(c.variants.get("without_four")),
        lambda c: f"Without the four lowest DAS users, that is on 66 people, we get {c.shown('without_four')}.",
    ),
    Cause(
        "Another effect's value",
        ERROR,
        lambda c: c.agrees(c.variants.get("interaction")),
        lambda c: f"The printed value is that of the interaction, which is {c.shown('interaction')}.",
    ),
    Cause(
        "Sampling noise",
        ESTIMATOR,
        lambda c: c.agrees(c.variants.get("stored")) and abs(c.variants["stored"] - c.ours) < 0.001,
        lambda c: f"Integration gives {c.shown(c.ours, 3)}, and the authors' stored samples {c.shown('stored', 3)}.",
    ),
    Cause(
        "Rounded twice",
        ROUNDING,
        lambda c: c.agrees(c.rounded((c.decimals + 1, ROUND_HALF_UP), (c.decimals, ROUND_HALF_UP))),
        lambda c: f"{c.shown(c.ours, 2)} gives the printed value if it is rounded one digit at a time.",
    ),
    Cause(
        "Cut short",
        ROUNDING,
        lambda c: c.agrees(c.rounded((c.decimals, ROUND_DOWN))),
        lambda c: f"{c.shown(c.ours, 2)} gives the printed value if it is cut and not rounded.",
    ),
    Cause("Lost sign", ERROR, lambda c: c.agrees(-c.ours), lambda c: "The digits agree, but not the sign."),
    Cause(
        "Shifted decimal point",
        ERROR,
        lambda c: c.agrees(c.ours / 10),
        lambda c: "The printed value is a tenth of ours.",
    ),
    Cause("Swapped digits", ERROR, _is_swapped, lambda c: "Two digits have changed places."),
    Cause(
        "One wrong digit",
        ERROR,
        lambda c: len(c.differing_digits()) == 1,
        lambda c: "One digit differs, and all others agree.",
    ),
    Cause(
        "At odds with its own r",
        ERROR,
        lambda c: "least_p" in c.variants and float(c.paper) < c.variants["least_p"] <= c.ours,
        lambda c: f"The r that is printed with it allows no p below {c.shown('least_p')}.",
    ),
)


def grade(claim: Claim) -> dict[str, str]:
    """The claim's `verdict`, and the `cause` and `explanation` of any gap."""
    if claim.agrees(claim.ours):
        return {"verdict": MATCH, "cause": "", "explanation": ""}
    for cause in LOO_CAUSES if "psis" in claim.variants else OTHER_CAUSES:
        if cause.check(claim):
            return {"verdict": cause.verdict, "cause": cause.name, "explanation": cause.explanation(claim)}
    return {"verdict": DIFFERS, "cause": "Unexplained", "explanation": "None of our checks accounts for the gap."}
