"""The `ynat` command. Each command imports what it needs, so that `--help` is instant."""

import errno
import os
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ynat
from ynat.cli.console import progress, report, report_groups, tell, tell_of_kept
from ynat.cli.options import (
    FILE,
    FOLDER,
    Pairs,
    column_mapping,
    design_option,
    exclusion_options,
    extras_options,
    fitting_options,
    parameter_option,
    reading_options,
    restart_option,
    seed_option,
)
from ynat.errors import ConvergenceWarning, DataWarning, YnatError, unknown
from ynat.runtime.progress import announcer, tracker

if TYPE_CHECKING:
    import pandas as pd

    from ynat.data.read import Reading

# ynat spreads its own work over YNAT_WORKERS cores, so no library may start threads beside it.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@click.group(context_settings={"show_default": True})
@click.version_option(ynat.__version__, message="ynat %(version)s")
def app() -> None:
    """Replicate and rerun Legler et al.'s study of repetition bias."""


@app.command()
@click.option("--data", help="'paper', 'simulated', a file or a folder. Without it: the paper's, else simulated.")
@click.option("--out", type=FOLDER, default="_build", help="Gets html, notebooks and results.")
@click.option("--quick", is_flag=True, help="Use fewer agents, draws and, in the slowest analyses, participants.")
@click.option(
    "--part", "parts", multiple=True, help="Run only the replication, or with it: beyond, planning or course."
)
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
    options["columns"] = column_mapping(options["columns"])
    values = dict(parameters) | {name: value for name, value in options.items() if value}
    if models:
        values["models"] = ",".join([values.get("models", ",".join(ynat.MODELS)), *models])
    try:
        study = load_study(settings_from(values), out)
    except Unreachable as error:
        if "data" in values:
            raise
        tell(f"{error}\nGoing on with a SIMULATED cohort. This book will give no verdict on the paper.")
        study = load_study(settings_from(values | {"data": "simulated"}), out)
    ids = study.identities["participant"]
    report(study.everyone, study.excluded.replace({"participant": ids.to_dict()}), study.notes)
    tell_of_kept(build_book(study, out, Extras(draws, trialwise)))
    click.echo(f"The {'book of simulated data' if study.is_simulated else 'book'} is at {out / 'html' / 'index.html'}")
    if study.settings.hides_ids:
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
    from ynat.inference.fit import fit_as_read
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
        report_groups(read.trials, trials, formula)
        with warnings.catch_warnings():
            warnings.filterwarnings("default", "Left out", DataWarning)
            populations = [ynat.fit_population(trials, each, formula, by, restart, seed) for each in chosen.values()]
        tables = population_tables(populations)
    fits = [fit_as_read(trials, model, method, by=by, restart=restart, seed=seed) for model in chosen.values()]
    tables |= fit_tables(fits, trials, read.covariates)
    with tempfile.TemporaryDirectory() as scratch:
        for name, table in tables.items():
            write_table(table, Path(scratch) / f"{name}.csv")
        write_extras(fits, extras, Path(scratch))
        tell_of_kept(destination.publish({name: Path(scratch) / name for name in names}))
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
    tell_of_kept(save_table(agents, out, is_simulation, [Path(design)] if design else []))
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
    tell_of_kept(save_table(table, out, is_design))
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
    tell_of_kept(export(ynat.read_design(design) if design else ynat.generate_design(), out))
    which = "" if design else " It plays a generated design; --design paper gives the study's."
    click.echo(f"Open {out / 'index.html'} to try the experiment.{which}")
    click.echo(f"Before you recruit, word the consent, the debriefing and your contact address in {out / 'text.js'}")
    if jatos:
        tell_of_kept(write_archive(out, jatos))
        click.echo(f"Import {jatos} into JATOS. After an edit to the site, run this again.")


@app.command("clear-cache")
@click.option("--out", type=FOLDER, help="Also clear what was kept of the data of the book in this folder.")
def clear_cache(out: Path | None) -> None:
    """Delete cached fits and chapters. Downloads, and your books and results, stay."""
    from ynat.book.privacy import private_cache
    from ynat.runtime.cache import Cache, cache_dir

    for folder in [cache_dir(), private_cache(out)] if out else [cache_dir()]:
        click.echo(f"Cleared {folder}" if Cache(folder).clear() else f"Nothing is cached in {folder}")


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

    reading = read(data, design, column_mapping(columns), accept, covariates)
    trials, excluded = ynat.exclude(reading.trials, exclusion_threshold, min_trials)
    report(reading.trials, excluded, reading.notes)
    return reading, trials


def main() -> None:
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    # Exiting in the ordinary way stops the worker processes, which would otherwise be left behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    tracker.set(progress)
    announcer.set(tell)
    warnings.simplefilter("always", ConvergenceWarning)
    warnings.simplefilter("ignore", DataWarning)  # `report` gives them once, where each fit would repeat them
    warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
    try:
        app(prog_name="ynat")
    except YnatError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Make room on the disk, and run this again. No file was replaced." if is_full else "Check the path."
        sys.exit(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}. {remedy}")
