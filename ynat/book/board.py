"""A picture of the task's grid."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Circle

from ynat import task
from ynat.book import style
from ynat.choices import Schedule

SHADE = ScalarMappable(Normalize(-95, 95), "PuOr_r")


def draw_board(axis: Axes, schedule: Schedule, trial: int, moves: str = "") -> None:
    """The trial's circles, with the DAS in grey and an arrow for each move."""
    shape = task.SIDE, task.SIDE
    on_das = np.isin(range(task.SIDE**2), task.FIELDS[schedule.das_index[trial]]).reshape(shape)
    edges = np.arange(task.SIDE + 1) - 0.5
    axis.pcolormesh(edges, edges, on_das, cmap="Greys", vmin=0, vmax=3, ec="0.7", lw=0.5)
    for field, value in enumerate(schedule.grids[schedule.layout[trial]]):
        if field != task.START:
            axis.add_patch(Circle(_place(field), 0.31, color=SHADE.to_rgba(value)))
        axis.text(*_place(field), "start" if field == task.START else value, ha="center", va="center", fontsize=7)
    stops = [_place(field) for field in (task.START, *(task.walk(moves) or ()))]
    arrow = {"arrowstyle": "-|>,head_length=0.5,head_width=0.3", "color": style.INK, "lw": 1.6, "shrinkA": 6}
    for step in range(len(moves)):
        axis.annotate("", stops[step + 1], stops[step], arrowprops=arrow | {"shrinkB": 5})
    axis.set(ylim=(task.SIDE - 0.48, -0.52), aspect="equal")
    axis.axis("off")


def _place(field: int) -> tuple[int, int]:
    row, column = divmod(field, task.SIDE)
    return column, row
