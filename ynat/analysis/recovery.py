"""Parameter recovery: simulate agents, fit them, and set the estimates beside the truth."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ynat.errors import YnatError
from ynat.inference.fit import fit
from ynat.model import Model
from ynat.models import as_model
from ynat.simulation import simulate


def recover(
    model: Model | str,
    participants: int | None = None,
    *,
    parameters: Mapping[str, Any] | pd.DataFrame | None = None,
    design: pd.DataFrame | None = None,
    restart: str | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """One row an agent and parameter, with `true`, `mean` and `sd`. The arguments are `simulate`'s.

    >>> list(recover("EVM", 2).columns)
    ['participant', 'parameter', 'true', 'mean', 'sd', 'converged']
    """
    if not (model := as_model(model)).priors:
        raise YnatError(f"{model.name} has no parameters to recover.")
    agents = simulate(model, participants, parameters=parameters, design=design, restart=restart, seed=seed)
    result = fit(agents, model, restart=restart, seed=seed, loo=False)
    both = result.summary.set_index("participant").join(
        agents.filter(regex="^true_").groupby(agents.participant).first()
    )
    parts = [
        pd.DataFrame(
            {
                "parameter": name,
                "true": both[f"true_{name}"],
                "mean": both[f"{name}_mean"],
                "sd": both[f"{name}_sd"],
                "converged": both["converged"],
            }
        )
        for name in result.model.priors
    ]
    return pd.concat(parts).reset_index()
