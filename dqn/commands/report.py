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
from dqn.report.runs import Run, find_runs, grouped
from dqn.task import SECTIONS

ABOUT_INTERVALS = (
    "Under four runs the interquartile mean is the plain mean, and under about ten a bootstrap "
    "interval is too narrow. Seconds compare only between runs on like machines."
)


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="A run's or a sweep's.")
    parser.add_argument("--out", type=Path, metavar="DIR", help="By default, inside the first RUN.")
    given, _ = parser.read(arguments)
    runs, several = find_runs(given.runs), len(given.runs) > 1
    folder = given.out or given.runs[0] / ("comparison" if several else "report")
    ours = (folder / page.PAGE_FILE).exists()
    if not ours and any(path.suffix in (".png", ".pdf", ".csv") for path in folder.glob("*")):
        parser.error(f"{folder} holds figures or tables that are no report's; choose another --out")
    devices.set_up(devices.DeviceSettings(device="cpu", threads=1))  # its batches are small
    for run in counted(runs, "playing"):
        _ = run.test, run.values

    groups, run = grouped(runs), runs[0]
    if len(runs) > 1:
        title = "Comparison" if several else given.runs[0].resolve().name
        lead = f"{len(runs)} runs of the game {run.config.game}. {ABOUT_INTERVALS}"
        tables = {"summary": comparison.summary(groups), "runs": comparison.raw_scores(groups)}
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
    return Table(["setting", "value"], rows)
