"""Measures skill in greedy play, on games of its own: training's state is never touched."""

from dqn.evaluation import flappy, maze, outside
from dqn.evaluation.skill import Skill
from dqn.network import QNetwork
from dqn.task import Task
from game.dice import Stream

__all__ = ["Skill", "evaluate"]


def evaluate(
    network: QNetwork, task: Task, frames: int, seed: int, stream: Stream, progress: bool = False
) -> Skill:
    """Plays about `frames` frames on the network's device."""
    measure = {"flappy": flappy.measure, "maze": maze.measure, "gym": outside.measure}[task.kind]
    return measure(network, task, frames, seed, stream, progress)
