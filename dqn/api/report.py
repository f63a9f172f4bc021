"""`report`: one run's figures, or a comparison of several."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from dqn.api.boundary import PathLike, public
from dqn.system import devices, outputs
from dqn.system.progress import counted
from dqn.tools.report import comparison, page, play
from dqn.tools.report import curves as logged
from dqn.tools.report.figure import Table
from dqn.tools.report.runs import Run, find_runs, grouped, unlike_rules
from dqn.training.run_folder import STATE_FILE, is_sweep
from game.errors import InputError

ABOUT_THE_SUMMARY = (
    "A variant is the runs that trained with the same settings. Its figure is their interquartile "
    "mean, which under four runs is the plain mean. Seconds compare only between like machines."
)


@public
def report(
    *runs: PathLike, out: PathLike | None = None, force: bool = False, curves: Sequence[str] = ()
) -> Path:
    """Takes runs, sweeps or folders of them, and returns the page that it has written.

    `curves` are the tags of further curves to draw.
    """
    if not runs:
        raise InputError("name a run to report on")
    paths = [Path(run) for run in runs]
    found, first = find_runs(paths), paths[0]
    tags = [curves] if isinstance(curves, str) else [*curves]
    for tag, run in itertools.product(tags, found):
        if tag not in (known := {key: None for row in run.rows for key in row}):
            raise InputError(f"{run.folder} has no curve {tag!r}; it has {', '.join([*known][1:])}")
    usual = first / ("report" if len(paths) == 1 else "comparison")
    folder = Path(out or usual)
    is_own = (first / STATE_FILE).exists() or is_sweep(first) or (usual / page.PAGE_FILE).exists()
    at_risk = [path for path in folder.glob("*") if path.suffix in (".png", ".pdf", ".csv")]
    refreshes = is_own and folder.resolve() == usual.resolve()
    outputs.check(folder / page.PAGE_FILE, *at_risk[:1], force=force or refreshes)
    devices.set_up(devices.DeviceSettings(device="cpu"))
    for run in counted(found, "playing"):
        _ = run.test, run.values
    causes = {run.unplayable: None for run in found if run.unplayable}
    note = (
        f" Figures and tests that need play are left out: {next(iter(causes))}." if causes else ""
    )
    if len(found) == 1:
        return _of_one(found[0], folder, note, tags)
    return _of_several(
        found, folder, first.resolve().name if len(paths) == 1 else "Comparison", note, tags
    )


def _of_one(run: Run, folder: Path, note: str, tags: list[str]) -> Path:
    state = "" if run.finished else "This run has not finished. "
    lead = f"{state}The best agent, on new games: {run.test.summary}.{note}"
    values = run.config.flat() | run.recipe
    settings = [(key, str(value)) for key, value in values.items() if value not in (None, ())]
    tables = {"summary": comparison.raw_scores({run.name: [run]})}
    tables["settings"] = Table(["setting", "value"], [(key, text[:200]) for key, text in settings])
    figures = itertools.chain(
        logged.figures(run, tags), () if run.unplayable else play.figures(run)
    )
    return page.write(folder, run.name, lead, tables, figures)


def _of_several(runs: list[Run], folder: Path, title: str, note: str, tags: list[str]) -> Path:
    groups = grouped(runs)
    lead = f"{len(runs)} runs of the game {runs[0].config.game}. {ABOUT_THE_SUMMARY}{note}"
    if rules := unlike_rules(groups):
        lead += f" The variants play under different rules ({', '.join(rules)}), so their "
        lead += "scores do not show which one learns better."
    tables = {"summary": comparison.summary(groups)}
    if len(groups) > 1:
        tables["differences"] = comparison.differences(groups)
    tables["runs"] = comparison.raw_scores(groups)
    return page.write(folder, title, lead, tables, comparison.figures(groups, tags))
