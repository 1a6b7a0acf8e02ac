"""The `ynat` command. Each command imports what it needs, so that `--help` is instant."""

import re
import signal
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ynat.errors import ConvergenceWarning, YnatError
from ynat.progress import tracker

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    help="Replicate and rerun Legler et al.'s study of repetition bias.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

DATA_HELP = "'paper', 'simulated', a file or a folder."
Data = Annotated[str, typer.Argument(help=DATA_HELP, metavar="DATA")]
Design = Annotated[str | None, typer.Option(help="'paper' or a design file.")]
Columns = Annotated[list[str] | None, typer.Option("--column", metavar="OURS=YOURS", help="Name one of your columns.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same numbers.")]
Threshold = Annotated[float, typer.Option(help="Exclude those who use one sequence more often than this share.")]
MinTrials = Annotated[int, typer.Option(min=1, help="Exclude those who completed fewer trials.")]
Draws = Annotated[bool, typer.Option("--draws", help="Also save the posterior draws, as netCDF.")]
# typer has no repeatable option of two values, so `-p NAME VALUE` is read from what it leaves over.
WITH_PARAMETERS = {"allow_extra_args": True, "ignore_unknown_options": True}


@app.command(context_settings=WITH_PARAMETERS, options_metavar="[OPTIONS] [-p NAME VALUE]...")
def build(
    context: typer.Context,
    data: Annotated[str | None, typer.Option(help=f"{DATA_HELP} Without it: the paper's, else simulated.")] = None,
    out: Annotated[Path, typer.Option(file_okay=False, help="Gets html, notebooks and results.")] = Path("_build"),
    quick: Annotated[bool, typer.Option("--quick", help="Use fewer agents in the simulations.")] = False,
    part: Annotated[
        list[str] | None,
        typer.Option(help="Run only the replication and this part: beyond, planning or course."),
    ] = None,
    design: Design = None,
    columns: Columns = None,
    draws: Draws = False,
) -> None:
    """Run every chapter and render the book.

    -p sets seed, priors, models, exclusion_threshold, min_trials, sampler, group or planned_design.
    """
    from ynat.book.build import build as build_book
    from ynat.data.paper import Unreachable
    from ynat.settings import PATHS, Settings
    from ynat.study import Study

    options = {"data": data, "design": design, "quick": quick or None, "columns": _mapping(columns) or None}
    options["parts"] = ",".join(part) if part else None
    values: dict[str, Any] = _parameters(context) | {name: v for name, v in options.items() if v is not None}
    for name in PATHS:  # the notebooks are to run from any folder
        if values.get(name) not in (None, "", "paper", "simulated"):
            values[name] = str(Path(values[name]).expanduser().resolve())
    settings = Settings.checked(values)
    try:
        study = Study.load(settings)
    except Unreachable as error:
        if "data" in values:
            raise
        _tell(f"{error}\nGoing on with a SIMULATED cohort. This book will give no verdict on the paper.")
        study = Study.load(settings.model_copy(update={"data": "simulated"}))
    _report(study.everyone, study.excluded)
    for path in build_book(study, out, draws):
        _tell(f"A file that you had changed was replaced. Your version is {path}")
    typer.echo(f"The book{' of simulated data' * study.is_simulated} is at {out / 'html' / 'index.html'}")


@app.command()
def fit(
    data: Data,
    out: Annotated[Path, typer.Option(file_okay=False, help="Gets fits.csv and comparison.csv.")],
    models: Annotated[list[str] | None, typer.Option("--model", help="Default: the paper's four.")] = None,
    method: Annotated[str, typer.Option(help="auto, lattice, ensemble or nuts.")] = "auto",
    design: Design = None,
    columns: Columns = None,
    exclusion_threshold: Threshold = 0.9,
    min_trials: MinTrials = 10,
    seed: Seed = 0,
    draws: Draws = False,
) -> None:
    """Fit the models to each participant and compare them."""
    import pandas as pd

    import ynat
    from ynat.files import write_table
    from ynat.inference.fit import save_draws
    from ynat.models import as_model

    chosen = {model.name: model for model in map(as_model, ",".join(models or ynat.MODELS).split(","))}
    trials = _read(data, design, columns, exclusion_threshold, min_trials)
    if trials.empty:
        raise YnatError("Every participant is excluded. Adjust --exclusion-threshold or --min-trials.")
    out.mkdir(parents=True, exist_ok=True)
    fits = [ynat.fit(trials, model, method, seed=seed) for model in chosen.values()]
    comparison = ynat.compare(fits)
    write_table(pd.concat([result.summary for result in fits]), out / "fits.csv")
    write_table(comparison.reset_index(), out / "comparison.csv")
    for result in fits if draws else ():
        save_draws(result, out)
    typer.echo(comparison.rename_axis(None).to_string(float_format="{:,.1f}".format, na_rep="-"))


@app.command()
def check(
    data: Data,
    design: Design = None,
    columns: Columns = None,
    exclusion_threshold: Threshold = 0.9,
    min_trials: MinTrials = 10,
) -> None:
    """Say what was read and who is excluded, or list every problem."""
    trials = _read(data, design, columns, exclusion_threshold, min_trials)
    typer.echo(f"Columns: {', '.join(map(repr, trials))}")
    for name in ("reward", "rt_ms"):
        if name not in trials:
            typer.echo(
                f"There is no {name} column, so the analyses that need it will be left out. "
                f"If it has another name, add --column {name}=YOURS."
            )


