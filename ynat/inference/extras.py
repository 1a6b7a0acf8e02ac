"""The large result files, which `ynat fit` and `ynat build` write only when asked."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ynat.inference.fit import Fit
from ynat.runtime.files import write_table


class Extras(NamedTuple):
    draws: bool = False
    trialwise: bool = False

    def names(self, models: Iterable[str]) -> list[str]:
        names = [f"draws_{model}.nc" for model in models] if self.draws else []
        return [*names, "trialwise.csv"] if self.trialwise else names


def write_extras(fits: Sequence[Fit], extras: Extras, folder: Path) -> None:
    if extras.draws:
        for fit in fits:
            (folder / f"draws_{fit.model.name}.nc").write_bytes(_netcdf(fit))
    if extras.trialwise:
        write_table(pd.concat([fit.trialwise() for fit in fits]), folder / "trialwise.csv")


def _netcdf(fit: Fit) -> bytes:
    """It is made in memory, because HDF5 crashes Python on a full disk."""
    from ynat.inference.inference_data import BY_CHOICE

    return bytes(fit.to_arviz().drop_nodes(BY_CHOICE).to_netcdf(engine="h5netcdf"))
