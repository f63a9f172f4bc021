"""One game, seen through pygame and OpenCV, and what its player makes of it."""

import functools
import math
from collections import deque

import torch

from dqn.evaluation.maze import Policy
from dqn.outside.arena import OutsideArena
from dqn.task import Task
from game.dice import Stream
from game.draw import RGB, Painter
from game.flappy.course import Course, LoadedDice
from game.maze.grid import Place

TRAIL_PLACES = 10_000


class Session:
    def __init__(
        self,
        task: Task,
        seed: int,
        policy: Policy | None,
        human: bool = False,
        shows_values: bool = True,
        course: Course | None = None,
    ) -> None:
        self.task, self.policy, self.human = task, policy, human
        self.shows_values = shows_values and policy is not None
        self.trail: deque[Place] = deque(maxlen=TRAIL_PLACES)  # in a maze, this episode's
        self.arena = task.make_games(1, seed, Stream.TEST_GAMES)
        self.environment = task.make_environment(self.arena, through_pygame=True)
        self.ties = dict(course.ties) if course else {}
        if course:
            self.arena.dice = LoadedDice(course, self.environment.own_arena)
        self.values: list[float] = []  # of each action in the present state, if there is a policy
        self.value_range = 0.0, 1e-9  # grows to hold every value so far
        self.best_score = -math.inf
        self.episodes = self.moves = 0
        self.restart()

    @property
    def score(self) -> float:
        return self.arena.score.item()

    @property
    def ended(self) -> bool:
        return bool(self.arena.ended)

    @property
    def greedy_action(self) -> int:
        return self.ties.get(self.moves, self.values.index(max(self.values)))

    @functools.cached_property
    def painter(self) -> Painter:
        game = self.environment.own_arena.game
        return Painter(game.screen, game.sheets)

    def raw_frame(self) -> RGB:
        if isinstance(self.arena, OutsideArena):
            return self.arena.pictures[0].copy()
        return self.painter.raw_frame(self.environment.own_arena.scene())

    def restart(self) -> None:
        self.arena.ended.fill_(True)
        self.trail.clear()
        self.play(0)
        self.episodes, self.moves = self.episodes + 1, 0

    def play(self, action: int) -> None:
        self.step = self.environment.step(torch.tensor([action]))
        self.moves += 1
        if self.task.game == "maze":
            self.trail.append(tuple(self.environment.own_arena.state.place[0].tolist()))
        self.best_score = max(self.best_score, self.score)
        if self.policy:
            self.values = self.policy(self.environment)[0].tolist()
            seen = *self.value_range, *self.values
            self.value_range = min(seen), max(seen)
