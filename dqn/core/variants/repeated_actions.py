"""Epsilon-greedy whose random actions last (epsilon-z-greedy; Dabney et al. 2021).

Random single moves mostly cancel out, and never reach a reward that is fifty moves away.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dqn.core.exploration import EpsilonGreedy
from game.rng import Rng

LONGEST = 100
MEAN_LENGTH = sum(1 / length for length in range(1, LONGEST + 1))


class RepeatedActions(EpsilonGreedy):
    """A random action lasts at least n moves with probability 1 / n."""

    def __init__(self, *, random_action_weights: Sequence[float], rng: Rng, games: int) -> None:
        super().__init__(random_action_weights=random_action_weights, rng=rng)
        self.action, self.moves_left = (nn.Buffer(torch.zeros(games).long()) for _ in range(2))

    def forward(self, q: Tensor, epsilon: Tensor | float) -> Tensor:
        coin, draw = self.rng.uniform(2, len(q))
        probability = epsilon / (epsilon + MEAN_LENGTH * (1 - epsilon))  # epsilon stays their share
        begins = (self.moves_left == 0) & (coin < probability)
        length = (1 / (1 - draw)).clamp(max=LONGEST).long()
        self.action.copy_(torch.where(begins, super().forward(q, 1.0), self.action))
        moves = torch.where(begins, length, self.moves_left)
        self.moves_left.copy_((moves - 1).clamp(min=0))
        return torch.where(moves > 0, self.action, q.argmax(dim=1))
