"""Finds runs, reads them, and groups those that differ only in their seed."""

import functools
import logging
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from dqn.agent import BEST_FILE, Agent, load_agent
from dqn.devices import DeviceSettings, Hardware
from dqn.evaluation.values import Values, measure_values
from dqn.final_test import final_test
from dqn.report import logs
from dqn.storage import run_folder
from dqn.sweep.plan import REQUEST_FILE
from game.errors import InputError

Series = NDArray[np.float64]
SKILLS = {  # for each kind of game: the tag of its curve, and what that is called
    "flappy": ("skill/pipes_per_crash", "pipes per crash"),
    "maze": ("skill/success_rate", "share of mazes solved"),
    "gym": ("skill/mean_return", "mean return"),
}
log = logging.getLogger(__name__)


class Run:
    """A run may still be training; this only reads it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, folder.resolve().name
        record = run_folder.read_record(folder)
        self.config = config = record.config
        self.rows = logs.read_rows(folder)
        self.skill_tag, self.skill_name = SKILLS[self.config.kind]
        spent = self.rows and self.rows[-1]["frames"] + config.games > config.frames
        self.finished = bool(spent or (record.solved and config.stop_when_solved))

    @property
    def has_agent(self) -> bool:
        return (self.folder / BEST_FILE).exists() and len(self.series(self.skill_tag)[0]) > 0

    def series(self, tag: str, against: str = "frames") -> tuple[Series, Series]:
        points = [(row[against], row[tag]) for row in self.rows if tag in row]
        x, y = np.array(points, float).reshape(-1, 2).T
        return x, y

    @functools.cached_property
    def agent(self) -> Agent:
        return load_agent(self.folder)

    @functools.cached_property
    def test(self) -> run_folder.Test:
        if (self.folder / run_folder.TEST_FILE).exists():
            return run_folder.read_test(self.folder)
        return final_test(self.folder, self.config, Hardware(torch.device("cpu"), torch.float32))

    @functools.cached_property
    def values(self) -> Values:
        config = self.config
        return measure_values(self.agent.network, config, config.discount, config.seed)


def find_runs(paths: list[Path]) -> list[Run]:
    """Each path is a run, or a folder of runs or of variants. Those too young are left out."""
    folders: dict[Path, Path] = {}
    for path in paths:
        patterns = (f"{'*/' * depth}{run_folder.STATE_FILE}" for depth in range(3))
        found = next(filter(None, (sorted(path.glob(pattern)) for pattern in patterns)), [])
        if not found:
            raise InputError(f"{path} is not the folder of a DQN's run, or of a sweep")
        folders |= {file.parent.resolve(): file.parent for file in found}
    runs = [Run(folder) for folder in folders.values()]
    if not any(run.has_agent for run in runs):
        raise InputError(f"{runs[0].folder} has not reached its first evaluation; try again later")
    for run in runs:
        if not run.has_agent:
            log.warning("Left out %s, which has not reached its first evaluation.", run.folder)
    games = sorted({run.config.game for run in runs if run.has_agent})
    if len(games) > 1:
        raise InputError(f"runs of different games cannot be compared: {', '.join(games)}")
    return [run for run in runs if run.has_agent]


def grouped(runs: list[Run]) -> dict[str, list[Run]]:
    """A sweep's runs go by their variant. Others go together if only their seeds differ."""
    groups: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: (run.folder.parent, run.config.seed)):
        home = next(
            (group for group in groups if all(_repeats(run, other) for other in group)), None
        )
        if home:
            home.append(run)
        else:
            groups.append([run])
    names = [_name(group) for group in groups]
    return {
        name if names.count(name) == 1 else f"{name} ({group[0].folder})": group
        for name, group in zip(names, groups, strict=True)
    }


def _variant(run: Run) -> Path | None:
    return run.folder.resolve().parent if (run.folder / REQUEST_FILE).exists() else None


def _repeats(run: Run, other: Run) -> bool:
    if _variant(run) or _variant(other):
        return _variant(run) == _variant(other)
    changed = run.config.differences(other.config).keys() - DeviceSettings.model_fields
    generated = {"maze.layout"} if run.config.maze.recipe else set()  # by the seed
    return changed - generated == {"seed"}


def _name(group: list[Run]) -> str:
    variant = _variant(group[0])
    return variant.name if variant else ", ".join(run.name for run in group)
