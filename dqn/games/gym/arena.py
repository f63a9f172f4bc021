"""N outside games in flight, behind the face of our own arena."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dqn.games.gym.settings import GymSettings
from dqn.tools.adapters.pictures import picture_of
from game.arena import Games, Step
from game.draw import RGB
from game.rng import Rng


class OutsideArena(Games):
    """The score is the episode's return. Games cannot be saved, so a resume starts new episodes."""

    def __init__(self, envs: list[Any], settings: GymSettings, rng: Rng) -> None:
        super().__init__(count := len(envs), rng, score_type=torch.float32, saved=False)
        self.frame_skip = settings.frame_skip
        self.envs = envs
        self.first_action = int(getattr(self.envs[0].action_space, "start"))  # noqa: B009
        self.pictures: list[RGB] = [np.zeros((*settings.picture_size[::-1], 3), np.uint8)] * count
        self.seeded = False

    def step(self, action: Tensor) -> Step:
        # Seeded once, since some games take long over it; and only now, after any saved rng load.
        seeds = (
            [None] * self.count if self.seeded else (self.rng.integers(self.count) >> 32).tolist()
        )
        self.seeded, first, outcomes = True, self.ended.clone(), []
        for game, (env, starts, move) in enumerate(
            zip(self.envs, first.tolist(), action.tolist(), strict=True)
        ):
            if starts:
                observation, outcome = env.reset(seed=seeds[game])[0], [0.0, False, False]
            else:
                observation, *outcome = self._repeat(env, self.first_action + move)
            self.pictures[game] = picture_of(env, observation)
            outcomes.append(outcome)
        reward, terminal, timeout = torch.tensor(outcomes, device=action.device).unbind(dim=1)
        last = terminal + timeout > 0
        self.ended.copy_(last)
        self.score.mul_(~first).add_(reward)
        return Step(reward, reward > 0, terminal > 0, last, first)

    def picture(self) -> RGB:
        return self.pictures[0].copy()

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _repeat(self, env: Any, action: int) -> tuple[Any, float, bool, bool]:
        total = 0.0
        for _ in range(self.frame_skip):
            observation, reward, terminal, timeout, _ = env.step(action)
            total += float(reward)
            if terminal or timeout:
                break
        return observation, total, bool(terminal), bool(timeout)
