"""The figures that come from a run's logs."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from dqn.tools.report import logs
from dqn.tools.report.figure import (
    AT_LEAST,
    Figure,
    Table,
    fit_scale,
    label,
    mark_at_least,
    marked,
    panels,
)
from dqn.tools.report.runs import Run

PERCENTILES = 0, 7, 16, 31, 50, 69, 84, 93, 100  # TensorBoard's: half a deviation apart


def figures(run: Run, more_tags: Sequence[str]) -> Iterator[Figure]:
    each = f"Each point is the mean over {run.config.log_every_frames:,} frames of training"
    yield _skill(run)
    cost = _curves(run, "cost", "Cost", {"train/cost": "cost"}, f"{each}.")
    fit_scale(cost.drawing.axes[0])
    yield cost
    tags = {"train/mean_reward": "mean reward", "train/mean_max_q": "mean max Q"}
    yield _curves(run, "reward-and-q", "Reward and max Q", tags, f"{each}, exploration included.")
    for tag in more_tags:
        yield _curves(run, file_name(tag), tag, {tag: tag.rpartition("/")[2]}, "As it was logged.")
    if histograms := logs.read_histograms(run.folder):
        yield _first_layer(histograms)


def file_name(tag: str) -> str:
    return re.sub(r"\W", "-", tag)


def _skill(run: Run) -> Figure:
    (frames, values), bounds = run.series(run.skill_tag), run.lower_bounds()
    caption = "Short greedy evaluations during training."
    caption += f" {AT_LEAST}" if bounds.any() else ""
    figure = _curves(run, "skill", "Skill", {run.skill_tag: run.skill_name}, caption)
    mark_at_least(figure.drawing.axes[0], frames[bounds], values[bounds], "C0")
    fit_scale(figure.drawing.axes[0], least=1)
    rows = [*zip(map(int, frames), map(marked, values, bounds), strict=True)]
    return figure._replace(table=Table(["frames", run.skill_name], rows))


def _curves(run: Run, name: str, title: str, tags: dict[str, str], caption: str) -> Figure:
    drawing, all_axes = panels(len(tags))
    for axes, (tag, meaning) in zip(all_axes, tags.items(), strict=True):
        frames, values = run.series(tag)
        axes.plot(frames, values, marker="o" * (len(frames) < 30), markersize=4)
        axes.set_xlim(left=0)
        label(axes, "frames", meaning)
    rows = [[row.get(key) for key in ("frames", *tags)] for row in run.rows if row.keys() & tags]
    return Figure(name, title, caption, drawing, Table(["frames", *tags.values()], rows))


def _first_layer(histograms: dict[str, list[logs.Histogram]]) -> Figure:
    drawing, all_axes = panels(len(histograms), 3.6)
    rows = []
    for axes, (name, history) in zip(all_axes, sorted(histograms.items())[::-1], strict=True):
        shown = [history[i] for i in np.unique(np.linspace(0, len(history) - 1, 24).astype(int))]
        edges = np.linspace(min(h.edges[0] for h in shown), max(h.edges[-1] for h in shown), 41)
        room = 3 * shown[-1].frames / len(shown)
        for age, histogram in enumerate(reversed(shown)):
            counts = np.diff(np.interp(edges, histogram.edges, histogram.counts_below))
            ridge = histogram.frames + room * counts / max(counts.max(), 1)
            colour = "C0", 0.9 - 0.6 * age / len(shown)
            middles = (edges[1:] + edges[:-1]) / 2
            axes.fill_between(middles, histogram.frames, ridge, fc=colour, ec="white", lw=0.6)
        label(axes, name, "frames")
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params("x", nbins=5)
        for histogram in history:
            shares = 100 * histogram.counts_below / histogram.counts_below[-1]
            rows.append([name, histogram.frames, *np.interp(PERCENTILES, shares, histogram.edges)])
    header = ["tensor", "frames", *(f"percentile {p}" for p in PERCENTILES)]
    caption = "Histograms of the first layer over training, the earliest in front."
    return Figure(
        "first-layer", "First-layer weights and biases", caption, drawing, Table(header, rows)
    )
