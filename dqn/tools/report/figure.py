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
AT_LEAST = "A triangle means at least this much: that test had no crash, so it counts its pipes."


class AtLeast(float):
    """A score from a test that was too short to find the agent's limit."""


def marked(value: Any, at_least: Any) -> float:
    return AtLeast(value) if at_least else float(value)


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


def fit_scale(axes: Axes, axis: str = "y", least: float = 0) -> None:
    """Call it after drawing. Values that span two powers of ten get a logarithmic axis.

    It is linear below `least`. A narrower span would have too few ticks, so it stays linear.
    """
    low, high = getattr(axes.dataLim, f"interval{axis}")
    if max(low, least) > 0 and high >= 100 * max(low, least):
        set_scale = getattr(axes, f"set_{axis}scale")
        if low < least:
            set_scale("symlog", linthresh=least, linscale=0.5)
            axes.set(**{f"{axis}lim": (0, 2 * high)})
        else:
            set_scale("log")
        getattr(axes, f"{axis}axis").set(major_formatter="{x:,g}", minor_formatter="")


def mark_at_least(axes: Axes, x: Any, y: Any, colour: str, direction: str = "^") -> None:
    axes.plot(x, y, direction, color=colour, markerfacecolor="white", markersize=8)


def show_picture(axes: Axes, picture: Any, title: str) -> None:
    axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize="medium")
    axes.spines[:].set(visible=True, color="0.7")
