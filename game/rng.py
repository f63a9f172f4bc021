"""Random numbers whose whole state is one tensor.

Unlike torch's generators, these give the same numbers on every device, need no care inside a CUDA
graph, and move from a GPU's saved run to a CPU's. The algorithm is SplitMix64 (Steele, Lea and
Flood, 2014), in which number i is a hash of i, so that a batch takes a few tensor operations.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor, nn

STRIDE = 0x9E3779B97F4A7C15 - 2**64  # the constants as signed 64-bit integers
MIXERS = (30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64)


class Stream(IntEnum):
    """Each use of a seed has its own numbers, so no test game is ever a training game."""

    TRAINING_GAMES = 0
    SELECTION_GAMES = 1
    TEST_GAMES = 2
    EXPLORATION = 3
    REPLAY = 4
    DRILLS = 5
    REWINDS = 6
    TARGET = 7
    LOSS = 8
    REWARD = 9


@dataclass
class Ahead:
    """Numbers that were made before they were asked for. They are the same either way."""

    numbers: Tensor | None = None
    at_once: int = 0  # to make whenever it runs out; not for use in a graph
    used: int = 0

    def forget(self) -> None:
        self.numbers = None


class Rng(nn.Module):
    def __init__(self, seed: int, stream: Stream) -> None:
        super().__init__()
        start = np.random.SeedSequence(seed, spawn_key=[stream]).generate_state(1, np.uint64)
        self.position = nn.Buffer(torch.from_numpy(start.view(np.int64)))
        self.ahead = Ahead()
        self.register_load_state_dict_post_hook(lambda rng, _: rng.ahead.forget())

    def integers(self, *shape: int) -> Tensor:
        """int64, uniform in [0, 2**63). The remainder by n picks one of n."""
        count, ahead = math.prod(shape), self.ahead
        if ahead.numbers is None or len(ahead.numbers) < count:
            ahead.numbers = _next_numbers({self: max(count, ahead.at_once)})
        numbers, ahead.numbers = ahead.numbers[:count], ahead.numbers[count:]
        self.position.add_((count * STRIDE + 2**63) % 2**64 - 2**63)
        ahead.used += count
        return numbers.view(shape)

    def uniform(self, *shape: int) -> Tensor:
        """float32, uniform in [0, 1)."""
        return (self.integers(*shape) >> 39) / 2**24


def drawing_ahead(function: Callable[[], None], owner: nn.Module) -> Callable[[], None]:
    """Before each call, makes in one batch as many numbers as the owner used in the last call.

    A batch takes as many operations as a single number.
    """
    every = [module for module in owner.modules() if isinstance(module, Rng)]
    counts: dict[Rng, int] = {}

    def call() -> None:
        nonlocal counts
        batches = _next_numbers(counts).split([*counts.values()]) if counts else ()
        for rng, numbers in zip(counts, batches, strict=True):
            rng.ahead.numbers = numbers
        for rng in every:
            rng.ahead.used = 0
        try:
            function()
        finally:
            for rng in every:
                rng.ahead.forget()
        counts = {rng: rng.ahead.used for rng in every if rng.ahead.used}

    return call


def _next_numbers(counts: dict[Rng, int]) -> Tensor:
    """Those of each in turn, in one row."""
    steps = torch.arange(1, max(counts.values()) + 1, device=next(iter(counts)).position.device)
    parts = [rng.position.add(steps[:count], alpha=STRIDE) for rng, count in counts.items()]
    bits = torch.cat(parts) if len(parts) > 1 else parts[0]
    for shift, factor in MIXERS:
        bits = _xorshift(bits, shift) * factor
    return _xorshift(bits, 31) & (2**63 - 1)


def _xorshift(bits: Tensor, shift: int) -> Tensor:
    return bits ^ ((bits >> shift) & (2 ** (64 - shift) - 1))  # the mask drops the sign's copies
