"""Codes that stand for participants' IDs in everything that a chapter sees, and so on the site."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from ynat.data.table import COLUMNS
from ynat.runtime.cache import fingerprint
from ynat.runtime.publish import WORKSHOP

CACHE_VARIABLE = "YNAT_PRIVATE_CACHE"  # by which a build tells its kernels where that is


def codes_for(trials: pd.DataFrame, hide: bool) -> pd.Series:
    """Each ID's code, in the order of the codes. Only someone who has the trials can work that order out."""
    ids = trials["participant"].unique().tolist()
    if not hide:
        return pd.Series(ids, ids, "str")
    secret = fingerprint(trials.filter(COLUMNS))
    ids.sort(key=lambda each: fingerprint((secret, each)))
    return pd.Series([f"anon{place:0{len(str(len(ids)))}}" for place in range(1, len(ids) + 1)], ids, "str")


def coded(trials: pd.DataFrame, codes: pd.Series) -> pd.DataFrame:
    """The trials under their codes, and in their order, because that of the IDs would give them away."""
    place = codes.index.get_indexer(trials["participant"])
    table = trials.assign(participant=codes.array.take(place))
    return table.iloc[np.argsort(place, kind="stable")].reset_index(drop=True)


def private_cache(out: Path) -> Path:
    return out / WORKSHOP / "private"


def cache_of_this_build() -> Path | None:
    return Path(os.environ[CACHE_VARIABLE]) if os.environ.get(CACHE_VARIABLE) else None
