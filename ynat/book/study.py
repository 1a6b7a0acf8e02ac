"""One data set under one set of settings: what every chapter starts from."""

import pickle
import warnings
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from ynat.analysis.behaviour import annotate
from ynat.analysis.order import order_table
from ynat.analysis.people import behaviour_table, fit_table
from ynat.assignment import PLAYED
from ynat.book.privacy import coded, codes_for
from ynat.book.question import Question
from ynat.book.settings import Settings
from ynat.columns import column_named, free_blocks, is_free, levels_in, running_blocks
from ynat.data import paper
from ynat.data.exclusion import exclude
from ynat.data.folders import data_files
from ynat.data.problems import Note
from ynat.data.read import BUILT_IN, input_files, read, read_design
from ynat.data.sheet import MAX_BYTES
from ynat.data.table import COLUMNS
from ynat.design import DESIGN_COLUMNS
from ynat.errors import ConvergenceWarning, DataWarning, YnatError
from ynat.inference.fit import Fit, divided, fit_as_read, method_for
from ynat.model import Model
from ynat.models import models_named, recipe
from ynat.runtime.cache import Cache, cache_dir, fingerprint
from ynat.runtime.files import sha256
from ynat.simulation import is_simulated


@dataclass(frozen=True)
class Study:
    settings: Settings
    cache: Cache
    everyone: pd.DataFrame  # before exclusions, with codes for IDs, and only the own columns that the run names
    identities: pd.DataFrame  # by code: the real ID, and the user's columns that are constant within people
    models: dict[str, Model]  # those that this run compares, under its priors
    question: Question | None
    sources: dict[str, str]  # the SHA-256 of each file that was read
    notes: list[Note]

    @classmethod
    def load(cls, settings: Settings, private_cache: Path | None = None) -> "Study":
        """What is computed from a user's data is kept in `private_cache`, or nowhere."""
        models = models_named(settings.models, settings.priors)
        data, design, covariates = settings.data, settings.design or None, settings.covariates or None
        cache = Cache(cache_dir() if settings.is_public else private_cache)
        files = {name: paper.fetch(name) for name in paper.DATA} if data == "paper" else {}
        files |= input_files(data, design, covariates)
        sources = {name: sha256(path) for name, path in files.items() if _is_readable(path)}
        skipped = {} if data in BUILT_IN else data_files(data, [design, covariates]).skipped
        reading = cache.remember(
            (Path(data).name, list(files), sources, skipped, design, covariates, settings.columns, settings.accept),
            lambda: read(data, design, settings.columns, settings.accept, covariates),
        )
        trials = reading.trials
        kept, excluded = exclude(trials, settings.exclusion_threshold, settings.min_trials)
        if kept.empty:
            reasons = "; ".join(f"{row.participant!r} {row.reason}" for row in excluded.head(10).itertuples())
            raise YnatError(f"Every participant is excluded: {reasons}. Adjust exclusion_threshold or min_trials.")

        codes = codes_for(trials, hide=settings.hides_ids)
        own = trials.drop(columns=[name for name in COLUMNS[1:] if name != "simulated"], errors="ignore")
        by_person = own.groupby("participant", sort=False)
        identities = by_person.first().loc[:, by_person.nunique().max() <= 1].reset_index()
        identities.index = pd.Index(identities["participant"].map(codes), name="code")
        for model in models.values():  # a fault in a column is reported now, under the real IDs
            if model.columns or settings.by or settings.restart:
                divided(kept, model, settings.by or None, settings.restart or None)
        question = Question.of(settings, kept, models)
        named = _headings(trials, [*_inputs(models, settings), *(question.columns if question else ())])
        everyone = coded(trials[[name for name in trials if name in COLUMNS or name in named]], codes)
        study = cls(settings, cache, everyone, identities, models, question, sources, reading.notes)
        _ = study.planned_design  # so that a fault is reported now, not by a chapter
        return study

    @cached_property
    def cache_key(self) -> str:
        """All that a chapter can learn from the study."""
        settings = self.public_settings.model_dump(exclude={"parts", "chapter_parameters"})
        tables = fingerprint(self.everyone), fingerprint(self.planned_design)
        return fingerprint((settings, tables, self._recipes, self.sources, self.public_notes))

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
    def public_notes(self) -> list[str]:
        return list(dict.fromkeys(note.public for note in self.notes if note.public))

    @cached_property
    def public_settings(self) -> Settings:
        """For showing: a file's name but not its folder, and not even that if the name holds an ID."""
        ids = self.identities["participant"].str.casefold().tolist() if self.settings.hides_ids else []

        def shown(role: str, path: str) -> str:
            name, stand_in = Path(path).name, "your_model.py" if role == "model" else f"your_{role}"
            return stand_in if any(each in name.casefold() for each in ids) else name

        return self.settings.with_paths(shown)

    @property
    def restart(self) -> str | None:
        return self.settings.restart or None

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
        return annotate(self.trials if trials is None else trials, free_blocks(self.everyone))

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
    def in_order(self) -> pd.DataFrame:
        """Each participant's part in the test of block order."""
        blocks = free_blocks(self.everyone)
        key = "order", self._trials_key, blocks.tolist()
        return self.cache.remember(key, lambda: order_table(self.trials, blocks=blocks))

    @cached_property
    def designs(self) -> list[tuple[pd.DataFrame, list[str]]]:
        """Each distinct design with those who played it. The longest, then the commonest, is first."""
        trials, people = self.trials, self.trials["participant"]
        plans = trials.filter(DESIGN_COLUMNS).assign(block=running_blocks(trials))
        for name in sorted(_headings(trials, _inputs(self.models, self.settings)) - {*DESIGN_COLUMNS, *PLAYED}):
            plans[name] = levels_in(trials, name)  # an agent never times out, so it needs a value on every trial
        signature = pd.util.hash_pandas_object(plans, index=False).groupby(people, sort=False).sum()
        by_person = plans.groupby(people)
        found = [
            (by_person.get_group(alike.index[0]).reset_index(drop=True), alike.index.tolist())
            for _, alike in signature.groupby(signature, sort=False)
        ]
        return sorted(found, key=lambda pair: (-len(pair[0]), -len(pair[1])))

    @property
    def design(self) -> pd.DataFrame:
        return self.designs[0][0]

    @property
    def free_design(self) -> pd.DataFrame:
        """The design without its forced trials."""
        return self.design[is_free(self.design)].drop(columns="forced", errors="ignore").reset_index(drop=True)

    @cached_property
    def planned_design(self) -> pd.DataFrame:
        """The design of a study to come. By default it is this study's. Its sessions are joined into one."""
        design = read_design(self.settings.planned_design) if self.settings.planned_design else self.design
        return design.assign(block=running_blocks(design)).drop(columns="session", errors="ignore")

    def fit(self, model: Model | str, method: str | None = None, by: str | None = None) -> Fit:
        """`ynat.fit` of the participants, which chapters share. A model given by name takes this run's priors.

        Only the paper's models and the run's are cached: what any other computes can depend on any value at all.
        """
        if isinstance(model, str):
            model = self.models.get(model) or self.settings.model(model)
        method, seed = method_for(model, method or self.settings.sampler), self.settings.seed
        compute = partial(fit_as_read, self.trials, model, method, by=by, restart=self.restart, seed=seed)
        description = self._recipes[model.name] if self.models.get(model.name) is model else recipe(model)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # pages read these from the result
            warnings.simplefilter("ignore", DataWarning)  # the study's notes have them
            if not description:
                return compute()
            if (key := (self._trials_key, description, method, by, self.restart, seed)) not in self._fits:
                self._fits[key] = self.cache.remember(key, compute)
        return self._fits[key]

    @cached_property
    def _recipes(self) -> dict[str, str]:
        """A model from a file pickles with all of its code, and all the values that this refers to."""
        return {name: recipe(model) or fingerprint(pickle.dumps(model)) for name, model in self.models.items()}

    @cached_property
    def _fits(self) -> dict[tuple, Fit]:
        return {}

    @cached_property
    def _trials_key(self) -> str:
        return fingerprint(self.trials)


def _inputs(models: dict[str, Model], settings: Settings) -> list[str]:
    """The columns that the fits ask for."""
    return [settings.restart, settings.by, *(name for model in models.values() for name in model.columns)]


def _headings(trials: pd.DataFrame, names: list[str]) -> set[str]:
    """Those of the table's columns that go by these names."""
    columns = (column_named(trials[:1], name) for name in names)
    return {str(column.name) for column in columns if column is not None and column.name in trials}


def _is_readable(path: Path) -> bool:
    """The reader refuses the others, with the reason."""
    return path.is_file() and path.stat().st_size <= MAX_BYTES
