"""After a crash, another try from shortly before it.

A good agent flies for thousands of frames between two hard moments, and this brings it back to
them. It chooses only where a game starts, which is then played and learned from like any other.
"""

import torch
from torch import Tensor, nn

from dqn.environment import Environment
from dqn.proof.walk import unflatten
from game.arena import Step
from game.dice import Dice

MARK_EVERY_MOVES = 29  # so the older mark is 29 to 57 back: the fatal choice comes 20 to 40 before


class Rewinds(nn.Module):
    """Each game keeps its two latest marks: its state and its stack, as one row of int64."""

    def __init__(self, environment: Environment, chance: float, dice: Dice) -> None:
        super().__init__()
        self.chance, self.dice = chance, dice
        self.older, self.newer = nn.Buffer(_rows(environment)), nn.Buffer(_rows(environment))
        self.moves = nn.Buffer(torch.zeros(len(self.older), 1, dtype=torch.int64))
        self.due = nn.Buffer(torch.zeros_like(self.moves, dtype=torch.bool))

    def forward(self, environment: Environment, step: Step) -> None:
        """Moves some of the games that have just begun again, and marks the others' progress."""
        arena, words, first = environment.own_arena, _words(environment), step.first[:, None]
        now = torch.where(self.due, self.older, _rows(environment))
        arena.put(self.due, unflatten(now[:, : -words.shape[1]]), arena.state)
        words.copy_(now[:, -words.shape[1] :])

        self.moves.add_(1).masked_fill_(first, 0)
        marks = self.moves % MARK_EVERY_MOVES == 0
        torch.where(marks, torch.where(first, now, self.newer), self.older, out=self.older)
        torch.where(marks, now, self.newer, out=self.newer)
        lucky = self.dice.uniform(arena.count) < self.chance
        torch.logical_and(step.terminal, lucky, out=self.due[:, 0])


def _words(environment: Environment) -> Tensor:
    return environment.stacks.flatten(1).view(torch.int64)


def _rows(environment: Environment) -> Tensor:
    return torch.column_stack([*environment.own_arena.state, _words(environment)])
