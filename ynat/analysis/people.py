"""One row a participant, with all that the paper's conclusions are about."""

from collections.abc import Iterable

import pandas as pd

from ynat.analysis.behaviour import measures
from ynat.columns import PLACE, required_column
from ynat.data.own_columns import is_score
from ynat.data.sheet import as_text
from ynat.inference.fit import Fit


def behaviour_table(trials: pd.DataFrame) -> pd.DataFrame:
    """The measures of annotated trials, overall and in columns such as `p_das_half1` or `reward_bonus0`."""
    parts = [measures(trials)]
    for condition in ("half", "segment", "bonus"):
        wide = measures(trials, condition).unstack()
        parts.append(wide.set_axis([f"{name}_{condition}{level}" for name, level in wide], axis=1))
    done = trials[trials["completed"]]
    off_optimum = done[~done["das_optimal"]].groupby(["participant", "half"])["is_das"].mean().unstack()
    people = pd.concat([*parts, off_optimum.add_prefix("p_das_not_optimal_half")], axis=1)

    uses = done.groupby(["participant", done["sequence"].mask(done["is_das"], "DAS")]).size()
    das_uses = done.groupby("participant")["is_das"].sum()
    halves = people.reindex(columns=["sequences_used_half1", "sequences_used_half2", "reward_half1", "reward_half2"])
    return people.assign(
        das_most_used=(das_uses == uses.groupby("participant").max()).astype(float),
        # For its correlations, the paper keeps the reaction times of time-outs.
        rt_ms_with_timeouts=trials.groupby("participant")["rt_ms"].mean(),
        sequences_used_change=halves["sequences_used_half2"] - halves["sequences_used_half1"],
        reward_change=halves["reward_half2"] - halves["reward_half1"],
    )


def fit_table(trials: pd.DataFrame, evprm: Fit, compared: Iterable[Fit]) -> pd.DataFrame:
    """EVPRM's estimates and matched choices, and each compared model's `looic_<name>` with the `best_model`.

    `unconverged_<name>` is true where that model's fit failed its checks.
    """
    fits = {fit.model.name: fit for fit in compared}
    summary = evprm.summary.set_index("participant")
    looic = pd.DataFrame({name: fit.summary.set_index("participant")["looic"] for name, fit in fits.items()})
    choices = evprm.pointwise.merge(trials.filter([*PLACE, "is_das"]))
    matched = choices.groupby(["participant", "is_das"])["match"].mean().unstack().reindex(columns=[True, False])
    people = evprm.means.join(summary[[*(f"{name}_sd" for name in evprm.model.priors), "match"]])
    people = people.join(matched.set_axis(["match_das", "match_other"], axis=1)).join(looic.add_prefix("looic_"))
    if len(fits) > 1 and "EVPRM" in fits:
        people = people.assign(best_model=looic.idxmin(axis=1), evprm_behind=looic["EVPRM"] - looic.min(axis=1))
    failed = {
        f"unconverged_{name}": people.index.isin(fit.unconverged) for name, fit in (fits | {"EVPRM": evprm}).items()
    }
    return people.assign(**failed)


def exclusions_by(everyone: pd.DataFrame, kept: Iterable[str], column: str) -> pd.DataFrame:
    """How many people were `read` and `excluded` at each level of a column. A score is split at its median."""
    values = required_column(everyone, column)
    if is_score(values):
        middle = values.groupby(everyone["participant"]).mean().median()
        values = (
            (values > middle).map({False: f"up to {middle:.3g}", True: f"above {middle:.3g}"}).where(values.notna())
        )
    levels = values.map(as_text, "ignore").astype("str").fillna("no value")
    people = pd.DataFrame({"participant": everyone["participant"], "level": levels}).drop_duplicates()
    is_excluded = ~people["participant"].isin(set(kept))
    return is_excluded.groupby(people["level"].rename(column)).agg(read="size", excluded="sum")
