"""The `ynat` command. Each command imports what it needs, so that `--help` is instant."""

import errno
import os
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ynat
from ynat.errors import ConvergenceWarning, DataWarning, YnatError, unknown
from ynat.runtime.progress import tracker

if TYPE_CHECKING:
    import pandas as pd

    from ynat.data.problems import Note
    from ynat.data.read import Reading

# ynat spreads its own work over YNAT_WORKERS cores, so no library may start threads beside it.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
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


@click.group(context_settings={"show_default": True})
@click.version_option(ynat.__version__, message="ynat %(version)s")
def app() -> None:
    """Replicate and rerun Legler et al.'s study of repetition bias."""


@app.command()
@click.option("--data", help="'paper', 'simulated', a file or a folder. Without it: the paper's, else simulated.")
@click.option("--out", type=FOLDER, default="_build", help="Gets html, notebooks and results.")
@click.option("--quick", is_flag=True, help="Use fewer agents in the simulations.")
@click.option("--part", "parts", multiple=True, help="Run only the replication and this: beyond, planning or course.")
@click.option("--show-ids", is_flag=True, help="Put your participants' IDs on the site, in place of codes.")
@click.option("--model", "models", multiple=True, metavar="FILE.py:NAME", help="Compare your model with the paper's.")
@reading_options
@fitting_options
@extras_options
@parameter_option
def build(out: Path, models: tuple[str, ...], draws: bool, trialwise: bool, parameters: Pairs, **options: Any) -> None:
    """Run every chapter and render the book.

    -p sets seed, priors, models, exclusion_threshold, min_trials, sampler, group, outcome or
    planned_design, or a parameter from the top of a chapter.
    """
    from ynat.book.build import build as build_book
    from ynat.book.build import load_study
    from ynat.book.parameters import settings_from
    from ynat.data.paper import Unreachable
    from ynat.inference.extras import Extras

    options |= {name: ",".join(options[name]) for name in ("parts", "accept")}
    options["columns"] = _mapping(options["columns"])
    values = dict(parameters) | {name: value for name, value in options.items() if value}
    if models:
        values["models"] = ",".join([values.get("models", ",".join(ynat.MODELS)), *models])
    try:
        study = load_study(settings_from(values), out)
    except Unreachable as error:
        if "data" in values:
            raise
        _tell(f"{error}\nGoing on with a SIMULATED cohort. This book will give no verdict on the paper.")
        study = load_study(settings_from(values | {"data": "simulated"}), out)
    ids = study.identities["participant"]
    _report(study.everyone, study.excluded.replace({"participant": ids.to_dict()}), study.notes)
    _tell_of_kept(build_book(study, out, Extras(draws, trialwise)))
    click.echo(f"The {'book of simulated data' if study.is_simulated else 'book'} is at {out / 'html' / 'index.html'}")
    if study.hides_ids:
        click.echo(f"It shows codes in place of IDs. The key is {out / 'results' / 'key.csv'}")


@app.command()
@click.argument("data")
@click.option("--out", type=FOLDER, required=True, help="Gets fits.csv and comparison.csv.")
@click.option("--model", "models", multiple=True, help="A name, or FILE.py:NAME. Default: the paper's four.")
@click.option("--method", default="auto", help="auto, lattice, ensemble or nuts.")
@reading_options
@fitting_options
@exclusion_options
@seed_option
@extras_options
@parameter_option
def fit(
    out: Path,
    models: tuple[str, ...],
    method: str,
    by: str | None,
    restart: str | None,
    formula: str | None,
    seed: int,
    draws: bool,
    trialwise: bool,
    parameters: Pairs,
    **reading: Any,
) -> None:
    """Fit the models to each participant of DATA, and compare them.

    DATA is 'paper', 'simulated', a file or a folder. -p sets priors or models, as in `ynat build`.
    """
    from ynat.analysis.tables import fit_tables, population_tables
    from ynat.data.outputs import fit_results
    from ynat.data.read import input_files
    from ynat.inference.extras import Extras, write_extras
    from ynat.models import models_named
    from ynat.runtime.files import write_table

    given = {"priors": "", "models": "" if models else ",".join(ynat.MODELS)}
    for name in dict(parameters).keys() - given.keys():
        raise unknown("parameter of fit (the others are options):", name, given)
    given |= dict(parameters)
    chosen = models_named(",".join([given["models"], *models]), given["priors"])
    destination = fit_results(out, input_files(reading["data"], reading["design"], reading["covariates"]).values())
    extras = Extras(draws, trialwise)
    names = [
        "fits.csv",
        "comparison.csv",
        *(["population.csv", "shrunken.csv"] if formula else []),
        *extras.names(chosen),
    ]
    read, trials = _read(**reading)
    destination.check(names)
    if trials.empty:
        raise YnatError("Every participant is excluded. Adjust --exclusion-threshold or --min-trials.")
    tables = {}
    if formula:
        _report_groups(read.trials, trials, formula)
        with warnings.catch_warnings():
            warnings.filterwarnings("default", "Left out", DataWarning)
            populations = [ynat.fit_population(trials, each, formula, by, restart, seed) for each in chosen.values()]
        tables = population_tables(populations)
    fits = [ynat.fit(trials, model, method, by=by, restart=restart, seed=seed) for model in chosen.values()]
    tables |= fit_tables(fits, trials, read.covariates)
    with tempfile.TemporaryDirectory() as scratch:
        for name, table in tables.items():
            write_table(table, Path(scratch) / f"{name}.csv")
        write_extras(fits, extras, Path(scratch))
        _tell_of_kept(destination.publish({name: Path(scratch) / name for name in names}))
    comparison = tables["comparison"].set_index("model").rename_axis(None)
    shown = comparison.drop(columns=["converged", "unconverged"] if comparison["converged"].all() else "converged")
    click.echo(shown.to_string(float_format="{:,.1f}".format, na_rep="-"))
    if formula:
        click.echo(f"\n{tables['population'].to_string(index=False, float_format='{:.3f}'.format)}")


