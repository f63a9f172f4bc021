"""The figures and tables that set groups of runs side by side."""

from collections.abc import Callable, Iterator, Sequence

import matplotlib
import numpy as np

from dqn.tools.report import curves, grid
from dqn.tools.report.figure import (
    AT_LEAST,
    AtLeast,
    Figure,
    Table,
    fit_scale,
    label,
    mark_at_least,
    marked,
    panels,
)
from dqn.tools.report.labels import fonts_and_labels
from dqn.tools.report.runs import Groups, Run, differing, unlike_rules
from dqn.tools.report.statistics import Spread, range_confidence, spread

RETURN_TAG = "train/episode_return"
MOST_POINTS = 100  # on a curve
AXES = {"frames": "frames", "speed/seconds": "seconds"}
Labels = dict[str, str]  # for each variant, its name in a figure


def figures(groups: Groups, tags: Sequence[str]) -> Iterator[Figure]:
    """`tags` are further curves to compare."""
    run = _first(groups)
    fonts, labels = fonts_and_labels(groups)
    matplotlib.rcParams["font.family"] = fonts  # within the page's own style
    name = run.skill_name + (" (the rules differ)" if unlike_rules(groups) else "")
    scores = _dots(groups, labels, "scores", "Final skill", name, lambda run: run.score)
    fit_scale(scores.drawing.axes[0], "x", least=1)
    yield scores
    yield from grid.figures(groups)
    skill = _curves(groups, labels, "skill", "Skill during training", run.skill_tag, name)
    fit_scale(skill.drawing.axes[0], least=1)
    yield skill
    yield _curves(
        groups, labels, "max-q", "Max Q during training", "train/mean_max_q", "mean max Q"
    )
    for tag in dict.fromkeys([RETURN_TAG, *tags]):
        if all(len(run.series(tag)[0]) for runs in groups.values() for run in runs):
            meaning = tag.rpartition("/")[2].replace("_", " ")
            yield _curves(groups, labels, curves.file_name(tag), tag, tag, meaning)
    if any(run.unplayable for runs in groups.values() for run in runs):
        return
    meaning = "max Q minus the actual return"
    bias = _dots(groups, labels, "overestimation", "Overestimation", meaning, _overestimate)
    bias.drawing.axes[0].axvline(0, color="0.5", linewidth=1)
    yield bias


def summary(groups: Groups) -> Table:
    header = ["variant", "runs", "unfinished", _first(groups).skill_name, "lowest", "highest"]
    header += ["% sure that they hold the median", "seconds", "Q over return"]
    rows = [
        [
            name,
            len(runs),
            sum(not run.finished for run in runs),
            *_spread([run.score for run in runs]),
            int(100 * range_confidence(len(runs))),
            spread([run.rows[-1]["speed/seconds"] for run in runs]).middle,
            spread([_overestimate(run) for run in runs]).middle,
        ]
        for name, runs in groups.items()
    ]
    labels = fonts_and_labels(groups)[1]
    if any(text.startswith("variant ") and text != name for name, text in labels.items()):
        header.append("in the figures")
        rows = [[*row, text] for row, text in zip(rows, labels.values(), strict=True)]
    return Table(header, rows)


def differences(groups: Groups) -> Table:
    keys = differing([runs[0].recipe for runs in groups.values()])
    rows = [[name, *(_text(runs[0].recipe.get(k)) for k in keys)] for name, runs in groups.items()]
    return Table(["variant", *keys], rows)


def raw_scores(groups: Groups) -> Table:
    first = _first(groups)
    counts = [key for key, value in first.test.results.items() if isinstance(value, int)]
    header = ["variant", "seed", first.skill_name, *counts, "frames trained", "seconds"]
    rows = [
        [
            name,
            run.config.seed,
            run.score,
            *(run.test.results.get(key) for key in counts),
            *(run.rows[-1][key] for key in AXES),
            *run.values,
            run.name,
            ", ".join(run.record.made_by) or None,
        ]
        for name, runs in groups.items()
        for run in runs
    ]
    return Table([*header, "max Q", "return", "folder", "trained by"], rows)


def _first(groups: Groups) -> Run:
    return next(iter(groups.values()))[0]


def _text(value: object) -> str | None:
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    return None if value is None else str(value)


def _overestimate(run: Run) -> float:
    return run.values.max_q - run.values.collected


