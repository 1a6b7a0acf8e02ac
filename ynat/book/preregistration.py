"""A preregistration of the causal experiment, for a researcher to adapt."""

import pandas as pd

import ynat
from ynat import task
from ynat.analysis.forced import SHUFFLES
from ynat.assignment import versions_of
from ynat.book.words import counted, span
from ynat.columns import is_free, running_blocks


def preregistration(design: pd.DataFrame, people: float) -> str:
    """Markdown. `people` is the sample size that the chapter's simulations ask for."""
    versions = list(versions_of(design).values())
    free = [each[is_free(each)] for each in versions]
    forced = span(len(whole) - len(part) for whole, part in zip(versions, free, strict=True))
    orders = {tuple(each["grid"].drop_duplicates()) for each in free}
    paths = design["forced"][~is_free(design)].nunique()
    size = f"{people:.0f}" if people < float("inf") else "[more than 400: change the design]"
    parts = {
        "Hypothesis": "Having to repeat a path makes people choose it more often afterwards, although it paid little.",
        "Design": f"Each participant plays the Y-navigation task in one of {counted(len(versions), 'version')}, which "
        f"is dealt without regard to who they are. On {forced} trials they must follow a given path, which earns "
        f"a reward of {task.FORCED_REWARD} whichever it is. The versions use {counted(paths, 'path')}. There are "
        f"{span(map(len, free))} free trials, in {span(len(set(running_blocks(each))) for each in free)} blocks, "
        f"{'whose order differs between versions' if len(orders) > 1 else 'which are the same for everyone'}.",
        "Outcome": "The share of a participant's completed free trials, after their first forced one, on which they "
        "take each path.",
        "Test": f"A two-sided randomisation test at α = .05, by `forced_effect` of ynat {ynat.__version__} with seed "
        f"0. It deals the forced paths out again between the participants {SHUFFLES:,} times. We will report the "
        "effect with its 95% interval, and count the hypothesis as supported if the whole interval lies above 0.",
        "Second test": "The same, on each person's first ten free trials. It is secondary, and not corrected for "
        "being a second look. An effect there alone will be reported as a sign of a short-lived pull, and not as "
        "support for the hypothesis.",
        "Sample": f"We will recruit until {size} people have made a free choice after their forced trials, and not "
        "look at the outcome before. That size comes from simulation. It aims at 80% power in the first test if the "
        "habit is a tenth as strong as the fitted one, and in the second if it halves every five trials. The "
        "first test would probably miss a pull that fades so fast.",
        "Exclusions": "Nobody is excluded for their free choices. Those who quit before making one can't enter the "
        "test. We will report how many began, went on to choose and finished, for each path.",
    }
    return "\n\n".join(f"**{heading}.** {text}" for heading, text in parts.items())
