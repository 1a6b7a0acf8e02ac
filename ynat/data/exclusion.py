"""Who is left out of the analyses."""

import pandas as pd

from ynat import task
from ynat.columns import is_free
from ynat.errors import YnatError

MAX_SHARE, MIN_TRIALS = 0.9, 10


def exclude(
    trials: pd.DataFrame, max_share: float = MAX_SHARE, min_trials: int = MIN_TRIALS
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials of those who stay, and a table of those who don't, with the reason.

    The paper drops people who use one sequence in more than 90% of their completed trials. We also
    drop those who completed fewer than `min_trials`. Forced trials count for neither.
    """
    if not (0 < max_share <= 1 and min_trials >= 1):
        raise YnatError("The exclusion threshold is a share such as 0.9, and the minimum of trials is 1 or more.")
    counts = (
        trials[is_free(trials) & trials["sequence"].isin(task.SEQUENCES)].groupby(["participant", "sequence"]).size()
    )
    everyone = trials["participant"].unique()
    completed = counts.groupby("participant").sum().reindex(everyone, fill_value=0)
    share = counts.groupby("participant").max().reindex(everyone) / completed
    reasons = {
        person: f"completed {completed[person]} trials, fewer than {min_trials}"
        if completed[person] < min_trials
        else f"used {counts[person].idxmax()} in {share[person]:.1%} of completed trials, over {100 * max_share:g}%"
        for person in completed.index[(completed < min_trials) | (share > max_share)]
    }
    excluded = pd.DataFrame({"participant": list(reasons), "reason": list(reasons.values())}, dtype="str")
    return trials[~trials["participant"].isin(list(reasons))].reset_index(drop=True), excluded
