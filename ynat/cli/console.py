"""What the commands print while they work."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ynat

if TYPE_CHECKING:
    import pandas as pd

    from ynat.data.problems import Note


def report_groups(everyone: "pd.DataFrame", kept: "pd.DataFrame", formula: str) -> None:
    from ynat.analysis.people import exclusions_by
    from ynat.inference.population.predictors import names_of

    for name in names_of(formula):
        counts = exclusions_by(everyone, kept["participant"], name)
        shares = [f"{level!r} {row.excluded} of {row.read}" for level, row in counts.iterrows()]
        click.echo(f"Excluded by {name}: {', '.join(shares)}.")


def report(trials: "pd.DataFrame", excluded: "pd.DataFrame", notes: Iterable["Note"]) -> None:
    for note in notes:
        tell(f"Note: {note.text}")
    kind = "Simulated participants" if ynat.is_simulated(trials) else "Participants"
    sessions = f"Sessions: {trials['session'].nunique()}. " if "session" in trials else ""
    forced = f"Forced: {trials['forced'].count():,}. " if "forced" in trials else ""
    click.echo(
        f"{kind} read: {trials['participant'].nunique():,}. {sessions}Blocks: {trials['block'].nunique()}. "
        f"Trials: {len(trials):,}. {forced}"
        f"Time-outs: {(trials['sequence'].str.len() < 4).sum():,}. Excluded: {len(excluded)}."
    )
    for row in excluded.itertuples():
        click.echo(f"  excluded {row.participant!r}: {row.reason}")


def tell(message: str) -> None:
    click.echo(message, sys.stderr)  # as it is now: a progress bar replaces it, to keep lines above itself


def tell_of_kept(paths: Iterable[Path]) -> None:
    for path in paths:
        tell(f"A file that may hold changes of yours was replaced. That version is now {path}")


def progress(results: Iterable[Any], total: int, label: str) -> Iterator[Any]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True)) as bar:
        yield from bar.track(results, total, description=f"{label:<21}")
