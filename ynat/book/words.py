"""Numbers, lists and users' text as they appear in sentences."""

import re
from collections.abc import Iterable

import numpy as np

from ynat.study import Study


def number(value: float, digits: int = 2) -> str:
    """
    >>> number(-1234.5, 1), number(-0.001), number(float("nan"))
    ('−1,234.5', '0.00', '–')
    """
    return f"{value:z,.{digits}f}".replace("-", "−") if np.isfinite(value) else "–"


def share(value: float, digits: int = 2) -> str:
    """A number that can't pass 1, without its leading zero."""
    return re.sub(r"^(−?)0\.", r"\1.", number(value, digits))


def p_value(value: float) -> str:
    return "< .001" if value < 0.001 else share(value, 3)


def probability(value: float) -> str:
    return "> .999" if value > 0.999 else p_value(value)


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{int(count):,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], nothing: str = "none") -> str:
    """
    >>> listed("abc")
    'a, b and c'
    """
    *others, last = list(items) or [nothing]
    return f"{', '.join(others)} and {last}" if others else last


def literal(text: object) -> str:
    """A user's text as a Markdown code span, in which nothing is interpreted."""
    plain = " ".join(str(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", plain)), default=0))
    return f"{fence} {plain} {fence}"


def names(people: Iterable[object], most: int = 12) -> str:
    everyone = list(people)
    more = [f"{len(everyone) - most} more"] if len(everyone) > most else []
    return listed([*map(literal, everyone[:most]), *more], "nobody")


def simulation_notice(study: Study) -> str:
    if study.settings.data == "simulated":
        return (
            "Simulated data: these pages analyse simulated agents on a generated design, not people, and give "
            "no verdict on the paper. For the real data, run ynat build --data paper."
        )
    return "Simulated data: the participants on these pages are simulated agents, not people." * study.is_simulated
