"""What the Gymnasium environments and the wrapper share."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space

from dqn.task.task import Task
from preprocess.bits import SIZE, STACK_FRAMES


def state_space() -> Space[Any]:
    """The oldest frame first. A lit pixel is 255, as libraries expect of an image."""
    return Box(0, 255, (STACK_FRAMES, SIZE, SIZE), np.uint8)


def task_of(game: str, rules: dict[str, Any]) -> Task:
    """A generated maze is that of `maze_seed`, or of 0: it must not change with each `reset`."""
    task = Task.parse({"game": game, game: rules}).completed(0)
    task.refuse_idle({game: rules}, task.spec.practice_keys)
    return task


def draw_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**63))
