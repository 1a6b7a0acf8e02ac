"""What users are told when their input can't be used."""

from collections.abc import Iterable


class YnatError(ValueError):
    """A fault in the input. The message names the cause and the remedy."""


class ConvergenceWarning(UserWarning):
    """A fit that did not pass its own checks."""


class DataWarning(UserWarning):
    """What the reader left out, changed or was told to accept."""


class SlowModelWarning(UserWarning):
    """The fit is right, but a small change to the model could make it much faster."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> YnatError:
    return YnatError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices)}.")
