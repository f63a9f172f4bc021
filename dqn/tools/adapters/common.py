"""What the Gymnasium environments and the wrapper share."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space

from dqn.task.task import Task
from preprocess.pipeline import Pipeline


def state_space(pipeline: Pipeline) -> Space[Any]:
    """The oldest frame first. A lit pixel is 255, as libraries expect of an image."""
    return Box(0, 255, pipeline.shape, np.uint8)


def task_of(game: str, rules: dict[str, Any]) -> Task:
    """A generated maze is that of `maze_seed`, or of 0: it must not change with each `reset`."""
    own = {key: rules.pop(key) for key in ("frame_skip",) if key in rules}
    own["pipeline"] = {
        key: rules.pop(key) for key in ("image_size", "stack_frames") if key in rules
    }
    task = Task.parse({"game": game, game: rules, **own}).completed(0)
    task.refuse_idle({game: rules}, task.spec.practice_keys)
    return task


def draw_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**63))
