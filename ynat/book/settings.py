"""The settings of a run, which all of its chapters share."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ynat.data.exclusion import MAX_SHARE, MIN_TRIALS
from ynat.data.read import doubts_named
from ynat.errors import YnatError, unknown
from ynat.model import Model
from ynat.models import MODELS, as_model
from ynat.priors import Prior, parse_prior

# The parts of the book, by their captions in the table of contents.
PARTS = {
    "replication": "The replication",
    "beyond": "Beyond the paper",
    "planning": "Run a study",
    "course": "The course",
}
PATHS = ("data", "design", "planned_design")
# These leave the participants' own results as the paper's settings give them.
_INCIDENTAL = {"seed", "quick", "parts", "group", "planned_design", "show_ids", "accept", "chapter_parameters"}


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    data: str = "paper"
    design: str = ""
    columns: dict[str, str] = {}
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
    group: str = ""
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
        names = {as_model(name).name for name in re.findall(r"[^\s,;\[\]'\"]+", text) or [text]}
        return ",".join(name for name in MODELS if name in names)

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
        return "; ".join(f"{name}={prior}" for name, prior in _priors(text).items())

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
        return as_model(model).with_priors(**_priors(self.priors))


def _priors(text: str) -> dict[str, Prior]:
    papers = {name: prior for model in MODELS.values() for name, prior in model.priors.items()}
    priors = {}
    for part in filter(str.strip, re.split(r"(?<=\))\s*[;,]?", text)):
        name, _, prior = part.partition("=")
        if (name := name.strip().lower()) not in papers:
            raise YnatError(f"Write priors like 'h=Beta(1, 3); beta=Gamma(2, 0.5)', for any of {', '.join(papers)}.")
        priors[name] = parse_prior(prior)
        if priors[name].bounds[0] < 0:
            raise YnatError(f"{name} can't be negative, so its prior can't be {priors[name]}.")
    return priors
