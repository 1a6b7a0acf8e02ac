"""From a formula and the trial table to the predictors of each set of parameters."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError

from ynat.choices import Choices
from ynat.columns import levels_in, required_column
from ynat.data.own_columns import check_predictor, is_score
from ynat.data.problems import some_of
from ynat.errors import DataWarning, YnatError
from ynat.inference.fit import divided
from ynat.model import Model

FEWEST_PEOPLE, MOST_LEVELS_UNASKED = 3, 12


@contextmanager
def _explaining(formula: str) -> Iterator[None]:
    try:
        yield
    except (FormulaicError, SyntaxError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise YnatError(
            f"Can't use the formula {formula!r}: {cause} Write it like 'group * session + age', and put a name "
            "with spaces between backticks."
        ) from None


def parsed(formula: str) -> SimpleFormula:
    with _explaining(formula):
        terms = Formula(formula)
    if not isinstance(terms, SimpleFormula):
        raise YnatError(
            f"Give only the predictors, such as 'group + age', not {formula!r}. They act on every parameter."
        )
    return terms


def names_of(formula: str) -> list[str]:
    """The columns that a formula names, in its order."""
    by_term = (sorted(map(str, SimpleFormula([term]).required_variables)) for term in parsed(formula))
    return list(dict.fromkeys(name for names in by_term for name in names))


def columns_of(formula: str, trials: pd.DataFrame) -> pd.DataFrame:
    """Those columns, spelled as the formula spells them."""
    return pd.DataFrame({name: required_column(trials, name) for name in names_of(formula)}, trials.index)


def level_column(formula: str, trials: pd.DataFrame, by: str | None) -> str | None:
    """The column by which to fit, such that no predictor changes within one of its levels."""
    columns = columns_of(formula, trials)

    def changing(level: str | None) -> list[str]:
        cells = [trials["participant"], *([levels_in(trials, level)] if level else [])]
        return [name for name in columns if columns[name].groupby(cells).nunique().max() > 1]

    if not (within := changing(by)):
        return by
    for name in [] if by else [*trials.filter(["session"]), *within]:
        if required_column(trials, name).nunique() <= MOST_LEVELS_UNASKED and not changing(name):
            return name
    raise YnatError(
        f"The predictor {within[0]!r} changes within a participant{f' and level of {by!r}' if by else ''}. Fit by a "
        "column that tells its values apart. If it changes from trial to trial, use it in a term of the model."
    )


@dataclass(frozen=True)
class Predictors:
    formula: str
    values: pd.DataFrame  # one row a cell, and one column for each that the formula names

    def __post_init__(self) -> None:
        for name in self.values:
            check_predictor(self.values[name])
            if self.values[name].nunique() < 2:
                raise YnatError(f"The predictor {name!r} is the same for everyone. Take it out of the formula.")
        matrix = self.matrix.to_numpy(float)
        if not np.isfinite(matrix).all():
            raise YnatError(f"The formula {self.formula!r} does not give a finite number for everyone.")
        if self.basis.shape[1] > matrix.shape[1]:
            raise YnatError(f"The formula {self.formula!r} needs its intercept. Remove the 0 or the -1.")
        if self.basis.shape[1] < matrix.shape[1]:
            raise YnatError(
                f"The data can't tell the terms of {self.formula!r} apart: one follows from the others. "
                "Look for a predictor that repeats another, or for a combination of levels that nobody has."
            )

    @cached_property
    def matrix(self) -> Any:
        """Cells × terms."""
        with _explaining(self.formula), np.errstate(all="ignore"):
            return parsed(self.formula).get_model_matrix(self._plain(self.values), context={}, na_action="raise")

    @cached_property
    def basis(self) -> np.ndarray:
        """The same span: a column of ones, and then uncorrelated columns with mean 0 and SD 1."""
        centred = self.matrix.to_numpy(float) - self.matrix.to_numpy(float).mean(axis=0)
        sd = centred.std(axis=0)
        directions, lengths, _ = np.linalg.svd(centred / np.where(sd > 1e-12, sd, np.inf), full_matrices=False)
        return np.c_[np.ones(len(centred)), np.sqrt(len(centred)) * directions[:, lengths > 1e-8]]

    def averages(self, name: str) -> pd.DataFrame:
        """The terms' means, had everyone each level of a predictor. A score's levels are its mean and one SD more."""
        column = required_column(self.values, name)
        if is_score(column):
            levels = {"mean": column.mean(), f"one SD ({column.std():.3g}) more": column.mean() + column.std()}
        else:
            levels = {f"{level:g}" if isinstance(level, float) else str(level): level for level in sorted(set(column))}
        tables = {label: self.values.assign(**{str(column.name): level}) for label, level in levels.items()}
        spec = self.matrix.model_spec
        return pd.DataFrame(
            {label: spec.get_model_matrix(self._plain(each)).mean() for label, each in tables.items()}
        ).T

    def contrasts(self, name: str) -> pd.DataFrame:
        """The terms' weights for each level minus the first."""
        averages = self.averages(name)
        return (averages[1:] - averages.iloc[0]).rename(index=lambda level: f"{level} − {averages.index[0]}")

    @staticmethod
    def _plain(values: pd.DataFrame) -> pd.DataFrame:
        """formulaic takes text as levels only if its type is object."""
        return values.astype(dict.fromkeys(values.select_dtypes(exclude=["number", "bool"]), object))


def cells_and_predictors(
    trials: pd.DataFrame, model: Model, formula: str, by: str | None, restart: str | None
) -> tuple[list[Choices], Predictors]:
    """The trials of each set of parameters that can be fitted. This finds every fault in a formula."""
    columns = columns_of(formula, trials)
    cells = [each for each in divided(trials, model, level_column(formula, trials, by), restart) if each.scored.any()]
    rows = [each.rank[each.is_own] for each in cells]
    cell = np.repeat(np.arange(len(cells)), list(map(len, rows)))
    values = columns.iloc[np.concatenate([[], *rows])].groupby(cell).first().reindex(range(len(cells)))
    is_known = values.notna().all(axis=1).to_numpy()
    if lacking := [each.owner["participant"] for each, known in zip(cells, is_known, strict=True) if not known]:
        names = " or ".join(values.columns[values.isna().any()])
        warnings.warn(f"Left out where {names} has no value: {some_of(lacking)}.", DataWarning, stacklevel=3)
    cells = [each.completed for each, known in zip(cells, is_known, strict=True) if known]
    if (people := len({each.owner["participant"] for each in cells})) < FEWEST_PEOPLE:
        raise YnatError(f"A population needs {FEWEST_PEOPLE} or more people with choices and predictors, not {people}.")
    return cells, Predictors(formula, values[is_known].reset_index(drop=True))
