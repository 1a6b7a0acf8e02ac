"""From a formula and the trial table to the predictors of each set of parameters."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ynat.choices import Choices
from ynat.columns import levels_in, required_column
from ynat.data.own_columns import check_predictor, is_score
from ynat.data.problems import some_of
from ynat.data.sessions import in_order
from ynat.data.sheet import as_text
from ynat.errors import DataWarning, YnatError
from ynat.inference.fit import divided
from ynat.model import Model

FEWEST_PEOPLE, MOST_LEVELS_UNASKED = 3, 12
MOST_VALUES = 12_000  # of people's parameters, whose draws must fit in memory
# A string, a name between backticks, or a bare one that is no function, module, attribute or keyword.
_NAME = re.compile(r"""'[^']*'|"[^"]*"|`(?P<quoted>[^`]+)`|(?<![\w.])(?P<bare>[^\W\d]\w*)\b(?![(.]|=[^=])""")


@contextmanager
def _explaining(formula: str) -> Iterator[None]:
    from formulaic.errors import FormulaicError

    try:
        yield
    except (FormulaicError, SyntaxError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise YnatError(
            f"Can't use the formula {formula!r}: {cause} Write it like 'group * session + age', and put a name "
            "with spaces between backticks."
        ) from None


def parsed(formula: str) -> Any:
    from formulaic import Formula, SimpleFormula  # here, because most of a book's kernels never need it

    if "|" in formula:
        raise YnatError("Leave terms such as (1 | participant) out of the formula. Each person has a deviation anyway.")
    with _explaining(formula):
        terms = Formula(formula)
    if not isinstance(terms, SimpleFormula):
        raise YnatError(
            f"Give only the predictors, such as 'group + age', not {formula!r}. They act on every parameter."
        )
    return terms


def names_of(formula: str) -> list[str]:
    """The columns that a formula names, in its order. formulaic's own list misses those inside scale()."""
    names = (found["quoted"] or found["bare"] for found in _NAME.finditer(formula))
    return list(dict.fromkeys(name for name in names if name and name not in ("True", "False", "None")))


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
            return parsed(self.formula).get_model_matrix(self.values, context={}, na_action="raise")

    @cached_property
    def basis(self) -> np.ndarray:
        """The same span: a column of ones, and then uncorrelated columns with mean 0 and SD 1."""
        centred = self.matrix.to_numpy(float) - self.matrix.to_numpy(float).mean(axis=0)
        sd = centred.std(axis=0)
        directions, lengths, _ = np.linalg.svd(centred / np.where(sd > 1e-12, sd, np.inf), full_matrices=False)
        return np.c_[np.ones(len(centred)), np.sqrt(len(centred)) * directions[:, lengths > 1e-8]]

    def averages(self, name: str) -> pd.DataFrame:
        """The terms' means, had everyone each level of a predictor. A score's levels are its mean and one SD more."""
        column, spec = required_column(self.values, name), self.matrix.model_spec
        if is_score(column):
            levels = {"mean": column.mean(), f"one SD ({column.std():.3g}) more": column.mean() + column.std()}
        else:
            coded = (state for term, (_, state) in spec.encoder_state.items() if names_of(term) == [column.name])
            order = next(
                (state["categories"] for state in coded if "categories" in state), column.sort_values().unique()
            )
            levels = {as_text(level): level for level in order}
        rows, count = {}, len(column)
        for label, level in levels.items():
            changed = self.values.copy()
            changed[column.name] = pd.Series(level, column.index, float if is_score(column) else column.dtype)
            both = spec.get_model_matrix(pd.concat([self.values, changed], ignore_index=True))
            if not np.allclose(both[:count], self.matrix):
                raise YnatError(f"A term of {self.formula!r} depends on the whole sample. Use center() or scale().")
            rows[label] = both[count:].mean()
        return pd.DataFrame(rows).T

    def contrasts(self, name: str) -> pd.DataFrame:
        """The terms' weights for each level minus the first."""
        averages = self.averages(name)
        return (averages[1:] - averages.iloc[0]).rename(index=lambda level: f"{level} − {averages.index[0]}")


def cells_and_predictors(
    trials: pd.DataFrame, model: Model, formula: str, by: str | None, restart: str | None
) -> tuple[list[Choices], Predictors]:
    """The trials of each set of parameters that can be fitted. This finds every fault in a formula."""
    parsed(formula)  # a fault in its grammar comes before one in its names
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
    if len(cells) * len(model.priors) > MOST_VALUES:
        raise YnatError(
            f"That makes {len(cells) * len(model.priors):,} individual parameters, above the limit of {MOST_VALUES:,}. "
            "Fit by a column with fewer levels."
        )
    return cells, Predictors(formula, values[is_known].reset_index(drop=True).apply(_with_levels))


def _with_levels(column: pd.Series) -> pd.Series:
    """Text as levels, of which the first is the baseline."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    if pd.api.types.is_numeric_dtype(column):
        return column
    levels = column.unique().tolist()
    return column.astype(pd.CategoricalDtype(in_order(levels)))
