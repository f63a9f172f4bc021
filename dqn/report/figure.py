"""What every figure of a report consists of, and the look that they share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib.figure
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "image.interpolation": "nearest",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "savefig.dpi": 150,
    "text.parse_math": False,  # a run's name may hold dollar signs
}
WIDTH_INCHES = 8.0


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


class Figure(NamedTuple):
    name: str  # of its files
    title: str
    caption: str
    drawing: matplotlib.figure.Figure
    table: Table | None = None  # the numbers in it, unless it is only pictures


def panels(
    columns: int = 1, height_inches: float = 3, **options: Any
) -> tuple[matplotlib.figure.Figure, list[Axes]]:
    drawing = matplotlib.figure.Figure((WIDTH_INCHES, height_inches))
    return drawing, list(drawing.subplots(1, columns, squeeze=False, **options)[0])


def label(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.25)
    if x == "frames":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def scale_for_skill(axes: Axes, kind: str, axis: str = "y") -> None:
    """Pipes per crash run from 0 to many thousands. Call this after drawing."""
    if kind == "flappy":
        axes.set(**{f"{axis}scale": "symlog"})
        getattr(axes, f"{axis}axis").set_major_formatter("{x:,g}")
        axes.set(**{f"{axis}lim": (0, 2 * max(getattr(axes.dataLim, f"{axis}1"), 1))})


def show_picture(axes: Axes, picture: Any, title: str) -> None:
    axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize="medium")
    axes.spines[:].set(visible=True, color="0.7")
