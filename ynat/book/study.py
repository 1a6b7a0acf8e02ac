"""One data set under one set of settings: what every chapter starts from."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ynat.analysis.behaviour import annotate
from ynat.analysis.people import behaviour_table, fit_table
from ynat.book.privacy import coded, codes_for
from ynat.book.settings import PATHS, Settings
from ynat.data import paper
from ynat.data.exclusion import exclude
from ynat.data.folders import data_files
from ynat.data.own_columns import group_of
from ynat.data.problems import Note
from ynat.data.read import BUILT_IN, input_files, read, read_design
from ynat.data.sheet import MAX_BYTES
from ynat.data.table import COLUMNS
from ynat.design import DESIGN_COLUMNS
from ynat.errors import ConvergenceWarning, DataWarning, YnatError
from ynat.inference.fit import Fit, fit
from ynat.model import Model
from ynat.models import recipe
from ynat.runtime.cache import Cache, cache_dir, fingerprint
from ynat.runtime.files import sha256
from ynat.simulation import is_simulated, simulate, single_design


@dataclass(frozen=True)
class Study:
    settings: Settings
    cache: Cache
    everyone: pd.DataFrame  # the trial table before exclusions, with codes for IDs and no columns of the user's
    identities: pd.DataFrame  # by code: the real ID, and the user's columns that are constant within people
    group: pd.Series | None  # by code: a score as a number, a group as text
    sources: dict[str, str]  # the SHA-256 of each file that was read
    notes: list[Note]

    @classmethod
    def load(cls, settings: Settings, private_cache: Path | None = None) -> "Study":
        """What is computed from a user's data is kept in `private_cache`, or nowhere."""
        data, design = settings.data, settings.design or None
        cache = Cache(cache_dir() if data in BUILT_IN else private_cache)
        files = {name: paper.fetch(name) for name in paper.DATA} if data == "paper" else input_files(data, design)
        sources = {name: sha256(path) for name, path in files.items() if _is_readable(path)}
        skipped = {} if data in BUILT_IN else data_files(data, design).skipped
        reading = cache.remember(
            (Path(data).name, list(files), sources, skipped, design, settings.columns, settings.accept),
            lambda: read(data, design, settings.columns, settings.accept),
        )
        trials = reading.trials
        kept, excluded = exclude(trials, settings.exclusion_threshold, settings.min_trials)
        if kept.empty:
            reasons = "; ".join(f"{row.participant!r} {row.reason}" for row in excluded.head(10).itertuples())
            raise YnatError(f"Every participant is excluded: {reasons}. Adjust exclusion_threshold or min_trials.")

        codes = codes_for(trials, hide=data not in BUILT_IN and not settings.show_ids)
        own = trials.drop(columns=[name for name in COLUMNS[1:] if name != "simulated"], errors="ignore")
        by_person = own.groupby("participant", sort=False)
        identities = by_person.first().loc[:, by_person.nunique().max() <= 1].reset_index()
        identities.index = pd.Index(identities["participant"].map(codes), name="code")
        group = group_of(trials, settings.group)[kept["participant"].unique()].rename(codes) if settings.group else None
        study = cls(settings, cache, coded(trials.filter(COLUMNS), codes), identities, group, sources, reading.notes)
        _ = study.planned_design  # so that a fault is reported now, not by a chapter
        return study

    @cached_property
    def cache_key(self) -> str:
        """All that a chapter can learn from the study."""
        group = None if self.group is None else fingerprint(self.group.reset_index())
        settings = self.public_settings.model_dump(exclude={"parts", "chapter_parameters"})
        tables = fingerprint(self.everyone), fingerprint(self.planned_design), group
        return fingerprint((settings, tables, self.sources, self.public_notes))

    @property
    def is_paper(self) -> bool:
        return self.settings.data == "paper"

    @property
    def is_replication(self) -> bool:
        """Whether these are the authors' data, analysed as the paper does."""
        return not self.settings.departures

    @property
    def is_simulated(self) -> bool:
        return is_simulated(self.everyone)

    @property
    def hides_ids(self) -> bool:
        return self.settings.data not in BUILT_IN and not self.settings.show_ids

    @property
    def public_notes(self) -> list[str]:
        return list(dict.fromkeys(note.public for note in self.notes if note.public))

    @cached_property
    def public_settings(self) -> Settings:
        """For showing: a file's name but not its folder, and not even that if the name holds an ID."""
        names = {role: Path(getattr(self.settings, role)).name for role in PATHS}
        ids = self.identities["participant"].str.casefold().tolist() if self.hides_ids else []
        shown = {
            role: f"your_{role}" if any(each in name.casefold() for each in ids) else name
            for role, name in names.items()
        }
        return self.settings.model_copy(update=shown)

    @cached_property
    def _after_exclusion(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return exclude(self.everyone, self.settings.exclusion_threshold, self.settings.min_trials)

    @property
    def trials(self) -> pd.DataFrame:
        """The trial table of those who are analysed."""
        return self._after_exclusion[0]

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
        return replace(self, everyone=self.everyone[self.everyone["participant"].isin(kept)])

    def annotated(self, trials: pd.DataFrame | None = None) -> pd.DataFrame:
        """The study's trials, or others on its design, as `ynat.analysis.behaviour.annotate` gives them."""
        return annotate(self.trials if trials is None else trials, self.everyone["block"])

    @cached_property
    def behaviour(self) -> pd.DataFrame:
        return behaviour_table(self.annotated())

    def count_with(self, *columns: str) -> int:
        """How many participants have all of these behavioural measures."""
        return len(self.behaviour.reindex(columns=list(columns)).dropna())

    @cached_property
    def people(self) -> pd.DataFrame:
        """Each participant's behaviour and fits."""
        return self.behaviour.join(fit_table(self.annotated(), self.fit("EVPRM"), map(self.fit, self.models)))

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
        for place, (design, people) in enumerate(self.designs):
            if own := parameters.index.intersection(people).repeat(copies).tolist():
                values = parameters.loc[own, list(model.priors)]
                agents = simulate(model, len(own), parameters=values, design=design, seed=seed * 100_003 + place)
                agent = np.repeat(np.arange(len(own)), len(design))
                names = pd.array([f"{index % copies}/{person}" for index, person in enumerate(own)], "str")
                twin_of = pd.array(own, "str").take(agent)
                parts.append(agents.assign(participant=names.take(agent), twin_of=twin_of))
        return pd.concat(parts, ignore_index=True)

    @property
    def models(self) -> dict[str, Model]:
        """The models that this run compares, under its priors."""
        return {name: self.settings.model(name) for name in self.settings.models.split(",")}

    def fit(self, model: Model | str, method: str | None = None) -> Fit:
        """`ynat.fit` of the participants, which chapters share. A model given by name takes this run's priors."""
        model = self.settings.model(model) if isinstance(model, str) else model
        method, seed = method or self.settings.sampler, self.settings.seed
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # pages read these from the result
            warnings.simplefilter("ignore", DataWarning)  # the study's notes have them
            if not recipe(model):
                return fit(self.trials, model, method, seed=seed)
            if (key := (self._trials_key, recipe(model), method, seed)) not in self._fits:
                self._fits[key] = self.cache.remember(key, lambda: fit(self.trials, model, method, seed=seed))
        return self._fits[key]

    @cached_property
    def _fits(self) -> dict[tuple, Fit]:
        return {}

    @cached_property
    def _trials_key(self) -> str:
        return fingerprint(self.trials)


def _is_readable(path: Path) -> bool:
    """The reader refuses the others, with the reason."""
    return path.is_file() and path.stat().st_size <= MAX_BYTES
