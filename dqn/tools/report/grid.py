"""The final skill against each setting that a sweep has varied."""

from collections.abc import Iterator
from typing import Any

from dqn.tools.report.figure import (
    AT_LEAST,
    AtLeast,
    Figure,
    Table,
    fit_scale,
    label,
    mark_at_least,
    panels,
)
from dqn.tools.report.labels import fonts_and_labels
from dqn.tools.report.runs import Groups, Run, differing
from dqn.tools.report.statistics import spread
from dqn.training.run_folder import REQUEST_FILE
from game.settings import flattened
from game.text import read_toml


def figures(groups: Groups) -> Iterator[Figure]:
    """Only for settings that every variant states, as those of a grid."""
    files = {name: runs[0].folder / REQUEST_FILE for name, runs in groups.items()}
    if not all(file.exists() for file in files.values()):
        return
    asked = {name: flattened(read_toml(file)) for name, file in files.items()}
    for settings in asked.values():
        settings.pop("seed", None)
    for key in differing([*asked.values()]):
        if all(key in settings for settings in asked.values()):
            lines: dict[str, list[tuple[Any, list[Run]]]] = {}
            other_keys = _others([*asked.values()], key)
            for name, settings in asked.items():
                others = (f"{k}={settings[k]}" for k in other_keys if k in settings)
                lines.setdefault(", ".join(others), []).append((settings[key], groups[name]))
            yield _against(key, lines)


def _others(asked: list[dict[str, Any]], key: str) -> list[str]:
    keys = {k: None for settings in asked for k in settings if k != key}
    return [k for k in keys if len({repr(settings.get(k)) for settings in asked}) > 1]


def _against(key: str, lines: dict[str, list[tuple[Any, list[Run]]]]) -> Figure:
    drawing, (axes,) = panels(1, 3 + 0.13 * len(lines))
    cells = [cell for line in lines.values() for cell in line]
    are_numbers = all(type(value) in (int, float) for value, _ in cells)
    values: list[Any] = sorted({v if are_numbers else str(v) for v, _ in cells})
    is_wide = are_numbers and values[0] > 0 and values[-1] >= 4 * values[0]
    names, rows, skill_name = fonts_and_labels(lines)[1], [], cells[0][1][0].skill_name
    for number, (others, line) in enumerate(lines.items()):
        colour, middles = f"C{number}", {}
        for value, runs in line:
            x, scores = value if are_numbers else values.index(str(value)), [r.score for r in runs]
            axes.plot([x] * len(scores), scores, "o", color=colour, markersize=4, alpha=0.5)
            bounds = [score for score in scores if isinstance(score, AtLeast)]
            mark_at_least(axes, [x] * len(bounds), bounds, colour)
            middles[x] = spread(scores).middle
            rows += [[str(value), others, run.config.seed, run.score] for run in runs]
        axes.plot(*zip(*sorted(middles.items()), strict=True), color=colour, label=names[others])
    axes.set_xscale("log" if is_wide else "linear")
    shown = [f"{v:g}" for v in values] if are_numbers else [*fonts_and_labels(values)[1].values()]
    axes.set_xticks(values if are_numbers else range(len(values)), shown)
    axes.set_xticks([], minor=True)
    label(axes, key, skill_name)
    fit_scale(axes, least=1)
    if len(lines) > 1:
        drawing.legend(loc="outside lower center", ncols=3)
    caption = "A dot is one run, and a line joins the interquartile means."
    caption += f" {AT_LEAST}" if any(isinstance(row[-1], AtLeast) for row in rows) else ""
    table = Table([key, "with", "seed", skill_name], rows)
    return Figure(f"by-{key.replace('.', '-')}", f"Final skill by {key}", caption, drawing, table)
