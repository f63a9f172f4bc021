"""One game, seen through pygame and OpenCV, and what its player makes of it."""

import functools
import math
from collections import deque
from collections.abc import Callable
from typing import Any

import torch

from dqn.task.agent import Policy
from dqn.task.task import Task
from dqn.tools.viewer.saved_games import SavedGames
from game.arena import Arena
from game.draw import RGB, Painter
from game.rng import Stream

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
        self.trail: deque[Any] = deque(maxlen=TRAIL_STATES)  # this episode's states, as lists
        self.arena = task.make_arena(1, seed, Stream.TEST_GAMES)
        self.environment = task.make_environment(self.arena, through_pygame=True)
        self.values: list[float] = []  # of each action in the present state, if there is a policy
        self.value_range = 0.0, 1e-9  # grows to hold every value so far
        self.best_score = -math.inf
        self.episodes = self.moves = 0
        self.saved: SavedGames | None = None
        self.note: Callable[[], str] = str  # for the panel
        self.restart()

    @property
    def score(self) -> float:
        return self.arena.score.item()

    @property
    def ended(self) -> bool:
        return bool(self.arena.ended)

    @property
    def greedy_action(self) -> int:
        return self.values.index(max(self.values))

    @functools.cached_property
    def painter(self) -> Painter:
        game = self.environment.own_arena.game
        return Painter(game.screen, game.sheets)

    def raw_frame(self) -> RGB:
        if not isinstance(self.arena, Arena):
            return self.arena.picture()
        return self.painter.raw_frame(self.environment.own_arena.scene())

    def restart(self) -> None:
        self.arena.ended.fill_(True)
        self.trail.clear()
        self.play(0)
        self.episodes, self.moves = self.episodes + 1, 0

    def play(self, action: int) -> None:
        stack = self.environment.stacks[0].clone()
        self.step = self.environment.step(torch.tensor([action]))
        if self.saved and not self.step.first:
            self.saved.add(stack, action, self.step, self.episodes)
        self.moves += 1
        if isinstance(self.arena, Arena):
            self.trail.append(
                self.arena.state_type(*(part[0].tolist() for part in self.arena.state))
            )
        self.best_score = max(self.best_score, self.score)
        if self.policy:
            self.values = self.policy(self.environment)[0].tolist()
            seen = *self.value_range, *self.values
            self.value_range = min(seen), max(seen)
