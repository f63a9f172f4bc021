"""Games as an agent meets them: actions in, stacks of frames out."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from game.arena import Arena, Games, Step
from preprocess.bits import STACK_FRAMES
from preprocess.pipeline import PictureFrames
from preprocess.stack import push


class Environment(nn.Module):
    """`observe` turns what `source` returns, such as the arena's scene, into one frame a game."""

    def __init__(self, arena: Games, observe: nn.Module, source: Callable[[], Any]) -> None:
        super().__init__()
        self.arena, self.observe, self.source = arena, observe, source
        self.stacks = nn.Buffer(torch.stack([observe(source())] * STACK_FRAMES, dim=1))

    @property
    def frames(self) -> Tensor:
        return self.stacks[:, -1]

    @property
    def own_arena(self) -> Arena[Any]:
        """The arena, for code that needs the state of one of our own games."""
        assert isinstance(self.arena, Arena)
        return self.arena

    @property
    def needs_host(self) -> bool:
        """Whether a step does work that a CUDA graph cannot hold."""
        return any(isinstance(module, PictureFrames) for module in self.observe.modules())

    def step(self, action: Tensor) -> Step:
        step = self.arena.step(action)
        push(self.stacks, self._look(), step.first)
        return step

    def restart(self, which: Tensor) -> None:
        """Starts some games again now, while the others stand still."""
        self.own_arena.restart(which)
        self.stacks[which] = self._look()[which, None]

    def _look(self) -> Tensor:
        return self.observe(self.source()).to(self.stacks.device)
