"""Q-learning and Sarsa with a table, fed by many games at once (Sutton and Barto, ch. 6)."""

from collections.abc import Iterator

import torch
from torch import Tensor

from dqn.core.exploration import EpsilonGreedy
from dqn.core.machinery.environment import Environment
from dqn.games.maze.table_settings import TableSettings
from dqn.task.task import Task
from game.maze.grid import WALL, Maze
from game.rng import Rng, Stream

REPORTS = 10  # over a whole budget


class TableLearner:
    def __init__(self, task: Task, settings: TableSettings, sarsa: bool, seed: int) -> None:
        self.settings, self.sarsa = settings, sarsa
        # Sarsa values its own exploring, which must therefore end. Q-learning's need not.
        usual_end = 0 if sarsa else settings.epsilon_start / 2
        self.epsilon_end = usual_end if settings.epsilon_end is None else settings.epsilon_end
        open_tiles = int((Maze.from_rows(task.rules.layout).tiles != WALL).sum())
        self.games = settings.games or min(4 * open_tiles, 8_192)
        frames = settings.frames or 4 * open_tiles * (3 * open_tiles + 600)
        self.steps = max(frames // self.games, 1)
        self.arena = task.make_arena(self.games, seed, Stream.TRAINING_GAMES)
        self.rng = Rng(seed, Stream.EXPLORATION)
        self.explore = EpsilonGreedy(random_action_weights=[1.0] * len(task.actions), rng=self.rng)
        # float64, since far from the treasure the values are tiny and their order still matters.
        self.q = torch.zeros(*task.rules.shape, len(task.actions), dtype=torch.float64)

    def policy(self, environment: Environment) -> Tensor:
        return self.q[*environment.own_arena.state.place.T]

    def learn(self) -> Iterator[int]:
        """Spends the budget, and now and then yields the frames played."""
        settings, columns = self.settings, self.q.shape[1]
        table = self.q.flatten(0, 1)
        tile = action = torch.zeros(self.games, dtype=torch.int64)
        for index in range(1, self.steps + 1):
            step = self.arena.step(action)
            place = self.arena.state.place
            next_tile = place[:, 0] * columns + place[:, 1]
            next_q = table[next_tile]
            fallen = (settings.epsilon_start - self.epsilon_end) * min(2 * index / self.steps, 1)
            # An episode's first move is random, or Sarsa would shun for ever what once looked bad.
            epsilon = torch.where(step.first, 1.0, settings.epsilon_start - fallen)
            next_action = self.choose(next_q, epsilon)

            # The one difference: Sarsa values the move it will make, and Q-learning the best one.
            future = next_q.gather(1, next_action[:, None])[:, 0] if self.sarsa else next_q.amax(1)
            target = step.reward + settings.discount * future * ~step.terminal
            self.update(tile, action, target, moved=~step.first)
            tile, action = next_tile, next_action
            if index * REPORTS % self.steps < REPORTS:
                yield index * self.games

    def choose(self, q: Tensor, epsilon: Tensor | float) -> Tensor:
        """Epsilon-greedy, with ties broken at random."""
        is_best = q == q.amax(dim=1, keepdim=True)
        return self.explore(is_best * (1 + self.rng.uniform(*q.shape)), epsilon)

    def update(self, tile: Tensor, action: Tensor, target: Tensor, moved: Tensor) -> None:
        """Games that made the same move from the same tile share one step, to their mean target."""
        values = self.q.view(-1)
        entry = tile * self.q.shape[2] + action
        errors = entry.bincount((target - values[entry]) * moved, len(values))
        visits = entry.bincount(moved.double(), len(values))
        values += self.settings.learning_rate * errors / visits.clamp(min=1)
