"""`train`, and the run that it returns."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dqn.api.boundary import PathLike, public
from dqn.task.agent import Agent, load_agent
from dqn.task.keywords import layer_of
from dqn.task.task import Layer, Task, game_of
from dqn.training import configure, run, run_folder
from dqn.training.build import bin_centres
from dqn.training.checks import Callback
from dqn.training.config import Config
from dqn.training.metrics import read_rows
from game.errors import InputError


class Run:
    """A run's folder. Each property reads what is there now."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    def __repr__(self) -> str:
        test = run_folder.read_test(self.folder)
        return (
            f"<Run {self.folder}, at frame {self.frames:,}: {test.summary if test else 'untested'}>"
        )

    @property
    def config(self) -> Config:
        return run_folder.read_record(self.folder).config

    @property
    def frames(self) -> int:
        """Those played up to the last save."""
        return run_folder.read_progress(self.folder)[0]

    @property
    def agent(self) -> Agent:
        """The best one."""
        return public(load_agent)(self.folder)

    @property
    def test(self) -> dict[str, Any] | None:
        """The results of the test that ended the run, as `evaluate` gives them."""
        test = run_folder.read_test(self.folder)
        return test.results if test else None

    @property
    def curves(self) -> dict[str, tuple[NDArray[np.int64], NDArray[np.float64]]]:
        """For each tag, its frames and its values."""
        rows = read_rows(self.folder)
        curves = {}
        for tag in dict.fromkeys(tag for row in rows for tag in row if tag != "frames"):
            frames, values = np.array([(row["frames"], row[tag]) for row in rows if tag in row]).T
            curves[tag] = frames.astype(np.int64), values.astype(np.float64)
        return curves

    def resume(self, **settings: Any) -> "Run":
        """Carries on, with any changes that `train --resume` takes."""
        self.folder = train(resume=self.folder, **settings).folder
        return self


@public
def load_run(folder: PathLike) -> Run:
    """Opens a run, even one whose parts are not registered."""
    run_folder.read_record(Path(folder))
    return Run(Path(folder))


@public
def train(
    config: PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: PathLike | None = None,
    init_from: PathLike | None = None,
    on_evaluation: Callback | None = None,
    **settings: Any,
) -> Run:
    """Trains a new run, or resumes one. Keywords are the flags' names, with _ for -.

    `env` takes a function that makes a Gymnasium environment. `on_evaluation(frames, metrics)` is
    called after each evaluation, and ends the run if it returns True.
    """
    layers = _layers(config, out, resume, init_from, settings)
    if resume:
        return Run(run.resume(Path(resume), *layers, on_evaluation=on_evaluation))
    record, agent = run.new_run(*layers, init_from=Path(init_from) if init_from else None)
    return Run(run.start(record, Path(out) if out else None, agent, on_evaluation))


def planned(
    config: PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: PathLike | None = None,
    init_from: PathLike | None = None,
    **settings: Any,
) -> run_folder.Record:
    """What `train` would go ahead with."""
    layers = _layers(config, out, resume, init_from, settings)
    if resume:
        return run.resumed_run(Path(resume), *layers)
    return run.new_run(*layers, init_from=Path(init_from) if init_from else None)[0]


@public
def new_agent(config: PathLike | None = None, **settings: Any) -> Agent:
    """The untrained agent that `train` would start from with the same arguments."""
    plan = planned(config, **settings).config
    network = plan.make_network(seed=plan.seed)
    network.initialise(plan.seed)
    if plan.has_fixed_bins:
        network.get_buffer("centres").copy_(bin_centres(plan))
    return Agent(Task.parse(plan.task_values()).with_parts(), network)


@public
def dry_run(config: PathLike | None = None, **settings: Any) -> Config:
    """The settings that `train` would use with the same arguments."""
    return planned(config, **settings).config


def _layers(
    config: PathLike | None,
    out: PathLike | None,
    resume: PathLike | None,
    init_from: PathLike | None,
    keywords: Layer,
) -> list[Layer]:
    if resume and (out or init_from):
        raise InputError("--resume carries a run on in its own folder; drop --out and --init-from")
    layers = [configure.read_config(Path(config))] if config else []
    for layer in *layers, {"game": keywords.get("game")}:
        configure.import_named(layer)
    game = game_of(layers[0]) if layers else None
    if resume:
        game = run_folder.read_record(Path(resume)).config.game
    elif init_from:
        game = load_agent(init_from).task.game
    return [*layers, layer_of(keywords, Config, game)]
