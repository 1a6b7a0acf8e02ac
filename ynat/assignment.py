"""Designs with several versions, one for each player. The column `participant` of a design names them."""

import numpy as np
import pandas as pd

from ynat import task
from ynat.columns import PLACE, is_free, running_blocks
from ynat.design import DESIGN_COLUMNS, MAX_TRIALS_EACH
from ynat.errors import YnatError

MAX_VERSIONS = 1000
PLAYED = ("participant", "sequence", "points", "reward", "rt_ms", "simulated")
EMPTY_GRID = task.format_grid(np.zeros(task.SIDE**2))


def assign(
    design: pd.DataFrame, forced: int = 0, own_order: bool = False, versions: int = 35, seed: int = 0
) -> pd.DataFrame:
    """Versions of a design that differ by chance alone.

    Each begins with `forced` trials of one path other than the DAS, on an empty grid. Every such path comes once
    before any comes twice. With `own_order`, each version also has the design's blocks in an order of its own.

    >>> from ynat import generate_design
    >>> assign(generate_design(blocks=2), forced=40).groupby("participant").forced.first().nunique()
    35
    """
    if len(given := versions_of(design)) > 1 or {"session", "forced"} & set(design):
        raise YnatError("Give a design of one version and one session, with no forced trials.")
    (design,) = given.values()
    if not (2 <= versions <= MAX_VERSIONS and 0 <= forced <= MAX_TRIALS_EACH - len(design)):
        raise YnatError(f"A design has 2 to {MAX_VERSIONS:,} versions, each of at most {MAX_TRIALS_EACH:,} trials.")
    rng, blocks = np.random.default_rng(seed), [block for _, block in design.groupby("block")]
    paths = [moves for moves in task.SEQUENCES if moves not in set(design["default"])]
    dealt = np.concatenate([rng.permutation(paths) for _ in range(0, versions, len(paths))])

    parts = []
    for number, path in enumerate(dealt[:versions], 1):
        drills = _drills(str(path), forced, blocks[0])
        order = rng.permutation(len(blocks)) if own_order else range(len(blocks))
        for place, block in enumerate([*drills, *(blocks[k] for k in order)], 1):
            parts.append(block.assign(participant=f"v{number:0{len(str(versions))}}", block=place))
    table = pd.concat(parts, ignore_index=True).fillna({"bonus_value": task.BONUS_VALUE})
    return table[["participant", *design, *(["forced"] if forced else [])]]


def _drills(path: str, count: int, like: pd.DataFrame) -> list[pd.DataFrame]:
    """Forced blocks as long as the block `like`. They show no goal and no circles, so they teach no path's worth."""
    lengths = np.diff([*range(0, count, len(like)), count])
    fixed = {"goal": 0, "bonus": 0, "grid": EMPTY_GRID, "default": like["default"].iloc[0], "forced": path}
    return [pd.DataFrame({"trial": np.arange(length) + 1, **fixed}) for length in lengths]


def versions_of(design: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each version's trials in order, by its name. A design of one version has the name ""."""
    if not isinstance(design, pd.DataFrame):
        raise YnatError(f"Give the design as a table: ynat.read_design({str(design)!r}).")
    if design.filter(PLACE).duplicated().any():
        raise YnatError("The design lists a trial more than once. To give people their own, add a column participant.")
    if "forced" in design and len(vague := design["forced"][~is_free(design) & ~design["forced"].isin(task.SEQUENCES)]):
        raise YnatError(f"The design's column forced holds {vague.iloc[0]!r}. Name the sequence there, such as RDRL.")
    design = design.assign(participant=design.get("participant", ""))
    versions = {}
    for name, own in design.groupby("participant", sort=False):
        ordered = without_play(own).iloc[np.lexsort((own["trial"], running_blocks(own)))]
        versions[str(name) if len(own) < len(design) else ""] = ordered.reset_index(drop=True)
    return versions


def without_play(trials: pd.DataFrame) -> pd.DataFrame:
    """The design's columns, and then any others that no player adds."""
    others = [name for name in trials if name not in (*DESIGN_COLUMNS, *PLAYED) and not str(name).startswith("true_")]
    return trials.filter([*DESIGN_COLUMNS, *others])
