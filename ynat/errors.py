"""What users are told when their input can't be used."""

from collections.abc import Iterable


class YnatError(ValueError):
    """A fault in the input. The message names the cause and the remedy."""


class ConvergenceWarning(UserWarning):
    """A fit that did not pass its own checks."""


class DataWarning(UserWarning):
    """Data that could be read, but may not be what the user meant."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> YnatError:
    return YnatError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices)}.")
