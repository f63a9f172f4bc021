"""Where training episodes start. They are then played and learned from like any other."""

import torch
from pydantic import Field
from torch import Tensor, nn

from dqn.core.machinery.environment import Environment
from game.arena import Step
from game.rng import Rng
from game.settings import Real, Settings

MARK_EVERY_MOVES = 29  # so a rewind goes back 29 to 57 moves


class RewindSettings(Settings):
    """Rewinds."""

    rewind_chance: Real = Field(0, ge=0, lt=1, frozen=True)
    """The probability that a lost game starts again 29 to 57 moves before its end."""


class StartRule(nn.Module):
    """Is called with the environment and its step, and may move the games that have just begun."""

    def adjust_actions(self, action: Tensor) -> None:
        """May change the actions, in place, in the games that it has moved."""


class Rewinds(StartRule):
    """A good agent meets its hard moments rarely, and this brings it back to them."""

    def __init__(self, environment: Environment, probability: float, rng: Rng) -> None:
        super().__init__()
        self.probability, self.rng = probability, rng
        self.older, self.newer = (nn.Buffer(environment.snapshots()) for _ in range(2))  # marks
        self.moves = nn.Buffer(torch.zeros(len(self.older), 1, dtype=torch.int64))
        self.due = nn.Buffer(torch.zeros_like(self.moves, dtype=torch.bool))

    def forward(self, environment: Environment, step: Step) -> None:
        now, first = torch.where(self.due, self.older, environment.snapshots()), step.first[:, None]
        environment.restore(now)
        self.moves.add_(1).masked_fill_(first, 0)
        marks = self.moves % MARK_EVERY_MOVES == 0
        torch.where(marks, torch.where(first, now, self.newer), self.older, out=self.older)
        torch.where(marks, now, self.newer, out=self.newer)
        lost = step.terminal > step.point  # it ended, and not by scoring
        torch.logical_and(lost, self.rng.uniform(len(now)) < self.probability, out=self.due[:, 0])
