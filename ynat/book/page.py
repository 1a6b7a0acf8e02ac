"""Computed sentences, tables and figures, as the chapters beyond the replication use them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import Markdown, display
from matplotlib.figure import Figure

from ynat.analysis.statistics import Test, correlation, paired_t
from ynat.book import style, words
from ynat.book.chapter import open_study
from ynat.book.records import as_record, packed
from ynat.book.report import Report
from ynat.book.rules import ALPHA, decided
from ynat.book.study import Study
from ynat.errors import ConvergenceWarning
from ynat.inference.fit import Fit
from ynat.model import Model


class Page(Report):
    def __init__(self, variables: Mapping[str, Any]) -> None:
        super().__init__(open_study(variables))
        warnings.simplefilter("ignore", ConvergenceWarning)  # `fit` and `vouch_for_agents` say it in the text
        self._top = display(Markdown(""), display_id="answer")
        self._has_failed_fits = False

    def size(self, full: int, quick: int) -> int:
        return quick if self.study.settings.quick else full

    def some(self, full: int, quick: int) -> Study:
        """The study, cut down if it has more participants than a slow analysis needs. The page says so."""
        some = self.study.at_most(self.size(full, quick))
        if some is not self.study:
            why = "this is a quick build" if self.study.settings.quick else "more would only cost time"
            count = f"{len(some.participants)} of the {len(self.study.participants):,} participants"
            self.note(f"This page uses {count}, taken at even steps through the list, because {why}.")
        return some

    def fit(self, model: Model | str, method: str | None = None, of: Study | None = None) -> Fit:
        result = (of or self.study).fit(model, method)
        self.vouch(result)
        self._has_failed_fits |= bool(result.unconverged)
        return result

    def vouch_for_agents(self, converged: pd.Series) -> None:
        if not converged.all():
            self.note(f"{(~converged).sum():,} of {len(converged):,} fits of simulated agents did not converge.")

    def cannot(self, what: str, why: str) -> None:
        self.note(f"{what} is left out, because {why}.")

    def note_if_quick(self, what: str) -> None:
        if self.study.settings.quick:
            self.note(f"This is a quick build, with {what}.")

    def answer(self, headline: str, *more: str) -> None:
        """The chapter's result. It appears at the top of the page, and its headline on the front page."""
        if self._has_failed_fits:
            headline += " Some of the fits behind this did not converge, so don't rely on it."
        self._top.update(Markdown(f"> **In short.** {' '.join(filter(None, [headline, *more]))}"))
        self.keep(summary={"headline": headline})

    def table(self, table: pd.DataFrame, caption: str, digits: int = 2) -> None:
        shown = table.copy()
        for column in table.select_dtypes("number"):
            places = 0 if pd.api.types.is_integer_dtype(table[column]) else digits
            shown[column] = [words.number(value, places) for value in table[column]]
        self.say(f"*{caption}*" if "*" not in caption else caption)
        html = words.html_table(shown)
        display({"text/html": html} | as_record(shown={"table": packed(table), "is_result": True}), raw=True)

    def figure(self, figure: Figure, caption: str, alt: str) -> None:
        style.show(figure, alt)
        self.say(caption)


@dataclass(frozen=True)
class Tested:
    """A two-sided test, or none where the data can't support one."""

    test: Test | None

    def __bool__(self) -> bool:
        return self.test is not None

    def __str__(self) -> str:
        return (
            f"{words.told(self.test)}, n = {self.test.n}" if self.test else "not tested, for too few or constant values"
        )

    @property
    def statistic(self) -> float:
        return self.test.statistic if self.test else np.nan

    @property
    def direction(self) -> int:
        """+1 or -1 for a significant effect, else 0."""
        return int(np.sign(self.test.statistic)) if self.test and self.test.p < ALPHA else 0

    def verdict(self, expected: int) -> str:
        return decided(self.direction == expected, self.direction == -expected)

    def sentence(self, subject: str, up: str, down: str, flat: str, verb: str) -> str:
        return f"{subject} {verb} {(flat, up, down)[self.direction]} ({self})." if self else f"{subject}: {self}."


def above_zero(values: pd.Series) -> Tested:
    test = paired_t(known, 0 * known) if len(known := values.dropna()) >= 3 else None
    return Tested(test and replace(test, size=abs(known.mean()) / known.std()))


def correlated(pair: pd.DataFrame) -> Tested:
    return Tested(correlation(*known.to_numpy().T) if len(known := pair.dropna()) >= 4 else None)
