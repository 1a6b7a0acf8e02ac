"""One data set under one set of settings: what every chapter starts from."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ynat import task
from ynat.cache import fingerprint, remembered
from ynat.data import paper
from ynat.data.exclusion import exclude
from ynat.data.folders import data_files
from ynat.data.read import read_design, read_trials
from ynat.data.sheet import MAX_BYTES, key
from ynat.data.table import COLUMNS
from ynat.errors import ConvergenceWarning, YnatError, unknown
from ynat.files import sha256
from ynat.inference.fit import Fit, fit
from ynat.model import Model
from ynat.settings import Settings
from ynat.simulation import DESIGN_COLUMNS, is_simulated, simulate, single_design

MAX_NUMBERED_GROUPS = 5  # a numeric column with more different values is a score


@dataclass(frozen=True)
class Study:
    settings: Settings
    sources: dict[str, str]  # the SHA-256 of each file that was read
    everyone: pd.DataFrame  # the trial table before exclusions

    @classmethod
    def load(cls, settings: Settings) -> "Study":
        data, design = settings.data, settings.design or None
        if data == "paper":
            files = {name: paper.fetch(name) for name in paper.SHA256}
        else:
            files = {} if data == "simulated" else data_files(data, but=design)
        for role in ("design", "planned_design"):
            if (path := Path(getattr(settings, role)).expanduser()).is_file():
                files[f"{path.name} ({role})"] = path
        sources = {name: _source_hash(file) for name, file in files.items()}
        recipe = (sources, settings.without_paths().model_dump(include={"data", "design", "columns"}))
        study = cls(settings, sources, remembered(recipe, lambda: read_trials(data, design, settings.columns)))
        if study.trials.empty:
            reasons = "; ".join(f"{row.participant!r} {row.reason}" for row in study.excluded.head(10).itertuples())
            raise YnatError(f"Every participant is excluded: {reasons}. Adjust exclusion_threshold or min_trials.")
        _ = study.group, study.planned_design  # so that a fault is reported now, not by a chapter
        return study

    @cached_property
    def cache_key(self) -> str:
        return fingerprint(
            (
                self.settings.without_paths().model_dump(exclude={"parts"}),
                self.sources,
                list(self.participants),
            )
        )

    @property
    def is_paper(self) -> bool:
        return self.settings.data == "paper"

    @property
    def is_simulated(self) -> bool:
        return is_simulated(self.everyone)

    @cached_property
    def _after_exclusion(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return exclude(self.everyone, self.settings.exclusion_threshold, self.settings.min_trials)

    @property
    def trials(self) -> pd.DataFrame:
        """The trial table of those who are analysed, without the user's own columns."""
        return self._after_exclusion[0].filter(COLUMNS)

    @property
    def excluded(self) -> pd.DataFrame:
        return self._after_exclusion[1]

    @cached_property
    def participants(self) -> pd.Index:
        return pd.Index(self.trials["participant"].unique(), name="participant")

    def at_most(self, count: int) -> "Study":
        """The study of no more than `count` participants, taken at even steps through the list."""
        if count >= len(self.participants):
            return self
        kept = self.participants[np.linspace(0, len(self.participants) - 1, count).astype(int)]
        return Study(self.settings, self.sources, self.everyone[self.everyone["participant"].isin(kept)])

    def annotated(self, trials: pd.DataFrame | None = None) -> pd.DataFrame:
        """Trials with `completed`, `das`, and the `half` and `segment` (from 1) of their block."""
        trials = self.trials if trials is None else trials
        blocks = np.unique(self.everyone["block"])
        runs = {
            name: np.repeat(np.arange(parts) + 1, [len(run) for run in np.array_split(blocks, parts)])
            for name, parts in {"half": 2, "segment": 4}.items()
        }
        return trials.assign(
            completed=trials["sequence"].isin(task.SEQUENCES),
            das=trials["sequence"] == trials["default"],
            **{name: run[np.searchsorted(blocks, trials["block"])] for name, run in runs.items()},
        )

    @cached_property
    def designs(self) -> list[tuple[pd.DataFrame, list[str]]]:
        """Each distinct design with those who played it. The longest, then the commonest, is first."""
        trials = self.trials
        rows = pd.util.hash_pandas_object(trials.filter(DESIGN_COLUMNS), index=False)
        signature = rows.groupby(trials["participant"], sort=False).sum()
        by_person = trials.filter(DESIGN_COLUMNS).groupby(trials["participant"])
        found = [
            (by_person.get_group(people.index[0]).reset_index(drop=True), people.index.tolist())
            for _, people in signature.groupby(signature, sort=False)
        ]
        return sorted(found, key=lambda pair: (-len(pair[0]), -len(pair[1])))

    @property
    def design(self) -> pd.DataFrame:
        return self.designs[0][0]

    @cached_property
    def planned_design(self) -> pd.DataFrame:
        """The design of a study to come. By default it is this study's."""
        return single_design(read_design(self.settings.planned_design)) if self.settings.planned_design else self.design

    def twins(self, model: Model, parameters: pd.DataFrame, copies: int, seed: int) -> pd.DataFrame:
        """Agents that play a participant's own design with that participant's `parameters`.

        Column `twin_of` names the participant.
        """
        parts = []
        for number, (design, people) in enumerate(self.designs):
            if own := parameters.index.intersection(people).repeat(copies).tolist():
                values = parameters.loc[own, list(model.priors)]
                agents = simulate(model, len(own), parameters=values, design=design, seed=seed * 100_003 + number)
                agent = np.repeat(np.arange(len(own)), len(design))
                names = pd.array([f"{index % copies}/{person}" for index, person in enumerate(own)], "str")
                twin_of = pd.array(own, "str").take(agent)
                parts.append(agents.assign(participant=names.take(agent), twin_of=twin_of))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def group(self) -> pd.Series | None:
        """Each participant's value of the `group` column: a score as a number, a group as text."""
        if not self.settings.group:
            return None
        own = {key(name): name for name in self.everyone if name not in COLUMNS}
        if key(self.settings.group) not in own:
            raise unknown("group column", self.settings.group, own.values() or ["(the data has no columns of its own)"])
        values = self.everyone.groupby("participant")[own[key(self.settings.group)]]
        if len(mixed := values.nunique().loc[lambda count: count > 1]):
            raise YnatError(f"The group column changes within participant {mixed.index[0]!r}. It needs one value each.")
        known = values.first().reindex(self.participants)
        if pd.api.types.is_numeric_dtype(known) and known.nunique() > MAX_NUMBERED_GROUPS:
            return known
        return known.map(lambda value: f"{value:g}" if isinstance(value, float) else str(value), "ignore").astype("str")

    @property
    def models(self) -> dict[str, Model]:
        """The models that this run compares, under its priors."""
        return {name: self.settings.model(name) for name in self.settings.models.split(",")}

    def fit(self, model: Model | str, method: str | None = None) -> Fit:
        """The participants' cached fit. A model given by name takes this run's priors."""
        model = self.settings.model(model) if isinstance(model, str) else model
        method, seed = method or self.settings.sampler, self.settings.seed
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # pages read these from the result
            fields = remembered(
                (self._trials_key, model, method, seed),
                lambda: _fields(fit(self.trials, model, method, seed=seed)),
            )
        return Fit(model, *fields)

    @cached_property
    def _trials_key(self) -> str:
        return fingerprint(self.trials)


def _fields(result: Fit) -> tuple:
    """All but the model, whose functions may live in a notebook and so can't be stored."""
    return result.method, result.seed, result.choices, result.posteriors


def _source_hash(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        return ""  # the reader refuses it
    return sha256(path)
