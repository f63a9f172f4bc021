"""Boltzmann exploration: the better an action looks, the more often it is tried."""

import torch
from pydantic import Field
from torch import Tensor, nn

from game.rng import Rng


class Boltzmann(nn.Module):
    """An action's probability goes as its random weight times exp(Q / temperature)."""

    uses_epsilon = False  # except that at 1, as during `random_frames`, all play is random

    def __init__(
        self,
        *,
        random_action_weights: tuple[float, ...],
        rng: Rng,
        boltzmann_temperature: float = Field(
            0.02, gt=0, description="An action whose Q is this much lower is e times rarer."
        ),
    ) -> None:
        super().__init__()
        self.rng, self.temperature = rng, boltzmann_temperature
        weights = torch.tensor(random_action_weights, dtype=torch.float32)
        self.log_weights = nn.Buffer(weights.log(), persistent=False)

    def forward(self, q: Tensor, epsilon: Tensor | float) -> Tensor:
        logits = self.log_weights + q / self.temperature * (epsilon < 1)
        ends = logits.softmax(dim=1).cumsum(dim=1)
        return (self.rng.uniform(len(q), 1) * ends[:, -1:] >= ends[:, :-1]).sum(dim=1)
