"""Epsilon-greedy choice of actions."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from game.dice import Dice


class EpsilonGreedy(nn.Module):
    """Each game tosses its own coin. A random action is drawn in proportion to `weights`."""

    def __init__(self, weights: Sequence[float], dice: Dice) -> None:
        super().__init__()
        self.dice = dice
        boundaries = torch.tensor(weights, dtype=torch.float64).cumsum(0)[:-1] / sum(weights)
        self.chances = nn.Buffer(torch.tensor(weights) / sum(weights), persistent=False)
        self.boundaries = nn.Buffer(boundaries.float(), persistent=False)

    def forward(self, q: Tensor, epsilon: Tensor | float) -> Tensor:
        """Actions, int64 [N], for Q-values [N, actions]."""
        coin, choice = self.dice.uniform(2, len(q))
        random_action = torch.bucketize(choice, self.boundaries, right=True)
        return torch.where(coin < epsilon, random_action, q.argmax(dim=1))
