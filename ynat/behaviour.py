"""The behavioural measures that several chapters share."""

import numpy as np
import pandas as pd

LABELS = {
    "das": "p(DAS)",
    "reward": "Reward",
    "rt": "RT (ms)",
    "timeouts": "Time-outs",
    "distinct": "Sequences used",
    "partial": "Starts like the DAS",
    "h": "h",
    "beta": "β",
    "r0": "R₀",
    "b_das": "b(DAS)",
}


def measures(trials: pd.DataFrame, by: str | list[str] = "participant") -> pd.DataFrame:
    """The paper's measures for each group of annotated trials. One that was not recorded is NaN.

    p(DAS), RT and the first move leave time-outs out. Reward counts them as 0.
    """
    done, blank = trials["completed"], pd.Series(np.nan, index=trials.index)
    reward = trials.get("reward", blank)
    recorded = reward.notna().groupby(trials["participant"]).transform("any")
    each = trials[[by] if isinstance(by, str) else by].assign(
        das=trials["das"].astype(float).where(done),
        reward=reward.where(done, 0).where(recorded),
        rt=trials.get("rt_ms", blank).where(done),
        timeouts=~done,
        distinct=pd.Series(pd.factorize(trials["sequence"])[0], trials.index).where(done),
        partial=(trials["sequence"].str[:1] == trials["default"].str[:1]).astype(float).where(done),
    )
    how = {
        "das": "mean",
        "reward": "mean",
        "rt": "mean",
        "timeouts": "sum",
        "distinct": "nunique",
        "partial": "mean",
    }
    return each.groupby(by, sort=False).agg(how).astype(float)
