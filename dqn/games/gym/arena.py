"""A Gymnasium vector environment, behind the face of our own arena."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from dqn.games.gym.making import contained
from game.arena import Games, Step
from game.draw import RGB
from game.errors import InputError
from game.rng import Rng

Vector = VectorEnv[Any, Any, Any]


class OutsideArena(Games):
    """The score is the episode's return. Games cannot be saved, so a resume starts new episodes."""

    def __init__(self, count: int, rng: Rng, make: Callable[[bool], Vector]) -> None:
        """`make` is told whether a person is going to watch."""
        super().__init__(count, rng, score_type=torch.float32, saved=False)
        self.make, self.is_started = make, False

    def open(self, shown: bool) -> None:
        with contained():
            self.envs = self.make(shown)
        space = self.envs.observation_space
        self.observations: Any = np.zeros(space.shape or (), space.dtype)

    def step(self, action: Tensor) -> Step:
        first = self.ended.clone()
        with contextlib.redirect_stdout(sys.stderr):  # standard output belongs to results
            if first.all():
                outcomes = np.zeros((3, self.count), np.float32)
                self._reset()
            else:
                outcomes = np.array(self._step(action.numpy(force=True)), np.float32)
        if self.observations.dtype.kind == "f" and not np.isfinite(self.observations).all():
            raise InputError("the game gave an observation that is not finite")
        reward, terminal, last = torch.from_numpy(outcomes).to(action.device)
        self.ended.copy_(last > 0)
        self.score.mul_(~first).add_(reward)
        return Step(reward, reward > 0, terminal > 0, last > 0, first)

    def picture(self) -> RGB:
        (picture,) = self.envs.call("picture")  # type: ignore[attr-defined]
        return np.zeros((256, 384, 3), np.uint8) if picture is None else picture

    def close(self) -> None:
        with contained(), contextlib.suppress(AttributeError):  # if it was never opened
            self.envs.close()

    def _seeds(self) -> list[int] | None:
        """Only once, since some games take long over it; and only now, after a resume's load."""
        seeds = None if self.is_started else (self.rng.integers(self.count) >> 32).tolist()
        self.is_started = True
        return seeds

    def _reset(self) -> None:
        self.observations = self.envs.reset(seed=self._seeds())[0]  # type: ignore[arg-type]

    def _step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rewards, and which games have ended: by the rules, and in any way."""
        self.observations, reward, terminal, timeout, _ = self.envs.step(actions)
        return reward, terminal, terminal | timeout