def _spread(values: list[float]) -> list[float]:
    """Each is only a lower bound if it would rise with the scores that are lower bounds."""
    raised = spread([value + 1e30 * isinstance(value, AtLeast) for value in values])
    return [marked(now, then > now) for now, then in zip(spread(values), raised, strict=True)]


def _dots(
    groups: Groups,
    labels: Labels,
    name: str,
    title: str,
    meaning: str,
    measure: Callable[[Run], float],
) -> Figure:
    drawing, (axes,) = panels(1, 1 + 0.45 * len(groups))
    rows, caption = [], "Each run's best agent, on new games. A dot is one run"
    for place, (variant, runs) in enumerate(groups.items()):
        values, colour = [measure(run) for run in runs], f"C{place}"
        middle, low, high = _spread(values)
        axes.plot([low, high], [place] * 2, color=colour, alpha=0.4)
        axes.plot(values, [place] * len(runs), "o", color=colour, markersize=5)
        bounds = [value for value in values if isinstance(value, AtLeast)]
        mark_at_least(axes, bounds, [place] * len(bounds), colour, ">")
        axes.plot(middle, place, "|", color="black", markersize=16, markeredgewidth=1.5)
        rows.append([variant, middle, low, high])
    axes.set_yticks(range(len(groups)), labels.values())
    axes.set_ylim(len(groups) - 0.5, -0.5)
    caption += ", and the black line is the interquartile mean."
    if any(isinstance(row[-1], AtLeast) for row in rows):
        caption += f" {AT_LEAST}"
        label(axes, f"{meaning}; a triangle means at least", "")
    else:
        label(axes, meaning, "")
    table = Table(["variant", meaning, "lowest", "highest"], rows)
    return Figure(name, title, caption, drawing, table)


def _curves(
    groups: Groups, labels: Labels, name: str, title: str, tag: str, meaning: str
) -> Figure:
    drawing, all_axes = panels(2, 3.2 + 0.13 * len(groups), sharey=True)
    rows, lines = [], {}
    for axes, (key, unit) in zip(all_axes, AXES.items(), strict=True):
        for place, (variant, runs) in enumerate(groups.items()):
            colour, style = f"C{place}", ("-", "--", ":")[place // 10 % 3]
            x, values, bounds = _aligned(runs, tag, key)
            points = [_spread([*map(marked, *at)]) for at in zip(values.T, bounds.T, strict=True)]
            rows += [[variant, unit, at, *point] for at, point in zip(x, points, strict=True)]
            middle = Spread(*np.transpose(points)).middle
            axes.plot(x, values.T, color=colour, linewidth=0.7, alpha=0.35)
            marker = "." if len(x) < 15 else ""
            (lines[labels[variant]],) = axes.plot(x, middle, marker + style, color=colour, lw=2)
            capped = [isinstance(point[0], AtLeast) for point in points]
            mark_at_least(axes, x[capped], middle[capped], colour)
        axes.set_xlim(left=0)
        label(axes, unit, meaning if key == "frames" else "")
    caption = "A thin line is one run, and a thick one is the interquartile mean."
    if any(isinstance(row[3], AtLeast) for row in rows):
        caption += f" {AT_LEAST}"
        (lines["at least"],) = all_axes[0].plot([], [], "k^", markerfacecolor="white")
    drawing.legend(lines.values(), lines, loc="outside lower center", ncols=3)
    table = Table(["variant", "against", "x", meaning, "lowest", "highest"], rows)
    return Figure(name, title, caption, drawing, table)


def _aligned(runs: list[Run], tag: str, against: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The runs' curves at the same points, [runs, points], and where they are lower bounds.

    A finished run keeps its last value. Any other ends all the curves where it ends.
    """
    curves = [run.series(tag, against) for run in runs]
    longest = max((x for x, _ in curves), key=lambda x: x[-1])
    ends = [x[-1] for run, (x, _) in zip(runs, curves, strict=True) if not run.finished]
    points = longest[longest <= max(min(ends, default=np.inf), longest[0])]
    points = points[np.unique(np.linspace(0, len(points) - 1, MOST_POINTS).astype(int))]
    values = np.array([np.interp(points, *curve) for curve in curves])
    bounds = np.zeros_like(values, bool)
    if tag == runs[0].skill_tag:
        pairs = zip(runs, curves, strict=True)
        bounds = np.array([np.interp(points, x, run.lower_bounds()) > 0 for run, (x, _) in pairs])
    return points, values, bounds