@app.command(context_settings=WITH_PARAMETERS, options_metavar="[OPTIONS] [-p NAME VALUE]...")
def simulate(
    context: typer.Context,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The trial table to write, as CSV.")],
    model: Annotated[str, typer.Option(help="EVPRM, EVPBM, EVPM or EVM.")] = "EVPRM",
    participants: Annotated[int, typer.Option(min=1)] = 70,
    seed: Seed = 0,
    design: Design = None,
) -> None:
    """Write the trials of simulated agents.

    -p fixes a parameter, such as -p h 0.5. The others are drawn from their priors.
    """
    import ynat
    from ynat.files import write_table

    parameters = {}
    for name, text in _parameters(context).items():
        try:
            parameters[name.lower()] = float(text)
        except ValueError:
            raise YnatError(f"Parameter {name} must be a number such as 0.5, not {text!r}.") from None
    _protect(out, unless="true_")
    plan = ynat.read_design(design) if design else None
    write_table(ynat.simulate(model, participants, parameters=parameters, design=plan, seed=seed), out)
    typer.echo(f"Wrote {participants:,} simulated participants to {out}")


@app.command()
def design(
    out: Annotated[Path, typer.Option(dir_okay=False, help="The design to write, as CSV.")],
    seed: Seed = 0,
    blocks: int = 16,
    trials: Annotated[int, typer.Option(help="Trials in each block.")] = 20,
    das: Annotated[str, typer.Option(help="The default action sequence.")] = "LDDL",
    das_sum: Annotated[int, typer.Option(help="Its points, the same in every block.")] = 0,
    bonus: Annotated[float, typer.Option(help="The bonus's expected size. 0 for no bonus blocks.")] = 5,
) -> None:
    """Write a new design that obeys the paper's rules."""
    import ynat
    from ynat.files import write_table

    _protect(out, unless="^block.trial.goal.bonus.grid.default(.bonus_value)?$")
    write_table(ynat.generate_design(seed, blocks, trials, das, das_sum, bonus), out)
    typer.echo(f"Wrote {blocks} blocks of {trials} trials to {out}")


@app.command()
def task(
    out: Annotated[Path, typer.Option(file_okay=False, help="Gets the site.")],
    design: Annotated[str | None, typer.Option(help="'paper' or a design file. Default: a generated one.")] = None,
) -> None:
    """Write the experiment as a static site. It needs npm once, to fetch jsPsych."""
    import ynat
    from ynat.experiment.export import export

    for path in export(ynat.read_design(design) if design else ynat.generate_design(), out):
        _tell(f"A file that you had changed was replaced. Your version is {path}")
    which = "" if design else " It plays a generated design; --design paper gives the study's."
    typer.echo(f"Open {out / 'index.html'} to try the experiment.{which}")


def _protect(out: Path, unless: str) -> None:
    """Replace only a file whose header shows that this command could write it again."""
    if out.is_file() and out.stat().st_size:
        with out.open(errors="replace") as file:
            if not re.search(unless, file.readline(10_000)):
                raise YnatError(f"{out} exists and holds something else. Choose another --out, or delete it first.")


def _parameters(context: typer.Context) -> dict[str, str]:
    words = context.args
    for place in range(0, len(words), 3):
        if words[place] not in ("-p", "--parameter"):
            context.fail(f"No such option or argument: {words[place]}")
        if len(words) < place + 3:
            context.fail("-p takes a name and a value, such as: -p seed 1")
    return dict(zip(words[1::3], words[2::3], strict=True))


def _mapping(columns: list[str] | None) -> dict[str, str]:
    for pair in columns or ():
        if not all(pair.partition("=")):
            raise YnatError(f"Write --column as OURS=YOURS, such as participant=Subject, not {pair!r}.")
    return dict(pair.split("=", 1) for pair in columns or ())


def _read(data: str, design: str | None, columns: list[str] | None, threshold: float, least: int) -> "pd.DataFrame":
    import ynat

    everyone = ynat.read_trials(data, design, _mapping(columns))
    trials, excluded = ynat.exclude(everyone, threshold, least)
    _report(everyone, excluded)
    return trials


def _report(trials: "pd.DataFrame", excluded: "pd.DataFrame") -> None:
    from ynat.simulation import is_simulated

    kind = "Simulated participants" if is_simulated(trials) else "Participants"
    typer.echo(
        f"{kind} read: {trials['participant'].nunique():,}. Blocks: {trials['block'].nunique()}. "
        f"Trials: {len(trials):,}. Time-outs: {(trials['sequence'].str.len() < 4).sum():,}. Excluded: {len(excluded)}."
    )
    for row in excluded.itertuples():
        typer.echo(f"  excluded {row.participant!r}: {row.reason}")


def _tell(message: object, *_: object, **__: object) -> None:
    typer.echo(str(message), err=True)


def _progress(results: Iterable[Any], total: int, label: str) -> Iterator[Any]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True)) as bar:
        yield from bar.track(results, total, description=f"{label:<21}")


def main() -> None:
    # Exiting in the ordinary way stops the worker processes, which would otherwise be left behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    tracker.set(_progress)
    warnings.simplefilter("always", ConvergenceWarning)
    warnings.showwarning = lambda message, *_, **__: _tell(f"Warning: {message}")
    try:
        app()
    except YnatError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}. Check the path.")
