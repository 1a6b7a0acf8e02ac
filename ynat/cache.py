"""Results kept on disk under the content of everything that they were computed from."""

import dataclasses
import dis
import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, ParamSpec, TypeVar

import joblib
import pandas as pd
from filelock import FileLock
from platformdirs import user_cache_path

from ynat.files import replacing

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

LIBRARIES = (
    *("numpy", "scipy", "pandas", "numba", "emcee", "pymc", "pytensor", "nutpie", "arviz", "pingouin"),
    *("matplotlib", "seaborn", "papermill", "jupyter-book"),
)


def cache_dir() -> Path:
    return Path(os.environ.get("YNAT_CACHE_DIR") or user_cache_path("ynat"))


@functools.cache
def versions() -> dict[str, str]:
    return {"python": sys.version.split()[0]} | {name: version(name) for name in LIBRARIES}


@functools.cache
def code_hash(presentation: bool = False) -> str:
    """A hash of the package and its libraries. How results are shown doesn't change them."""
    root, digest = Path(__file__).parent, hashlib.sha256(repr(versions()).encode())
    for path in sorted(path for path in root.rglob("*") if path.suffix in (".py", ".js", ".css")):
        if presentation or path.relative_to(root).parts[0] not in ("book", "experiment", "cli.py", "sources"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def fingerprint(value: Any) -> str:
    return hashlib.sha256(repr(_content(value, ())).encode()).hexdigest()


def _content(value: Any, inside: tuple[Any, ...]) -> Any:
    """`value` as plain data. A function counts with its code and every value that it refers to."""
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if hasattr(type(value), "cache_key"):
        return value.cache_key
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, pd.DataFrame | pd.Series):
        labels = repr(pd.DataFrame(value).dtypes.astype(str).to_dict()), list(value.index.names)
        return labels, hashlib.sha256(pd.util.hash_pandas_object(value).to_numpy().tobytes()).hexdigest()
    if isinstance(value, Mapping):
        return [(_content(key, inside), _content(item, inside)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_content(item, inside) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(_content(item, inside)) for item in value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, _content(value.co_consts, inside)
    if isinstance(value, functools.partial):
        return _content((value.func, value.args, value.keywords), inside)
    if isinstance(value, FunctionType):
        if value in inside:
            return value.__qualname__
        parts: list[Any] = [value.__code__, value.__defaults__, value.__kwdefaults__]
        parts.append([cell.cell_contents for cell in value.__closure__ or ()])
        # What the package's and the libraries' functions refer to is covered by `code_hash`.
        if value.__globals__["__name__"].split(".")[0] not in ("ynat", *LIBRARIES):
            parts.append({name: value.__globals__.get(name) for name in _global_names(value.__code__)})
        return _content(parts, (*inside, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return type(value).__name__, _content(fields, inside)
    return joblib.hash(value)


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def remembered(key: Any, compute: Callable[[], Result]) -> Result:
    """What `compute` gave for this key before, or else its result now. Two processes share the work."""
    path = cache_dir() / "results" / f"{fingerprint((code_hash(), key))}.pickle"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return pd.read_pickle(path)
        result = compute()
        with replacing(path) as partial:
            pd.to_pickle(result, partial, compression=None)
        return result


def cached(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Keep a slow function's results between runs. Its code and its inputs are the key."""

    @functools.wraps(function)
    def look_up(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return remembered((function, args, kwargs), lambda: function(*args, **kwargs))

    return look_up
