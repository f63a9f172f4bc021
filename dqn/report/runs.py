"""Finds runs, reads them, and groups those that differ only in their seed."""

import functools
import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dqn.agent import BEST_FILE, STATE_FILE, Agent, load_agent
from dqn.evaluation.flappy import had_no_crash
from dqn.evaluation.values import Values, measure_values
from dqn.final_test import final_test
from dqn.report import logs
from dqn.report.figure import marked
from dqn.storage import run_folder
from dqn.storage.metrics import METRICS_FILE
from dqn.storage.run_folder import REQUEST_FILE
from dqn.task import ONLY_IN_TRAINING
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
        self.record = record = run_folder.read_record(folder)
        self.config, self.recipe = record.config, record.recipe()
        self.test_frames = self.config.frames_in_the_test
        self.skill_tag, self.skill_name = SKILLS[self.config.kind]
        self.rows = logs.read_rows(folder) if (folder / METRICS_FILE).exists() else []
        evaluated = len(self.series(self.skill_tag)[0]) > 0
        self.has_agent = evaluated and (folder / BEST_FILE).exists()
        if record.best_floor is not None and not self.has_agent:
            lacking = BEST_FILE if evaluated else METRICS_FILE
            state = "has lost its evaluations" if (folder / lacking).exists() else "is missing"
            raise InputError(f"{folder / lacking} {state}, and a report needs it")
        spent = run_folder.read_progress(folder)[0] + self.config.games > self.config.frames
        self.finished = spent or (record.solved and self.config.stop_when_solved)

    def series(self, tag: str, against: str = "frames") -> tuple[Series, Series]:
        points = [(row[against], row[tag]) for row in self.rows if tag in row]
        x, y = np.array(points, float).reshape(-1, 2).T
        return x, y

    def lower_bounds(self) -> NDArray[np.bool_]:
        """Which points of the skill curve only say "at least"."""
        rows = [row for row in self.rows if self.skill_tag in row]
        return np.array([self.config.kind == "flappy" and had_no_crash(row) for row in rows], bool)

    @property
    def score(self) -> float:
        return marked(self.test.score, self.test.at_least)

    @functools.cached_property
    def agent(self) -> Agent:
        return load_agent(self.folder)

    @functools.cached_property
    def test(self) -> run_folder.Test:
        stored = run_folder.read_test(self.folder)
        if stored and stored.test_frames == self.test_frames:
            return stored
        return final_test(self.folder, self.config, torch.device("cpu"), self.test_frames)

    @functools.cached_property
    def values(self) -> Values:
        config = self.config
        return measure_values(self.agent.network, config, config.discount, config.seed)


Groups = dict[str, list[Run]]


def find_runs(paths: list[Path]) -> list[Run]:
    """All in or below the paths, set to be tested equally. Those too young are left out."""
    folders: dict[Path, Path] = {}
    for path in paths:
        found = {file.parent for name in (STATE_FILE, BEST_FILE) for file in path.rglob(name)}
        found = {folder for folder in found if not folder.name.endswith(".partial")}
        if not found:
            raise InputError(f"{path} is not the folder of a DQN's run, or of a sweep")
        for folder in sorted(found):
            if not (folder / STATE_FILE).exists():
                raise InputError(f"{folder / STATE_FILE} is missing, and a report needs it")
            folders[folder.resolve()] = folder
    runs = [Run(folder) for folder in folders.values()]
    if not any(run.has_agent for run in runs):
        raise InputError(f"{runs[0].folder} has not reached its first evaluation; try again later")
    for run in runs:
        if not run.has_agent:
            log.warning("Left out %s, which has not reached its first evaluation.", run.folder)
    runs = [run for run in runs if run.has_agent]
    if len(games := sorted({run.config.game for run in runs})) > 1:
        raise InputError(f"runs of different games cannot be compared: {', '.join(games)}")
    longest = max(run.test_frames for run in runs)
    for run in runs:
        run.test_frames = longest
    return runs


def grouped(runs: list[Run]) -> Groups:
    """Runs go together if they trained alike, each with its own seed, wherever they lie."""
    groups: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: (run.folder.parent, run.config.seed)):
        alike = (group for group in groups if group[0].recipe == run.recipe)
        home = next((g for g in alike if all(run.config.seed != r.config.seed for r in g)), None)
        if home:
            home.append(run)
        else:
            groups.append([run])
    names = [_name(group) for group in groups]
    return {
        name if names.count(name) == 1 else f"{name} ({names[: place + 1].count(name)})": group
        for place, (name, group) in enumerate(zip(names, groups, strict=True))
    }


def differing(recipes: list[dict[str, Any]]) -> list[str]:
    keys = {key: None for recipe in recipes for key in recipe}
    return [key for key in keys if len({repr(r[key]) for r in recipes if key in r}) > 1]


def unlike_rules(groups: Groups) -> list[str]:
    """The settings by which the runs' tests are different games."""
    firsts = [runs[0] for runs in groups.values()]
    section, keys = f"{firsts[0].config.kind}.", differing([run.recipe for run in firsts])
    only_seeing = {"maze.view", "maze.tile_pixels", "maze.pool_size"}
    return [k for k in keys if k.startswith(section) and k not in {*ONLY_IN_TRAINING, *only_seeing}]


def _name(group: list[Run]) -> str:
    """A sweep's runs go by their variant, and others by their own folders."""
    names = [
        run.folder.resolve().parent.name if (run.folder / REQUEST_FILE).exists() else run.name
        for run in group
    ]
    names = [*dict.fromkeys(names)]
    joined = ", ".join(names)
    return (
        joined if len(joined) <= 40 or len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
    )
