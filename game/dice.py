"""Random numbers whose whole state is one tensor.

Unlike torch's generators, these give the same numbers on every device, need no care inside a CUDA
graph, and move from a GPU's saved run to a CPU's. The algorithm is SplitMix64 (Steele, Lea and
Flood, 2014), in which number i is a hash of i, so that a batch takes a few tensor operations.
"""

import math
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor, nn

STRIDE = 0x9E3779B97F4A7C15 - 2**64  # the constants as signed 64-bit integers
MIXERS = (30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64), (31, 1)


class Stream(IntEnum):
    """Each use of a seed has its own numbers, so no test game is ever a training game."""

    TRAINING_GAMES = 0
    SELECTION_GAMES = 1
    TEST_GAMES = 2
    EXPLORATION = 3
    REPLAY = 4
    DRILLS = 5
    REWINDS = 6


class Dice(nn.Module):
    def __init__(self, seed: int, stream: Stream) -> None:
        super().__init__()
        start = np.random.SeedSequence(seed, spawn_key=[stream]).generate_state(1, np.uint64)
        self.position = nn.Buffer(torch.from_numpy(start.view(np.int64)))

    def roll(self, *shape: int) -> Tensor:
        """int64, uniform in [0, 2**63). The remainder by n picks one of n."""
        steps = torch.arange(1, math.prod(shape) + 1, device=self.position.device)
        bits = self.position + steps * STRIDE
        self.position.copy_(bits[-1:])
        for shift, factor in MIXERS:
            bits = (bits ^ ((bits >> shift) & (2 ** (64 - shift) - 1))) * factor
        return (bits & (2**63 - 1)).view(shape)

    def uniform(self, *shape: int) -> Tensor:
        """float32, uniform in [0, 1)."""
        return (self.roll(*shape) >> 39) / 2**24
