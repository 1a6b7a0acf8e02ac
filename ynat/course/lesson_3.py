"""Comparing and checking models."""

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from ynat.course.checking import Answer, compare, expect, watching_simulations
from ynat.inference.fit import Fit


def left_out_probabilities(answer: Answer) -> None:
    def of_outcome(tosses: Array, heads: Array | float) -> Array:
        return np.where(tosses, heads, 1 - heads)

    def heads(tosses: Array, more: int = 1) -> Array:
        return (tosses.sum() - tosses + 1) / (len(tosses) + more)

    mistakes: dict[str, Answer] = {
        "Leave each toss out of its own count.": lambda each: of_outcome(each, (each.sum() + 1) / (len(each) + 2)),
        "After a 0, give the probability of tails.": heads,
        "With one left out, there is one toss fewer.": lambda each: of_outcome(each, heads(each, 2)),
    }
    cases = [{"tosses": np.array(tosses)} for tosses in ([1, 0, 1, 1, 1, 0, 1], [0, 0, 1, 0])]
    compare(answer, lambda tosses: of_outcome(tosses, heads(tosses)), cases, mistakes)


def looic(answer: Answer) -> None:
    mistakes: dict[str, Answer] = {
        "Multiply by -2.": lambda p: np.log(p).sum(),
        "The factor is -2, not -1.": lambda p: -np.log(p).sum(),
        "The factor is negative.": lambda p: 2 * np.log(p).sum(),
        "Take the sum, not the mean.": lambda p: -2 * np.log(p).mean(),
        "Take the logarithms before adding up.": lambda p: -2 * np.log(p.sum()),
    }
    cases = [{"probabilities": np.array(p)} for p in ([0.9, 0.15, 0.4], [0.02, 0.7, 0.55, 1, 0.3])]
    compare(answer, lambda p: -2 * np.log(p).sum(), cases, mistakes)


def total_and_error(answer: Answer) -> None:
    mistakes: dict[str, Answer] = {
        "Use ddof=1.": lambda each: (each.sum(), np.sqrt(len(each)) * each.std()),
        "That is the error of the mean. A sum's is n times as large.": lambda each: (
            each.sum(),
            each.std(ddof=1) / np.sqrt(len(each)),
        ),
        "Multiply the SD by the root of n.": lambda each: (each.sum(), each.std(ddof=1)),
        "Take the root of n.": lambda each: (each.sum(), len(each) * each.std(ddof=1)),
    }
    cases = [{"differences": np.array(each)} for each in ([12.0, -3, 40, 7, 1, -9, 22], [5.0, -2, 0.5])]
    compare(answer, lambda each: (each.sum(), np.sqrt(len(each)) * each.std(ddof=1)), cases, mistakes)


def coverage(answer: Answer) -> None:
    def miss(table: pd.DataFrame) -> pd.Series:
        return (table["true"] - table["mean"]) / table["sd"]

    table = pd.DataFrame({"true": [3, 1, 8, 4, 0, 6, 2], "mean": [2, 4, 2, 4.1, 5, 5.5, 2.9]})
    table["sd"] = [0.6, 2, 1, 0.5, 2, 0.1, 3]
    mistakes: dict[str, Answer] = {
        "A mean can miss on either side.": lambda table: (miss(table) <= 2).mean(),
        "It can miss on either side.": lambda table: (-miss(table) <= 2).mean(),
        "Allow two SDs.": lambda table: (miss(table).abs() <= 1).mean(),
        "That is a count. Divide it.": lambda table: (miss(table).abs() <= 2).sum(),
        "Those are the ones outside.": lambda table: (miss(table).abs() > 2).mean(),
    }
    cases = [{"table": rows} for rows in (table, table[:5], table[4:], table[:3])]
    compare(answer, lambda table: (miss(table).abs() <= 2).mean(), cases, mistakes)


def variety(answer: Answer) -> None:
    def used(table: pd.DataFrame, least: int = 4) -> pd.Series:
        return table[table["sequence"].str.len() >= least].groupby("participant")["sequence"].nunique()

    sequences = ["LDDL", "RRDD", "LD", "LDDL", "DDLL", "LLDD", "LDDL", "", "RRDD", "RRDD", "R"]
    table = pd.DataFrame({"participant": list("aaaaaabbccc"), "sequence": sequences})
    mistakes: dict[str, Answer] = {
        "Leave the time-outs out.": lambda table: used(table, 0).mean(),
        "Count for each participant, and then take the mean.": lambda table: used(table.assign(participant=1)).sum(),
        "Take the mean over the participants.": used,
        "Take the mean, not the sum.": lambda table: used(table).sum(),
    }
    compare(answer, lambda table: used(table).mean(), [{"table": table}, {"table": table[2:]}], mistakes)


def simulated_variety(answer: Answer, fits: dict[str, Fit], design: pd.DataFrame) -> None:
    for count, fit in enumerate(fits.values(), 2):
        with watching_simulations() as runs:
            found = answer(fit, count)
            found = found if found is None or np.isscalar(found) else list(found)
        expect(f"We asked for {count} cohorts, and counted those that you simulate.", len(runs), count)
        for run in runs:
            expect("We looked at their model.", run.model.name, fit.model.name, "Use `fit.model`.")
            for name, fitted in fit.means.items():
                expect(f"We looked at their {name}.", run.parameters[name], fitted, "Use the fitted values.")
            expect("We looked at the goals that they play for.", run.schedule.goal, design["goal"], "Use `design`.")
        different = len({run.chosen.tobytes() for run in runs})
        expect("We counted the cohorts that differ.", different, count, "Give each cohort its own seed.")
        varieties = [np.mean([len(set(agent)) for agent in run.chosen.T]) for run in runs]
        expect("We worked out the variety of your cohorts.", found, varieties)
