"""A user's model, loaded from their own Python file."""

import re
import runpy
import sys
import traceback
from contextlib import ExitStack
from pathlib import Path

from ynat.errors import YnatError
from ynat.model import Model

IN_FILE = re.compile(r"(?P<path>.+?\.py):(?P<name>\w+)")
_FIT_FOR_A_FILE_NAME = re.compile(r"[^\W_][\w .+-]{0,59}")


def model_in(path: Path, name: str) -> Model:
    """Run the file, and return the `Model` that it calls `name`."""
    if not (path := path.expanduser()).is_file():
        raise YnatError(f"The model file {path} does not exist.")
    models = {variable: value for variable, value in _run(path.resolve()).items() if isinstance(value, Model)}
    found = models.get(name) or next((model for model in models.values() if model.name == name), None)
    if found is None:
        raise YnatError(f"{path.name} has no ynat.Model called {name}. It has: {', '.join(models) or 'none'}.")
    if not _FIT_FOR_A_FILE_NAME.fullmatch(found.name):
        raise YnatError(f"Files are named after a model, so name {found.name!r} with letters, digits and spaces.")
    return found


def _run(path: Path) -> dict[str, object]:
    """The file may import the user's other modules. Those are forgotten again, so that an edit to one is seen, and
    so that a pickled model carries their code with it.
    """
    with ExitStack() as undo:
        undo.callback(_forget_own_modules, set(sys.modules))
        sys.path.insert(0, str(path.parent))
        undo.callback(sys.path.remove, str(path.parent))
        try:
            return runpy.run_path(str(path))
        except Exception as error:  # whatever a user's code raises
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
            place = f"{path.name}, line {lines[-1]}" if lines else path.name
            raise YnatError(f"{place}: {type(error).__name__}: {error}") from error


def _forget_own_modules(known: set[str]) -> None:
    for name in sys.modules.keys() - known:
        file = str(vars(sys.modules[name]).get("__file__"))
        is_installed = file.startswith((sys.prefix, sys.base_prefix)) or "-packages" in file
        if file.endswith(".py") and not is_installed and name.partition(".")[0] != "ynat":
            del sys.modules[name]
