"""The settings of a run, which all of its chapters share."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ynat.data.exclusion import MAX_SHARE, MIN_TRIALS
from ynat.data.read import BUILT_IN, doubts_named
from ynat.errors import YnatError, unknown
from ynat.model import Model
from ynat.model_files import IN_FILE
from ynat.models import MODELS, as_model, names_in, under_priors
from ynat.priors import parse_priors

# The parts of the book, by their captions in the table of contents.
PARTS = {
    "replication": "The replication",
    "beyond": "Beyond the paper",
    "planning": "Run a study",
    "course": "The course",
}
PATHS = ("data", "design", "covariates", "planned_design")
# These leave the participants' own results as the paper's settings give them.
_INCIDENTAL = {"seed", "quick", "parts", "planned_design", "show_ids", "accept", "chapter_parameters"}
_INCIDENTAL |= {"covariates", "group", "formula", "outcome", "by"}


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    data: str = "paper"
    design: str = ""
    columns: dict[str, str] = {}
    covariates: str = ""
    accept: str = ""
    show_ids: bool = False
    quick: bool = False
    parts: str = ",".join(PARTS)
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    priors: str = ""
    models: str = ",".join(MODELS)
    exclusion_threshold: Annotated[float, Field(gt=0, le=1)] = MAX_SHARE
    min_trials: Annotated[int, Field(ge=1)] = MIN_TRIALS
    sampler: Literal["auto", "lattice", "ensemble", "nuts"] = "auto"
    by: str = ""
    restart: str = ""
    group: str = ""
    formula: str = ""
    outcome: str = ""
    planned_design: str = ""
    chapter_parameters: dict[str, int | float] = {}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Settings":
        """The settings among `values`. Other names are passed over."""
        try:
            return cls(**{name: values[name] for name in cls.model_fields if name in values})
        except ValidationError as error:
            faults = [
                f"Parameter {fault['loc'][0]} can't be {fault['input']!r}: {fault['msg'].removeprefix('Value error, ')}"
                for fault in error.errors()
            ]
            raise YnatError("\n".join(faults)) from None

    @field_validator("models")
    @classmethod
    def _known_models(cls, text: str) -> str:
        names = names_in(text) or [text]
        own = [name for name in dict.fromkeys(names) if IN_FILE.fullmatch(name)]
        papers = {as_model(name).name for name in names if name not in own}
        return ",".join([*(name for name in MODELS if name in papers), *own])

    @field_validator("parts")
    @classmethod
    def _known_parts(cls, text: str) -> str:
        for name in text.split(","):
            if name not in PARTS:
                raise unknown("part", name, PARTS)
        return ",".join(name for name in PARTS if name in ("replication", *text.split(",")))

    @field_validator("accept")
    @classmethod
    def _known_doubts(cls, text: str) -> str:
        return ",".join(sorted(doubts_named(text)))

    @field_validator("priors")
    @classmethod
    def _readable_priors(cls, text: str) -> str:
        return "; ".join(f"{name}={prior}" for name, prior in parse_priors(text).items())

    @property
    def departures(self) -> list[str]:
        """The settings in which this run's analysis differs from the paper's."""
        return list(self.model_dump(exclude_defaults=True, exclude=_INCIDENTAL))

    @property
    def is_default(self) -> bool:
        """Whether the replication's chapters give exactly the results that their interpretation was written about."""
        return not (self.departures or self.seed or self.quick or self.chapter_parameters)

    def model(self, model: Model | str) -> Model:
        """A model under this run's priors."""
        return under_priors(as_model(model), self.priors)

    @property
    def is_public(self) -> bool:
        """Whether no file of the user's goes into the fits."""
        return self.data in BUILT_IN and not self.covariates and not IN_FILE.search(self.models)

    @property
    def hides_ids(self) -> bool:
        return self.data not in BUILT_IN and not self.show_ids

    def with_paths(self, change: Callable[[str, str], str]) -> "Settings":
        """With each of the user's files as `change` gives it, from the setting's name and the path."""
        paths = {role: change(role, path) for role in PATHS if (path := getattr(self, role)) not in ("", *BUILT_IN)}
        models = [
            f"{change('model', found['path'])}:{found['name']}" if (found := IN_FILE.fullmatch(name)) else name
            for name in names_in(self.models)
        ]
        return self.model_copy(update=paths | {"models": ",".join(models)})