@app.command()
@click.argument("data")
@reading_options
@exclusion_options
def check(**reading: Any) -> None:
    """Say what DATA holds and who is excluded, or list every problem.

    DATA is 'paper', 'simulated', a file or a folder.
    """
    _, trials = _read(**reading)
    click.echo(f"Columns: {', '.join(map(repr, trials))}")
    for name in ("reward", "rt_ms"):
        if name not in trials:
            click.echo(
                f"There is no {name} column, so the analyses that need it will be left out. "
                f"If it has another name, add --column {name}=YOURS."
            )


@app.command()
@click.option("--out", type=FILE, required=True, help="The trial table to write, as CSV.")
@click.option("--model", default="EVPRM", help="EVPRM, EVPBM, EVPM, EVM, or your own as FILE.py:NAME.")
@click.option("--participants", type=click.IntRange(1), default=70)
@seed_option
@design_option
@restart_option
@parameter_option
def simulate(
    out: Path, model: str, participants: int, seed: int, design: str | None, restart: str | None, parameters: Pairs
) -> None:
    """Write the trials of simulated agents.

    -p fixes a parameter, such as -p h 0.5. The others are drawn from their priors.
    """
    from ynat.data.outputs import is_simulation, save_table
    from ynat.models import as_model

    rule, fixed = as_model(model), {}
    spelling = {name.casefold(): name for name in rule.priors}
    for name, text in parameters:
        try:
            fixed[spelling.get(name.casefold(), name)] = float(text)
        except ValueError:
            raise YnatError(f"Parameter {name} must be a number such as 0.5, not {text!r}.") from None
    plan = ynat.read_design(design) if design else None
    agents = ynat.simulate(rule, participants, parameters=fixed, design=plan, restart=restart, seed=seed)
    _tell_of_kept(save_table(agents, out, is_simulation, [Path(design)] if design else []))
    click.echo(f"Wrote {participants:,} simulated participants to {out}")


@app.command()
@click.option("--out", type=FILE, required=True, help="The design to write, as CSV.")
@seed_option
@click.option("--blocks", default=16)
@click.option("--trials", default=20, help="Trials in each block.")
@click.option("--das", default="LDDL", help="The default action sequence.")
@click.option("--das-sum", default=0, help="Its points, the same in every block.")
@click.option("--bonus", default=5.0, help="The bonus's expected size. 0 for no bonus blocks.")
@click.option("--forced", default=0, help="Begin with this many forced trials, of a path that is dealt at random.")
@click.option("--own-order", is_flag=True, help="Give each version its own order of the blocks.")
@click.option("--versions", default=35, help="With --forced or --own-order: how many to deal out.")
def design(out: Path, seed: int, bonus: float, forced: int, own_order: bool, versions: int, **rules: Any) -> None:
    """Write a new design that obeys the paper's rules."""
    from ynat.data.outputs import is_design, save_table

    table = ynat.generate_design(seed, bonus_value=bonus, **rules)
    what = f"{rules['blocks']} blocks of {rules['trials']} trials"
    if forced or own_order:
        table = ynat.assign(table, forced, own_order, versions, seed)
        what = f"{versions} versions of {f'{forced} forced trials and ' if forced else ''}{what}"
    _tell_of_kept(save_table(table, out, is_design))
    click.echo(f"Wrote {what} to {out}")


