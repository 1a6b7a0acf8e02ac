"""The options that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from ynat.errors import YnatError

FOLDER, FILE = click.Path(file_okay=False, path_type=Path), click.Path(dir_okay=False, path_type=Path)
Pairs = tuple[tuple[str, str], ...]

seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The same seed gives the same numbers."
)
design_option = click.option("--design", help="'paper' or a design file.")
restart_option = click.option("--restart", metavar="COLUMN", help="Start the memories afresh when this column changes.")
parameter_option = click.option(
    "-p", "--parameter", "parameters", nargs=2, multiple=True, metavar="NAME VALUE", help="Set a parameter."
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    columns = click.option("--column", "columns", multiple=True, metavar="OURS=YOURS", help="Name one of your columns.")
    accept = click.option("--accept", multiple=True, metavar="DOUBT", help="Read the data despite this doubt.")
    covariates = click.option("--covariates", metavar="FILE", help="A table of participants, joined by their IDs.")
    return design_option(columns(covariates(accept(command))))


def fitting_options(command: Callable[..., None]) -> Callable[..., None]:
    by = click.option("--by", metavar="COLUMN", help="Fit each level, such as session or half, within one history.")
    formula = click.option("--formula", help="Also fit a hierarchical regression, such as 'group * session + age'.")
    return by(restart_option(formula(command)))


def extras_options(command: Callable[..., None]) -> Callable[..., None]:
    draws = click.option("--draws", is_flag=True, help="Also save the posterior draws, as netCDF.")
    trialwise = click.option("--trialwise", is_flag=True, help="Also save each model's predictions for each trial.")
    return draws(trialwise(command))


def exclusion_options(command: Callable[..., None]) -> Callable[..., None]:
    share = click.option(
        "--exclusion-threshold", default=0.9, help="Exclude those who use one sequence more than this."
    )
    least = click.option("--min-trials", type=click.IntRange(1), default=10, help="Exclude those who completed fewer.")
    return share(least(command))


def column_mapping(columns: Iterable[str]) -> dict[str, str]:
    for pair in columns:
        if not all(pair.partition("=")):
            raise YnatError(f"Write --column as OURS=YOURS, such as participant=Subject, not {pair!r}.")
    return dict(pair.split("=", 1) for pair in columns)
