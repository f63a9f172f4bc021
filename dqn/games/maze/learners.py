"""Trains a table or a network on one maze, and returns its greedy policy."""

import logging
from contextlib import closing
from pathlib import Path

import torch
from tqdm import tqdm

from dqn.games.maze.evaluation import skill_of, walk
from dqn.games.maze.table_settings import DQN_PRESETS, PRESETS, TableSettings
from dqn.games.maze.tabular import TableLearner
from dqn.system.shell import tensorboard_command
from dqn.task.agent import Policy, load_agent
from dqn.task.task import Layer, Task
from dqn.training import run, run_folder
from dqn.training.metrics import MetricsLog
from game.errors import InputError
from game.maze.grid import Maze
from game.maze.search import Route
from game.rng import Stream
from game.settings import merged

log = logging.getLogger(__name__)


def train(method: str, flags: Layer, seed: int, folder: Path | None) -> tuple[Task, Policy]:
    """`flags` holds the user's settings, with the maze's layout among them."""
    policy: Policy
    if method in DQN_PRESETS:
        record, _ = run.new_run({"preset": DQN_PRESETS[method], "seed": seed}, flags)
        config = record.config
        if (config.observation == "pixels") != (method == "dqn"):
            raise InputError(f"the preset {config.preset} is not one for the method {method}")
        folder = run.start(record, folder)
        agent = load_agent(folder)
        task, policy = agent.task, agent.network.policy
    else:
        task, policy, folder = _train_table(method, dict(flags), seed, folder)
    log.info("Its curves: %s", tensorboard_command(folder))
    return task, policy


def greedy_walk(task: Task, policy: Policy) -> tuple[Maze, Route]:
    environment = task.make_environment(task.make_arena(1, 0, Stream.TEST_GAMES))
    return walk(policy, task, environment)[0]


def _train_table(
    method: str, flags: Layer, seed: int, folder: Path | None
) -> tuple[Task, Policy, Path]:
    preset = flags.pop("preset", "default")
    if preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r} for a table; choose from {', '.join(PRESETS)}")
    if flags.pop("device", "cpu") not in ("auto", "cpu"):
        raise InputError("a table learns on the CPU; drop --device")
    rules = merged({"rewards": "sparse"}, flags.pop("maze"))
    task = Task.parse({"game": "maze", "observation": "coordinates", "maze": rules})
    task.refuse_idle({"maze": rules})
    torch.set_num_threads(1)  # each operation is too small to share
    learner = TableLearner(
        task, TableSettings.parse(PRESETS[preset] | flags), method == "sarsa", seed
    )
    folder = folder or run_folder.new_folder(method)
    with run_folder.locked(folder):
        run_folder.refuse_if_used(folder)
        bar = tqdm(
            total=learner.steps * learner.games, unit=" frames", unit_scale=True, disable=None
        )
        with closing(MetricsLog(folder)) as metrics, bar:
            for frames in learner.learn():
                skill = skill_of([greedy_walk(task, learner.policy)])
                metrics.write(frames, {f"skill/{k}": v for k, v in skill.curves.items()}, {})
                bar.update(frames - bar.n)
    return task, learner.policy, folder