@app.command()
@click.option("--out", type=FOLDER, required=True, help="Gets the site.")
@click.option("--design", help="'paper' or a design file. Default: a generated one.")
@click.option("--jatos", type=FILE, metavar="FILE.jzip", help="Also pack the site as a study for JATOS to import.")
def task(out: Path, design: str | None, jatos: Path | None) -> None:
    """Write the experiment as a static site. It needs npm once, to fetch jsPsych."""
    from ynat.experiment.export import export
    from ynat.experiment.jatos import destination_of, write_archive

    if jatos:
        destination_of(jatos).check([jatos.name])
    _tell_of_kept(export(ynat.read_design(design) if design else ynat.generate_design(), out))
    which = "" if design else " It plays a generated design; --design paper gives the study's."
    click.echo(f"Open {out / 'index.html'} to try the experiment.{which}")
    click.echo(f"Before you recruit, word the consent, the debriefing and your contact address in {out / 'text.js'}")
    if jatos:
        _tell_of_kept(write_archive(out, jatos))
        click.echo(f"Import {jatos} into JATOS. After an edit to the site, run this again.")


@app.command("clear-cache")
@click.option("--out", type=FOLDER, help="Also clear what was kept of the data of the book in this folder.")
def clear_cache(out: Path | None) -> None:
    """Delete cached fits and chapters. Downloads, and your books and results, stay."""
    from ynat.book.privacy import private_cache
    from ynat.runtime.cache import Cache, cache_dir

    for folder in [cache_dir(), private_cache(out)] if out else [cache_dir()]:
        click.echo(f"Cleared {folder}" if Cache(folder).clear() else f"Nothing is cached in {folder}")


def _mapping(columns: Iterable[str]) -> dict[str, str]:
    for pair in columns:
        if not all(pair.partition("=")):
            raise YnatError(f"Write --column as OURS=YOURS, such as participant=Subject, not {pair!r}.")
    return dict(pair.split("=", 1) for pair in columns)


def _read(
    data: str,
    design: str | None,
    columns: Iterable[str],
    covariates: str | None,
    accept: Iterable[str],
    exclusion_threshold: float,
    min_trials: int,
) -> tuple["Reading", "pd.DataFrame"]:
    """What was read, and the trials of those who are not excluded."""
    from ynat.data.read import read

    reading = read(data, design, _mapping(columns), accept, covariates)
    trials, excluded = ynat.exclude(reading.trials, exclusion_threshold, min_trials)
    _report(reading.trials, excluded, reading.notes)
    return reading, trials


def _report_groups(everyone: "pd.DataFrame", kept: "pd.DataFrame", formula: str) -> None:
    from ynat.analysis.people import exclusions_by
    from ynat.inference.population.predictors import names_of

    for name in names_of(formula):
        counts = exclusions_by(everyone, kept["participant"], name)
        shares = [f"{level!r} {row.excluded} of {row.read}" for level, row in counts.iterrows()]
        click.echo(f"Excluded by {name}: {', '.join(shares)}.")


def _report(trials: "pd.DataFrame", excluded: "pd.DataFrame", notes: Iterable["Note"]) -> None:
    for note in notes:
        _tell(f"Note: {note.text}")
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


def _tell(message: str) -> None:
    click.echo(message, err=True)


def _tell_of_kept(paths: Iterable[Path]) -> None:
    for path in paths:
        _tell(f"A file that may hold changes of yours was replaced. That version is now {path}")


def _progress(results: Iterable[Any], total: int, label: str) -> Iterator[Any]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True)) as bar:
        yield from bar.track(results, total, description=f"{label:<21}")


def main() -> None:
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    # Exiting in the ordinary way stops the worker processes, which would otherwise be left behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    tracker.set(_progress)
    warnings.simplefilter("always", ConvergenceWarning)
    warnings.simplefilter("ignore", DataWarning)  # `_report` gives them once, where each fit would repeat them
    warnings.showwarning = lambda message, *_, **__: _tell(f"Warning: {message}")
    try:
        app(prog_name="ynat")
    except YnatError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Make room on the disk, and run this again. No file was replaced." if is_full else "Check the path."
        sys.exit(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}. {remedy}")
