"""One look for every figure. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

from collections.abc import Iterable
from itertools import cycle
from string import ascii_uppercase
from typing import Any

import matplotlib as mpl
import numpy as np
from cycler import cycler
from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure
from matplotlib_inline.config import InlineBackend

BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY, INK = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7"),
    *("#56B4E9", "#D55E00", "#999999", "#222222"),
)
COLOURS = {"EVPRM": BLUE, "EVPBM": ORANGE, "EVPM": GREEN, "EVM": PINK}
MARKERS = {"EVPRM": "o", "EVPBM": "s", "EVPM": "^", "EVM": "D"}
WIDTH = 7.5


def add_models(names: Iterable[str]) -> None:
    """Give a user's models their colours and markers."""
    spare = zip(cycle([RED, SKY, INK, GREY]), cycle("vPX"))
    for name in names:
        if name not in COLOURS:
            COLOURS[name], MARKERS[name] = next(spare)


def apply(for_manuscripts: bool = False) -> None:
    """`for_manuscripts` draws each figure as SVG and PDF too."""
    if shell := get_ipython():
        inline: Any = InlineBackend.instance(parent=shell)
        inline.print_figure_kwargs = {"bbox_inches": None}
        inline.figure_formats = {"retina", "svg", "pdf"} if for_manuscripts else {"retina"}
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY]),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlelocation": "left",
            "axes.titlesize": 10,
            "axes.formatter.use_mathtext": False,
            "figure.constrained_layout.use": True,
            "figure.dpi": 100,
            "figure.figsize": (WIDTH, 3),
            "font.size": 9.5,
            "legend.fontsize": 8.5,
            "legend.frameon": False,
            "lines.markersize": 4,
            "pdf.fonttype": 42,  # journals refuse the default kind
            "savefig.facecolor": "white",  # legible on the dark theme too
            "text.parse_math": False,  # a $ in a user's label is not maths
            "xtick.labelsize": 8.5,
            "ytick.labelsize": 8.5,
        }
    )


def panels(rows: int = 1, columns: int = 1, width: float = WIDTH, **options: object) -> tuple[Figure, np.ndarray]:
    """A figure, by default as wide as the text, and a flat array of its axes, lettered if there are several."""
    figure = Figure(figsize=(width, 2.7))
    axes = np.ravel(figure.subplots(rows, columns, **options))  # type: ignore[call-overload]
    if len(axes) > 1:
        letter(axes)
    return figure, axes


def letter(axes: np.ndarray) -> None:
    """Mark the panels A, B, C and so on."""
    for mark, axis in zip(ascii_uppercase, np.ravel(axes), strict=False):
        axis.set_title(mark, fontweight="bold")


def show(figure: Figure, alt: str) -> None:
    """Display a figure with its alt text."""
    display(figure, metadata={"alt": alt})
