"""Games as an agent meets them: actions in, stacks of frames out."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from game.arena import Arena, Step
from preprocess.bits import STACK_FRAMES
from preprocess.stack import push


class Environment(nn.Module):
    """`observe` turns what `source` returns, such as the arena's scene, into one frame a game."""

    def __init__(self, arena: Arena[Any], observe: nn.Module, source: Callable[[], Any]) -> None:
        super().__init__()
        self.arena, self.observe, self.source = arena, observe, source
        self.stacks = nn.Buffer(torch.stack([observe(source())] * STACK_FRAMES, dim=1))

    @property
    def frames(self) -> Tensor:
        return self.stacks[:, -1]

    def step(self, action: Tensor) -> Step:
        step = self.arena.step(action)
        push(self.stacks, self.observe(self.source()), step.first)
        return step
