"""Compare fitted models by their leave-one-out predictions."""

import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ynat.columns import PLACE
from ynat.errors import ConvergenceWarning, YnatError

if TYPE_CHECKING:
    from ynat.inference.fit import Fit

_DIFFERENT_TRIALS = "These models were fitted to different trials, so their scores can't be compared."


def compare(fits: Iterable["Fit"]) -> pd.DataFrame:
    """The paper's Table 2, best model first, with the summed log evidence added.

    `se` and `dse` treat trials as independent, as the paper does. `dse_participants` is the standard
    error of `dlooic` across participants. `best` counts those whose lowest LOOIC is the model's.
    `unconverged` counts the participants whose fit failed its checks. With any, `converged` is False
    and the model's place in the table can't be trusted.
    """
    fits = list(fits.values() if isinstance(fits, Mapping) else fits if isinstance(fits, Iterable) else [fits])
    if len({fit.model.name for fit in fits}) != len(fits) or not fits:
        raise YnatError("Give one or more fits, of models with different names.")
    table = compare_pointwise({fit.model.name: fit.pointwise for fit in fits})
    first, *others = map(_scored, fits)
    if not all(map(first.equals, others)):
        raise YnatError(_DIFFERENT_TRIALS)
    evidence = {fit.model.name: fit.summary["log_evidence"].sum(min_count=1) for fit in fits}
    method = pd.Series({fit.model.name: fit.summary["loo_method"].dropna().iloc[0] for fit in fits})
    failed = pd.Series({fit.model.name: len(fit.unconverged) for fit in fits})
    if failed.any():
        message = f"This ranking can't be trusted: fits of {', '.join(failed.index[failed > 0])} did not converge."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return table.assign(
        log_evidence=pd.Series(evidence),
        loo_method=method.mask(failed > 0, "not converged"),
        converged=failed == 0,
        unconverged=failed,
    )


def compare_pointwise(pointwise: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The same from each model's `Fit.pointwise` or `Fit.psis()`."""
    deviance = pd.DataFrame({name: -2 * _by_place(table)["elpd"] for name, table in pointwise.items()})
    if deviance.isna().any(axis=None):
        raise YnatError(_DIFFERENT_TRIALS)
    behind = deviance.sub(deviance[deviance.sum().idxmin()], axis=0)
    by_person = behind.groupby("participant").sum()
    fitted = pd.Series({name: -2 * np.log(table["match"]).sum() for name, table in pointwise.items()})
    table = pd.DataFrame(
        {
            "looic": deviance.sum(),
            "se": np.sqrt(len(deviance) * deviance.var(ddof=0)),
            "ploo": (deviance.sum() - fitted) / 2,
            "dlooic": behind.sum(),
            "dse": np.sqrt(len(behind) * behind.var(ddof=0)),
            "dse_participants": np.sqrt(len(by_person) * by_person.var()),
            "best": by_person.idxmin(axis=1).value_counts().reindex(deviance.columns, fill_value=0),
        }
    )
    return table.sort_values("looic").rename_axis("model")


def _by_place(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_index([name for name in PLACE if name in table])


def _scored(fit: "Fit") -> pd.DataFrame:
    """The choices that a fit predicts, and the goals that they were made for."""
    fitted = (fit.choices[key] for key in fit.posteriors)
    parts = [{"chosen": each.chosen[each.scored], "goal": each.schedule.goal[each.scored]} for each in fitted]
    return _by_place(fit.by_trial(parts)).sort_index()[["chosen", "goal"]]
