"""Epsilon-greedy choice of actions."""

from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from game.rng import Rng
from game.settings import Real, Settings


class ExplorationSettings(Settings):
    """Exploration."""

    exploration: str = "epsilon-greedy"
    """How training picks actions: epsilon-greedy, ez-greedy, boltzmann, noisy, or your own."""
    random_action_weights: tuple[Annotated[Real, Field(ge=0, le=1e6)], ...] = ()
    """One weight for each action: how often a random action is that one. By default, equal."""


class EpsilonGreedy(nn.Module):
    def __init__(self, *, random_action_weights: Sequence[float], rng: Rng) -> None:
        super().__init__()
        weights, self.rng = torch.tensor(random_action_weights, dtype=torch.float64), rng
        boundaries = weights.cumsum(0)[:-1] / weights.sum()
        self.boundaries = nn.Buffer(boundaries.float(), persistent=False)

    def forward(self, q: Tensor, epsilon: Tensor | float) -> Tensor:
        """Actions, int64 [N], for Q-values [N, actions]. Each game tosses its own coin."""
        coin, choice = self.rng.uniform(2, len(q))
        random_action = torch.bucketize(choice, self.boundaries, right=True)
        return torch.where(coin < epsilon, random_action, q.argmax(dim=1))
