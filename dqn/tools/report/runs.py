"""Finds runs, reads them, and groups those that differ only in their seed."""

import functools
import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dqn.task import registry
from dqn.task.agent import BEST_FILE, STATE_FILE, Agent, load_agent
from dqn.task.spec import GameSpec
from dqn.task.task import spec_of
from dqn.tools.report.figure import marked
from dqn.tools.report.values import Values, measure_values
from dqn.training import run_folder
from dqn.training.metrics import METRICS_FILE, read_rows
from dqn.training.run import final_test
from dqn.training.run_folder import REQUEST_FILE
from game.errors import InputError

Series = NDArray[np.float64]
log = logging.getLogger(__name__)


class Run:
    """A run may still be training; this only reads it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, folder.resolve().name
        self.record = record = run_folder.read_record(folder)
        self.config, self.recipe = record.config, record.recipe()
        self.spec = spec_of(self.config.game) or GameSpec(self.config.game)
        self.test_frames = self.config.frames_in_the_test
        self.skill_tag, self.skill_name = self.spec.skill_tag, self.spec.skill_name
        self.rows = read_rows(folder) if (folder / METRICS_FILE).exists() else []
        evaluated = len(self.series(self.skill_tag)[0]) > 0
        self.has_agent = evaluated and (folder / BEST_FILE).exists()
        if record.best_floor is not None and not self.has_agent:
            lacking = BEST_FILE if evaluated else METRICS_FILE
            state = "has lost its evaluations" if (folder / lacking).exists() else "is missing"
            raise InputError(f"{folder / lacking} {state}, and a report needs it")
        self.finished = record.is_finished_at(run_folder.read_progress(folder)[0])

    def series(self, tag: str, against: str = "frames") -> tuple[Series, Series]:
        points = [(row[against], row[tag]) for row in self.rows if tag in row]
        x, y = np.array(points, float).reshape(-1, 2).T
        return x, y

    def lower_bounds(self) -> NDArray[np.bool_]:
        """Which points of the skill curve only say "at least"."""
        rows = [row for row in self.rows if self.skill_tag in row]
        return np.array([self.spec.is_lower_bound(row) for row in rows], bool)

    @property
    def score(self) -> float:
        return marked(self.test.score, self.test.at_least)

    @functools.cached_property
    def agent(self) -> Agent:
        return load_agent(self.folder)

    @functools.cached_property
    def test(self) -> run_folder.Test:
        stored = run_folder.read_test(self.folder)
        if stored and (stored.test_frames == self.test_frames or self.unplayable):
            return stored
        if not self.unplayable:
            return final_test(self.folder, self.config, torch.device("cpu"), self.test_frames)
        score, at_least = self.series(self.skill_tag)[1][-1], bool(self.lower_bounds()[-1])
        summary = f"not tested; its last evaluation gave {score:,.3g}"
        return run_folder.Test(score=score, summary=summary, results={}, at_least=at_least)

    @functools.cached_property
    def unplayable(self) -> str | None:
        """Why its agent cannot play here, as when it needs code that has not been imported."""
        try:
            self.agent.task.completed(0)
        except InputError as error:
            return str(error)
        return None

    @functools.cached_property
    def values(self) -> Values:
        """Needs the very code that gave the rewards in training."""
        name, code = self.config.reward, self.record.code.get(self.config.reward)
        is_at_hand = any((p.name, p.code) == (name, code) for p in registry.of_kind("reward"))
        if self.unplayable or not is_at_hand:
            return Values(math.nan, math.nan)
        return measure_values(self.agent, self.config)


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
    spec, keys = firsts[0].spec, differing([run.recipe for run in firsts])
    harmless = *spec.practice_keys, *spec.reward_keys, *spec.seeing_keys
    places = (key.partition(".") for key in keys)
    return [
        "".join(place) for place in places if place[0] == spec.section and place[2] not in harmless
    ]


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
