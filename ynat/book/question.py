"""What a researcher asks of their own groups, scores and visits."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from ynat.analysis.behaviour import MEASURES
from ynat.book.settings import Settings
from ynat.columns import required_column
from ynat.data.own_columns import is_score, predictor_named
from ynat.errors import DataWarning, YnatError, unknown
from ynat.inference.population.predictors import cells_and_predictors, level_column, names_of
from ynat.model import Model
from ynat.models import MODELS

MOST_REPEATS, FEWEST_REPEATERS = 8, 5


@dataclass(frozen=True)
class Question:
    predictor: str  # the column that the answer is about
    formula: str
    by: str | None  # the column within whose levels people repeat
    model: Model
    outcome: str  # the parameter or measure that was planned, if one was
    repeats: list[str]  # the columns of visits or conditions that enough people have in full
    obstacle: str = ""  # why these data can't answer it

    @classmethod
    def of(cls, settings: Settings, trials: pd.DataFrame, models: Mapping[str, Model]) -> "Question | None":
        """None if the run names no predictor, and nobody came twice."""
        group = predictor_named(trials, settings.group) if settings.group else ""
        formula = _including(settings.formula, group, trials)
        has_visits = "session" in trials and trials.groupby("participant")["session"].nunique().max() > 1
        by = level_column(formula, trials, settings.by or None) or ("session" if has_visits else "")
        by = by and str(required_column(trials, by).name)
        formula = formula if settings.formula else _including(formula, by, trials)
        if not (names := names_of(formula)):
            if settings.outcome:
                raise YnatError("An outcome needs something to be related to. Add -p group COLUMN or --formula.")
            return None
        predictor = next((name for name in names if name.casefold() == group.casefold()), names[0])
        question = cls(predictor, formula, by or None, *_planned(settings, models), _repeats(trials, by))
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):  # the chapter says who is left out
                cells_and_predictors(trials, question.model, formula, question.by, settings.restart or None)
        except YnatError as error:
            if settings.formula:
                raise
            return replace(question, obstacle=str(error))
        return question

    @property
    def columns(self) -> list[str]:
        return [*names_of(self.formula), *filter(None, [self.by])]


def _including(formula: str, column: str, trials: pd.DataFrame) -> str:
    """The formula with a term for the column. Numbered groups and visits are levels, not amounts."""
    if not column or column.casefold() in map(str.casefold, names_of(formula)):
        return formula
    values, term = required_column(trials, column), column if column.isidentifier() else f"`{column}`"
    is_numbered = pd.api.types.is_numeric_dtype(values) and not is_score(values)
    return " + ".join(filter(None, [formula, f"C({term})" if is_numbered else term]))


def _repeats(trials: pd.DataFrame, by: str) -> list[str]:
    found = []
    for name in dict.fromkeys(filter(None, [by, *trials.filter(["session"])])):
        levels = required_column(trials, name)
        complete = levels.groupby(trials["participant"]).nunique() == levels.nunique()
        if 2 <= levels.nunique() <= MOST_REPEATS and complete.sum() >= FEWEST_REPEATERS:
            found.append(name)
    return found


def _planned(settings: Settings, models: Mapping[str, Model]) -> tuple[Model, str]:
    """An outcome is a measure, a parameter, or MODEL:PARAMETER. The user's own models come first, then EVPRM."""
    own = [model for name, model in models.items() if name not in MODELS and model.priors]
    candidates = [*own, *map(settings.model, MODELS)]
    outcomes = {"": (candidates[0], "")} | {name: (candidates[0], name) for name in MEASURES}
    for model in reversed(candidates):
        for name in model.priors:
            outcomes |= dict.fromkeys([name.casefold(), f"{model.name}:{name}".casefold()], (model, name))
    if settings.outcome.casefold() not in outcomes:
        raise unknown("outcome", settings.outcome, sorted(name for name in outcomes if name and ":" not in name))
    return outcomes[settings.outcome.casefold()]
