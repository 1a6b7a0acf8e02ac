"""The parameters of a run of the book. Every notebook's `parameters` cell has these names."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ynat.data.exclusion import MAX_SHARE, MIN_TRIALS
from ynat.errors import YnatError, unknown
from ynat.model import Model
from ynat.models import MODELS, as_model
from ynat.priors import Prior, parse_prior

# The parts of the book, by the start of their captions in the table of contents.
PARTS = {
    "replication": "The replication",
    "beyond": "Beyond the paper",
    "planning": "Run a study",
    "course": "The course",
}
PATHS = ("data", "design", "planned_design")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    data: str = "paper"
    design: str = ""
    columns: dict[str, str] = {}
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

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> "Settings":
        for name in (name for name in values if name not in cls.model_fields):
            raise unknown("parameter", name, cls.model_fields)
        try:
            return cls(**values)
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
        for name in (name for name in text.split(",") if name not in PARTS):
            raise unknown("part", name, PARTS)
        return ",".join(name for name in PARTS if name in ("replication", *text.split(",")))

    @field_validator("priors")
    @classmethod
    def _readable_priors(cls, text: str) -> str:
        return "; ".join(f"{name}={prior}" for name, prior in _priors(text).items())

    def model(self, model: Model | str) -> Model:
        """A model under this run's priors."""
        return as_model(model).with_priors(**_priors(self.priors))

    def without_paths(self) -> "Settings":
        """For showing: a file's name, but not where it is kept."""
        return self.model_copy(update={name: Path(getattr(self, name)).name for name in PATHS})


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
