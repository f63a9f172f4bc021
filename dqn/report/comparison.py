"""The figures and tables that set groups of runs side by side."""

from collections.abc import Callable, Iterator

import numpy as np

from dqn.report.figure import Figure, Table, label, panels, scale_for_skill
from dqn.report.runs import Run
from dqn.report.statistics import estimate

Groups = dict[str, list[Run]]
MOST_POINTS = 100  # on a curve
AXES = {"frames": "frames", "speed/seconds": "seconds"}
METHOD = "Interquartile means over seeds, with 95% bootstrap intervals."


def figures(groups: Groups) -> Iterator[Figure]:
    run = next(iter(groups.values()))[0]
    kind, name = run.config.kind, run.skill_name
    scores = _intervals(groups, "scores", "Final skill", name, lambda run: run.test.score)
    scale_for_skill(scores.drawing.axes[0], kind, "x")
    lowest = min(run.test.score for runs in groups.values() for run in runs)
    if kind == "flappy":
        scores.drawing.axes[0].set_xlim(left=lowest / 2)
    yield scores
    skill = _curves(groups, "skill", "Skill during training", run.skill_tag, name)
    for axes in skill.drawing.axes:
        scale_for_skill(axes, kind)
    yield skill
    yield _curves(groups, "max-q", "Max Q during training", "train/mean_max_q", "mean max Q")
    meaning = "max Q, less the discounted return that greedy play then collected"
    bias = _intervals(groups, "overestimation", "Overestimation", meaning, _overestimate)
    bias.drawing.axes[0].axvline(0, color="0.5", linewidth=1)
    yield bias


def summary(groups: Groups) -> Table:
    skill = next(iter(groups.values()))[0].skill_name
    header = (
        "variant",
        "runs",
        "unfinished",
        skill,
        "95% low",
        "95% high",
        "seconds",
        "Q over return",
    )
    rows = [
        [
            name,
            len(runs),
            sum(not run.finished for run in runs),
            *estimate([run.test.score for run in runs]),
            estimate([run.rows[-1]["speed/seconds"] for run in runs]).value,
            estimate([_overestimate(run) for run in runs]).value,
        ]
        for name, runs in groups.items()
    ]
    return Table(header, rows)


def raw_scores(groups: Groups) -> Table:
    first = next(iter(groups.values()))[0]
    counts = [key for key, value in first.test.results.items() if isinstance(value, int)]
    header = (
        "variant",
        "seed",
        first.skill_name,
        *counts,
        "frames trained",
        "seconds",
        "max Q",
        "return",
    )
    rows = [
        [
            name,
            run.config.seed,
            run.test.score,
            *(run.test.results[key] for key in counts),
            *(run.rows[-1][key] for key in AXES),
            *run.values,
        ]
        for name, runs in groups.items()
        for run in runs
    ]
    return Table(header, rows)


def _overestimate(run: Run) -> float:
    return run.values.max_q - run.values.collected


def _intervals(
    groups: Groups, name: str, title: str, meaning: str, measure: Callable[[Run], float]
) -> Figure:
    drawing, (axes,) = panels(1, 1 + 0.35 * len(groups))
    rows = []
    for place, (variant, runs) in enumerate(groups.items()):
        values, colour = [measure(run) for run in runs], f"C{place}"
        middle, low, high = estimate(values)
        axes.plot([low, high], [place] * 2, color=colour, lw=12, alpha=0.4, solid_capstyle="butt")
        axes.plot(values, [place] * len(runs), ".", color=colour)
        axes.plot(middle, place, "|", color="black", markersize=14, markeredgewidth=2)
        rows.append([variant, middle, low, high])
    axes.set_yticks(range(len(groups)), groups)
    axes.set_ylim(len(groups) - 0.5, -0.5)
    label(axes, meaning, "")
    caption = f"Each run's best agent, on new games; a dot is one run. {METHOD}"
    return Figure(name, title, caption, drawing, Table(["variant", meaning, "low", "high"], rows))


def _curves(groups: Groups, name: str, title: str, tag: str, meaning: str) -> Figure:
    drawing, all_axes = panels(2, 3.2 + 0.07 * len(groups), sharey=True)
    rows = []
    for axes, (key, unit) in zip(all_axes, AXES.items(), strict=True):
        for place, (variant, runs) in enumerate(groups.items()):
            x, values = _aligned(runs, tag, key)
            middle, low, high = estimate(values)
            look = {"color": f"C{place}", "linestyle": ("-", "--", ":")[place // 10 % 3]}
            axes.plot(x, middle, marker="." * (len(x) < 15), **look)  # type: ignore[arg-type]
            axes.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)
            rows += [[variant, unit, *point] for point in zip(x, middle, low, high, strict=True)]
        axes.set_xlim(left=0)
        label(axes, unit, meaning * (key == "frames"))
    drawing.legend(all_axes[0].lines, groups, loc="outside lower center", ncols=3)
    table = Table(["variant", "against", "x", meaning, "low", "high"], rows)
    return Figure(name, title, METHOD, drawing, table)


def _aligned(runs: list[Run], tag: str, against: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """The runs' curves at the same points. A finished run keeps its last value; others end them."""
    curves = [run.series(tag, against) for run in runs]
    longest = max((x for x, _ in curves), key=lambda x: x[-1])
    ends = [x[-1] for run, (x, _) in zip(runs, curves, strict=True) if not run.finished]
    points = longest[longest <= max(min(ends, default=np.inf), longest[0])]
    points = points[np.unique(np.linspace(0, len(points) - 1, MOST_POINTS).astype(int))]
    return points, [np.interp(points, *curve) for curve in curves]
