"""One game, seen through pygame and OpenCV, and what its player makes of it."""

import copy
from collections import deque
from typing import Any

import torch

from dqn.evaluation.maze import Policy
from dqn.task import Task
from game.dice import Stream

TRAIL_STATES = 10_000


class Session:
    def __init__(
        self,
        task: Task,
        seed: int,
        policy: Policy | None,
        human: bool = False,
        shows_values: bool = True,
    ) -> None:
        self.task, self.policy, self.human = task, policy, human
        self.shows_values = shows_values and policy is not None
        self.trail: deque[Any] = deque(maxlen=TRAIL_STATES)  # the states of this episode
        self.arena = task.make_arena(1, seed, Stream.TEST_GAMES)
        self.environment = task.make_environment(self.arena, through_pygame=True)
        self.values: list[float] = []  # of each action in the present state, if there is a policy
        self.largest_value = 1e-9  # by magnitude, so far
        self.best_score = self.episodes = self.moves = 0
        self.restart()

    @property
    def score(self) -> int:
        return int(self.arena.score)

    @property
    def ended(self) -> bool:
        return bool(self.arena.ended)

    @property
    def greedy_action(self) -> int:
        return self.values.index(max(self.values))

    def restart(self) -> None:
        self.arena.ended.fill_(True)
        self.trail.clear()
        self.play(0)
        self.episodes, self.moves = self.episodes + 1, 0

    def play(self, action: int) -> None:
        self.step = self.environment.step(torch.tensor([action]))
        self.moves += 1
        self.trail.append(copy.deepcopy(self.arena.state))
        self.best_score = max(self.best_score, self.score)
        if self.policy:
            self.values = self.policy(self.environment)[0].tolist()
            self.largest_value = max(self.largest_value, *map(abs, self.values))
