"""The Y-navigation task, its choice models, and the means to fit and compare them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from ynat.comparison import compare as compare
    from ynat.data.exclusion import exclude as exclude
    from ynat.data.read import read_design as read_design
    from ynat.data.read import read_trials as read_trials
    from ynat.design import generate_design as generate_design
    from ynat.errors import YnatError as YnatError
    from ynat.inference.fit import Fit as Fit
    from ynat.inference.fit import fit as fit
    from ynat.model import Memory as Memory
    from ynat.model import Model as Model
    from ynat.models import MODELS as MODELS
    from ynat.priors import Beta as Beta
    from ynat.priors import Gamma as Gamma
    from ynat.priors import LogitNormal as LogitNormal
    from ynat.priors import LogNormal as LogNormal
    from ynat.priors import Normal as Normal
    from ynat.recovery import recover as recover
    from ynat.simulation import simulate as simulate

# Names load on first use, so that `import ynat` and `ynat --help` don't wait for NumPy and pandas.
_HOMES = {
    "compare": "comparison",
    "exclude": "data.exclusion",
    "read_design": "data.read",
    "read_trials": "data.read",
    "generate_design": "design",
    "YnatError": "errors",
    "Fit": "inference.fit",
    "fit": "inference.fit",
    "Memory": "model",
    "Model": "model",
    "MODELS": "models",
    "Beta": "priors",
    "Gamma": "priors",
    "LogitNormal": "priors",
    "LogNormal": "priors",
    "Normal": "priors",
    "recover": "recovery",
    "simulate": "simulation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ynat' has no attribute {name!r}")
    return getattr(import_module(f"ynat.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
