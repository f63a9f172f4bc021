"""Counts how often each game has shown its present frame before, in this episode."""

import numpy as np
import torch
from torch import Tensor, nn


class Visits(nn.Module):
    """Keeps the last `length` moves: a hash of each frame, and the action that was taken there."""

    def __init__(self, example_frames: Tensor, actions: int, length: int) -> None:
        super().__init__()
        games, size = _bytes(example_frames).shape
        factors = np.random.SeedSequence(0).generate_state(size, np.uint64).view(np.int64)
        self.factors = nn.Buffer(torch.from_numpy(factors), persistent=False)
        self.no_action = actions  # stands for the moves of earlier episodes
        self.hashes = nn.Buffer(torch.zeros(games, length + 1, dtype=torch.int64))
        self.actions = nn.Buffer(torch.full((games, length), self.no_action))

    def forward(self, action: Tensor, frames: Tensor, first: Tensor) -> tuple[Tensor, Tensor]:
        """Adds a move, and returns two counts for the new frame, each float32 [N, actions].

        They say how often each action has led to this frame, and how often it was taken from it.
        """
        now = (_bytes(frames) * self.factors).sum(dim=1, keepdim=True)
        for kept, new in (self.hashes, now), (self.actions, action[:, None]):
            kept.copy_(torch.cat([kept[:, 1:], new], dim=1))
        self.actions.masked_fill_(first[:, None], self.no_action)
        same = (self.hashes == now).float()
        return self._by_action(same[:, 1:]), self._by_action(same[:, :-1])

    def _by_action(self, moves: Tensor) -> Tensor:
        totals = moves.new_zeros(len(moves), self.no_action + 1)
        return totals.scatter_add_(1, self.actions, moves)[:, :-1]


def _bytes(frames: Tensor) -> Tensor:
    return frames.reshape(len(frames), -1).view(torch.uint8)
