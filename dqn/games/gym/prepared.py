"""Outside games whose observations are frames as replay stores them."""

import functools
import math
import os
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from dqn.games.gym import observations
from dqn.games.gym.arena import Vector
from dqn.games.gym.making import Maker, make
from dqn.task.pictures import picture_reader, rendering_of
from dqn.task.task import Task
from game.draw import RGB
from game.errors import InputError

SLOW_STEP_SECONDS = 4e-4  # above this, a process for each game pays


def frame_reader(task: Task) -> Callable[[Any], np.ndarray]:
    """From the observation alone, so not for an agent that sees the rendering."""
    space = observations.space_of(task.rules.space)
    if task.observation != "pixels":
        return observations.numbers_reader(space)
    read = picture_reader(space)
    assert read
    return lambda observation: task.pipeline.frame(read(observation)).numpy()


class Prepared(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Each picture is read at once, since the copies of a game may draw on one surface."""

    def __init__(self, task: Task, maker: Maker | None, shown: bool, parent: int) -> None:
        if os.getpid() != parent:  # a worker outlives Ctrl-C, so that the run can be saved
            for number in signal.SIGINT, signal.SIGHUP, signal.SIGUSR2:
                signal.signal(number, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        super().__init__(make(task, maker, renders=shown or bool(task.rules.rendered)))
        self.task, self.rules = task, task.rules
        self.read = None if self.rules.rendered else frame_reader(task)
        self.action_space = Discrete(self.rules.action_count)
        example = self.reset(seed=0)[0]
        bounds: Any = (0, 255) if example.dtype == np.uint8 else (-np.inf, np.inf)
        self.observation_space = Box(bounds[0], bounds[1], example.shape, example.dtype)

    def reset(self, **options: Any) -> tuple[np.ndarray, dict[str, Any]]:
        return self._frame(self.env.reset(**options)[0]), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        total = 0.0
        for _ in range(self.rules.frame_skip):
            observation, reward, terminal, timeout, _ = self.env.step(
                self.rules.first_action + int(action)
            )
            total += float(reward)
            if terminal or timeout:
                break
        if not math.isfinite(total):
            raise InputError(
                f"{self.task.game} gave the reward {total}, which cannot be learned from"
            )
        return self._frame(observation), total, bool(terminal), bool(timeout), {}

    def picture(self) -> RGB | None:
        """What the network's frame comes from, or else the rendering if there is one."""
        read = picture_reader(self.env.observation_space)
        if read and not self.rules.rendered:
            return read(self.observation).copy()
        return rendering_of(self.env).copy() if self.env.render_mode == "rgb_array" else None

    def _frame(self, observation: Any) -> np.ndarray:
        self.observation = observation
        if self.read:
            return self.read(observation)
        return self.task.pipeline.frame(rendering_of(self.env)).numpy()


def vector_of(task: Task, maker: Maker | None, games: int, shown: bool) -> Vector:
    make_one = functools.partial(Prepared, task, maker, shown, os.getpid())
    first = make_one()
    can_fork = sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1
    if games > 1 and can_fork and _is_slow(first):
        first.close()
        return AsyncVectorEnv([make_one] * games, context="fork")
    return SyncVectorEnv([lambda: first, *[make_one] * (games - 1)])


def _is_slow(env: Prepared) -> bool:
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        _, _, terminal, timeout, _ = env.step(0)
        seconds.append(time.perf_counter() - started)
        if terminal or timeout:
            env.reset()
    return min(seconds) > SLOW_STEP_SECONDS
