"""What a chapter calls first, inside its own kernel."""

import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import Markdown, display

from ynat.book import sections, style, words
from ynat.book.privacy import cache_of_this_build
from ynat.book.records import as_record, packed
from ynat.book.settings import Settings
from ynat.book.study import Study
from ynat.errors import DataWarning
from ynat.runtime.files import stamp


def open_study(variables: Mapping[str, Any]) -> Study:
    """The study that a notebook's parameters describe. A setting that it doesn't name has its default."""
    study = Study.load(Settings.of(variables), cache_of_this_build())
    use_the_books_look()
    style.add_models(study.models)
    warnings.simplefilter("ignore", DataWarning)  # the notices below give them once
    for notice in words.notices(study):
        display(Markdown(f"> **{notice}**"), metadata={"in_banner": True})
    return study


def use_the_books_look() -> None:
    """For tables and figures. It also lets sections say what they need."""
    style.apply(for_manuscripts=cache_of_this_build() is not None)
    if shell := get_ipython():
        for kind in (pd.DataFrame, pd.Series):
            shell.display_formatter.mimebundle_formatter.for_type(kind, _as_shown)
        if _skip_if_unmet not in shell.input_transformers_post:
            shell.input_transformers_post.append(_skip_if_unmet)


def _as_shown(table: pd.DataFrame | pd.Series) -> dict[str, Any]:
    frame = table.to_frame("" if table.name is None else table.name) if isinstance(table, pd.Series) else table
    return {"text/html": words.html_table(frame)} | as_record(shown={"table": packed(frame)})


def _skip_if_unmet(lines: list[str]) -> list[str]:
    if found := sections.unmet(lines, get_ipython().user_ns):
        return [f"from {__name__} import skipped; skipped{found!r}\n"]
    return lines


def skipped(condition: str, needs: str) -> None:
    display(
        {"text/markdown": sections.left_out(needs) if needs else ""} | as_record(failed={condition: needs}), raw=True
    )


def fill_in(values: dict[str, object]) -> None:
    """Report the values of a paragraph's `{eval}` roles."""
    display(as_record(inline={role: str(value).replace("-", "−") for role, value in values.items()}), raw=True)


def report_modules() -> None:
    """Report the state of every module that the chapter imported, so that an edit to one reruns it."""
    files = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
    package = Path(__file__).parents[1]  # which counts by its content
    display(
        as_record(modules={file: stamp(file) for file in files if file and not Path(file).is_relative_to(package)}),
        raw=True,
    )
