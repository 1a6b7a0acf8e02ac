"""How well can choices be predicted at all? A flexible learner, taught on other people, gives a yardstick."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from threadpoolctl import threadpool_limits

from ynat import task
from ynat.choices import OPTIONS, Choices
from ynat.runtime.parallel import workers

# Most sequences are unknown and not chosen. Training keeps this share of those, and prediction allows for it.
KEPT_SHARE = 0.1
LONG_AGO = 30  # trials


def ceiling(everyone: Mapping[str, Choices], fold: pd.Series, trees: int = 150, seed: int = 0) -> pd.Series:
    """Each participant's summed log probability, by boosted trees that were grown on the other folds' people.

    Each choice is predicted from that person's earlier trials alone. The choices need the column `obtained`.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier

    rng, scores, lessons = np.random.default_rng(seed), {}, {}
    for person, choices in everyone.items():
        features, chosen, kept_share = describe(choices)
        is_kept = chosen | (rng.random(chosen.shape) < kept_share)
        lessons[person] = features[is_kept], chosen[is_kept]
    learner = HistGradientBoostingClassifier(
        max_iter=trees,
        min_samples_leaf=50,
        l2_regularization=5,
        max_features=0.3,
        max_bins=63,
        early_stopping=False,
        random_state=seed,
    )
    for held_out in fold.unique():
        taught = (lessons[person] for person in fold.index[fold != held_out])
        with threadpool_limits(workers()):
            learner.fit(*map(np.concatenate, zip(*taught, strict=True)))
            for person in fold.index[fold == held_out]:
                features, chosen, kept_share = describe(everyone[person])  # everyone's at once would fill the memory
                log_odds = learner.decision_function(features.reshape(chosen.size, -1)).reshape(chosen.shape)
                log_p = special.log_expit(log_odds + np.log(kept_share))
                scores[person] = special.log_softmax(log_p, axis=1)[chosen].sum()
    return pd.Series(scores).loc[fold.index]


def describe(choices: Choices) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each scored trial and sequence: its features, whether it was chosen, and its share in training if not."""
    columns: dict[str, np.ndarray] = defaultdict(lambda: np.empty((len(choices.chosen), len(OPTIONS)), np.float32))
    for trial, history in enumerate(_histories(choices)):
        for name, value in history.items():
            columns[name][trial] = value
    features = np.stack([*columns.values(), *_offers(choices)], axis=-1, dtype=np.float32)
    found = features, choices.chosen[:, None] == OPTIONS, np.where(columns["known"], 1, KEPT_SHARE)
    return found[0][choices.scored], found[1][choices.scored], found[2][choices.scored]


def _offers(choices: Choices) -> tuple[np.ndarray, ...]:
    """What is on the screen, whatever went before."""
    schedule, offer = choices.schedule, choices.schedule.features()
    reward, goal = offer["reward"], offer["goal"]
    circles = schedule.grids[schedule.layout][:, task.FIELDS]
    on_the_way = np.abs(circles.cumsum(axis=2) - goal[..., None])
    best_with_same_start = [
        np.transpose([reward[:, alike].max(axis=1) for alike in moves <= task.SHARED_START]) for moves in (1, 2, 3)
    ]
    return np.broadcast_arrays(
        *(offer[name] for name in ("reward", "points", "goal", "is_das", "option")),
        (offer["points"] - goal) * np.sign(goal),
        circles[..., 0] * np.sign(goal),
        np.abs(circles).mean(axis=2),
        *np.moveaxis(on_the_way[..., :-1], 2, 0),
        *best_with_same_start,
        (reward * offer["is_das"]).sum(axis=1, keepdims=True),
        schedule.bonus[:, None],
        task.KEY_CHANGES,
    )


def _histories(choices: Choices) -> Iterator[dict[str, Any]]:
    """As each trial begins, all that the person has done and received so far."""
    offer, nothing = choices.schedule.features(), np.zeros(len(OPTIONS))
    count, slow, totals, lately = nothing, nothing, np.zeros(6), np.zeros(6)
    for trial, choice in enumerate(choices.chosen):
        reward, is_das, obtained = offer["reward"][trial], offer["is_das"][trial], offer["obtained"][trial, 0]
        if choices.schedule.starts_block[trial]:
            here, last, quick, medium, paid, luck, age = *[nothing] * 6, nothing + LONG_AGO
        known = (here > 0) | is_das
        best_known = reward[known].max()
        yield {
            **{"trial": trial, "in block": here.sum(), "known": known, "paths known": known.sum()},
            **{"count": count, "share": count / (trial + 1), "here": here, "last": last, "age": age},
            **{"quick": quick, "medium": medium, "slow": slow, "paid": paid, "luck": luck},
            **{"last paid": last @ paid, "last luck": last @ luck, "last path now": last @ reward},
            **{"best known": best_known, "against best known": reward - best_known},
            **{"near last": task.SHARED_FIELDS @ last, "near recent": task.SHARED_FIELDS @ quick},
            **{"starts like last": task.SHARED_START @ last, "starts like recent": task.SHARED_START @ quick},
            **{f"usual start {moves}": (moves <= task.SHARED_START) @ count / (trial + 1) for moves in (1, 2, 3)},
            **{f"style {place}": value for place, value in enumerate([*totals / (trial + 1), *lately])},
        }
        # A person's style: how they treat the DAS, new paths and their last one, and how well they do.
        regret, is_poor_das = max(best_known - reward[choice], 0), is_das[choice] and reward[choice] < 75
        style = np.array([is_das[choice], is_poor_das, not known[choice], last[choice], reward[choice], regret])
        totals, lately = totals + style, lately + 0.1 * (style - lately)
        last = 1.0 * (choice == OPTIONS)
        count, here, age = count + last, here + last, np.where(last, 0, age + 1)
        quick, medium, slow = (old + rate * (last - old) for old, rate in ((quick, 0.3), (medium, 0.1), (slow, 0.02)))
        paid, luck = np.where(last, obtained, paid), np.where(last, obtained - reward, luck)
