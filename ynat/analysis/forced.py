"""Does being made to repeat a path make it likelier later? A test that rests on the random assignment alone."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize

from ynat import task
from ynat.columns import NO_SEQUENCE, is_free, sequence_index
from ynat.data.read import read_trials
from ynat.errors import YnatError

SHUFFLES, FEWEST_PEOPLE, TAIL = 9999, 3, 0.025


class Exposure(NamedTuple):
    """Both tables are people × sequences, as shares."""

    forced: pd.DataFrame  # of the forced trials
    used: pd.DataFrame  # of the free choices after the first forced trial; NaN for someone who made none

    @classmethod
    def of(cls, trials: pd.DataFrame) -> "Exposure":
        """Of everyone who began a forced trial. The trials are in the order of play."""
        if "forced" not in trials:
            raise YnatError("These trials have no column forced. `ynat design --forced 40` makes a study that has.")
        person, people = pd.factorize(trials["participant"])
        is_later = is_free(trials) & pd.Series(~is_free(trials)).groupby(person).cummax().to_numpy()

        def shares(column: pd.Series) -> pd.DataFrame:
            index, counts = sequence_index(column), np.zeros((len(people), len(task.SEQUENCES)))
            np.add.at(counts, (person[index != NO_SEQUENCE], index[index != NO_SEQUENCE]), 1)
            table = pd.DataFrame(counts, pd.Index(people, name="participant"), task.SEQUENCES)
            return table.div(table.sum(axis=1), axis=0)

        forced = shares(trials["forced"]).dropna()
        return cls(forced, shares(trials["sequence"].where(is_later)).loc[forced.index])

    def of_people(self, places: np.ndarray) -> "Exposure":
        return Exposure(self.forced.iloc[places], self.used.iloc[places])

    @property
    def of_choosers(self) -> "Exposure":
        """Without those who made no free choice."""
        return self.of_people(np.flatnonzero(self.used.notna().all(axis=1)))

    @property
    def excess(self) -> pd.Series:
        """Each person's use of their own path, beyond what that path and that person would lead one to expect."""
        forced, used = self.of_choosers
        return (_centred(used.to_numpy(), forced.to_numpy()) * forced).sum(axis=1)


def exposure_table(trials: pd.DataFrame) -> pd.DataFrame:
    """Each chooser's rows of `Exposure`, as arrays in `forced` and `used`. Without forced trials it has no columns."""
    if is_free(trials).all():
        return pd.DataFrame()
    forced, used = Exposure.of(trials).of_choosers
    return pd.DataFrame({"forced": list(forced.to_numpy()), "used": list(used.to_numpy())}, forced.index)


def forced_effect(trials: pd.DataFrame, seed: int = 0) -> pd.Series:
    """The `effect` of forcing a path: by how much its share of the later free choices rises.

    `low` and `high` are its 95% interval, `p` is two-sided, and `n` counts those who went on to choose. The test
    deals the forced paths out again between these people, so it holds whatever tastes they have.
    """
    return randomisation_test(Exposure.of(read_trials(trials)), np.random.default_rng(seed))


def randomisation_test(
    exposure: Exposure, rng: np.random.Generator, shuffles: int = SHUFFLES, interval: bool = True
) -> pd.Series:
    """The statistic is the t of `Exposure.excess`. The interval holds each effect that the test would not reject."""
    forced, used = (each.to_numpy() for each in exposure.of_choosers)
    dealt = pd.factorize(np.array([row.tobytes() for row in forced], object))[0]  # far quicker than np.unique of rows
    paths = forced[np.unique(dealt, return_index=True)[1]]
    if (count := len(forced)) < FEWEST_PEOPLE or len(paths) < 2:
        raise YnatError(
            f"The test needs {FEWEST_PEOPLE} or more people who chose freely after being forced, not all to one path. "
            f"There are {count}."
        )
    # Each person's excess under each path that they could have had, and what an effect of 1 would add to it.
    excess, by_effect = (_centred(each, forced) @ paths.T for each in (used, forced))
    deals, people = np.vstack([dealt, rng.permuted(np.tile(dealt, (shuffles, 1)), axis=1)]), np.arange(count)
    a, b, aa, ab, bb = (
        each[people, deals].mean(axis=1) for each in (excess, by_effect, excess**2, excess * by_effect, by_effect**2)
    )

    def tails(effect: float) -> tuple[float, float]:
        """The shares of the deals whose t is at least, and at most, the real one's, once `effect` is taken off."""
        mean, square = a - effect * b, aa - 2 * effect * ab + effect**2 * bb
        order = np.round(mean / np.sqrt(np.maximum(square, 1e-18)), 9)  # this rises with t
        return float(np.mean(order >= order[0])), float(np.mean(order <= order[0]))

    def limit(side: int, furthest: float) -> float:
        if not interval or tails(furthest)[side] > TAIL:
            return furthest if interval else np.nan
        return optimize.bisect(lambda effect: tails(effect)[side] - TAIL - 1e-9, furthest, -furthest, xtol=1e-6)

    found = {"effect": a[0] / b[0], "low": limit(0, -1), "high": limit(1, 1), "p": min(2 * min(tails(0)), 1)}
    return pd.Series(found | {"n": count})


def direction(found: pd.Series) -> int:
    """The sign of a significant effect, and else 0. A p-value from shuffles can be .05 exactly, and that counts."""
    return int(np.sign(found["effect"])) if found["p"] <= 2 * TAIL else 0


def _centred(shares: np.ndarray, forced: np.ndarray) -> np.ndarray:
    """Less each path's mean, and each person's over the paths that were dealt. No new deal would change either."""
    shares = shares - shares.mean(axis=0)
    return shares - (shares @ forced.mean(axis=0))[:, None]


def dropout(trials: pd.DataFrame) -> pd.DataFrame:
    """For each forced path, how many `began` it, `chose` freely afterwards, and `finished` as many trials as any."""
    forced, used = Exposure.of(trials)
    length = trials.groupby("participant").size()[forced.index]
    people = pd.DataFrame({"began": 1, "chose": used.notna().all(axis=1), "finished": length == length.max()})
    return people.groupby(forced.idxmax(axis=1).rename("path")).sum()
