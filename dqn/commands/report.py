"""`report`: one run's figures, or a comparison of several."""

import itertools
import operator
from pathlib import Path

from dqn import devices
from dqn.commands.flags import Parser
from dqn.config import Config
from dqn.progress import counted
from dqn.report import comparison, curves, page, play
from dqn.report.figure import Table
from dqn.report.runs import Run, find_runs, grouped, unlike_rules
from dqn.storage import outputs
from dqn.storage.run_folder import STATE_FILE, is_sweep
from dqn.task import SECTIONS

ABOUT_THE_SUMMARY = (
    "A variant is the runs that trained with the same settings. Its figure is their interquartile "
    "mean, which under four runs is the plain mean. Seconds compare only between like machines."
)


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="A run's or a sweep's.")
    parser.add_argument("--out", type=Path, metavar="DIR", help="By default, inside the first RUN.")
    parser.add_force()
    given, _ = parser.read(arguments)
    runs, first, several = find_runs(given.runs), given.runs[0], len(given.runs) > 1
    usual = first / ("comparison" if several else "report")
    folder, page_file = given.out or usual, (given.out or usual) / page.PAGE_FILE
    is_own = (first / STATE_FILE).exists() or is_sweep(first) or page_file.exists()
    is_own = is_own and folder.resolve() == usual.resolve()
    at_risk = [path for path in folder.glob("*") if path.suffix in (".png", ".pdf", ".csv")]
    outputs.check(page_file, *at_risk[:1], force=given.force or is_own)
    devices.set_up(devices.DeviceSettings(device="cpu", threads=1))  # its batches are small
    for run in counted(runs, "playing"):
        _ = run.test, run.values

    groups, run = grouped(runs), runs[0]
    if len(runs) > 1:
        title = "Comparison" if several else given.runs[0].resolve().name
        lead = f"{len(runs)} runs of the game {run.config.game}. {ABOUT_THE_SUMMARY}"
        if rules := unlike_rules(groups):
            lead += f" The variants play under different rules ({', '.join(rules)}), so their "
            lead += "scores do not show which one learns better."
        tables = {"summary": comparison.summary(groups)}
        if len(groups) > 1:
            tables["differences"] = comparison.differences(groups)
        tables["runs"] = comparison.raw_scores(groups)
        path = page.write(folder, title, lead, tables, comparison.figures(groups))
    else:
        state = "" if run.finished else "This run has not finished. "
        lead = f"{state}The best agent, on new games: {run.test.summary}."
        tables = {"summary": comparison.raw_scores({run.name: runs}), "settings": _settings(run)}
        figures = itertools.chain(curves.figures(run), play.figures(run))
        path = page.write(folder, run.name, lead, tables, figures)
    print(f"Wrote {path}")


def _settings(run: Run) -> Table:
    unused = tuple(f"{section}." for section in SECTIONS if section != run.config.kind)
    keys = [key for key, _ in Config.leaves() if not key.startswith((*unused, "maze.layout"))]
    values = ((key, operator.attrgetter(key)(run.config)) for key in keys)
    rows = [(key, str(value)) for key, value in values if value not in (None, ())]
    rows += [(key, run.recipe[key]) for key in ("init_from", "changes") if run.recipe[key]]
    return Table(["setting", "value"], rows)
