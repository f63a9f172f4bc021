"""Games as an agent meets them: actions in, stacks of frames out."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from dqn.core.machinery.memory import Memory
from game.arena import Arena, Games, Step
from preprocess.bits import STACK_FRAMES
from preprocess.stack import push


class Environment(nn.Module):
    """`observe` turns what `source` returns, such as the arena's scene, into one frame a game."""

    def __init__(
        self,
        arena: Games,
        observe: nn.Module,
        source: Callable[[], Any],
        needs_host: bool = False,
        stack_frames: int = STACK_FRAMES,
    ) -> None:
        super().__init__()
        self.arena, self.observe, self.source = arena, observe, source
        self.needs_host = needs_host  # whether a step does work that a CUDA graph cannot hold
        self.stacks = nn.Buffer(torch.stack([observe(source())] * stack_frames, dim=1))
        self.memory: Memory | None = None  # only for a recurrent network

    @property
    def frames(self) -> Tensor:
        return self.stacks[:, -1]

    @property
    def own_arena(self) -> Arena[Any]:
        """The arena, for code that needs the state of one of our own games."""
        assert isinstance(self.arena, Arena)
        return self.arena

    def step(self, action: Tensor) -> Step:
        step = self.arena.step(action)
        push(self.stacks, self._look(), step.first)
        if self.memory:
            self.memory.advance(action, self.frames, step.first)
        return step

    def restart(self, which: Tensor) -> None:
        """Starts some games again now, while the others stand still."""
        assert not self.memory
        self.own_arena.restart(which)
        self.stacks[which] = self._look()[which, None]

    def snapshots(self) -> Tensor:
        """Each game's state, stack and memory, as one row of whole numbers."""
        return torch.cat(self._columns(), dim=1)

    def restore(self, snapshots: Tensor) -> None:
        columns = self._columns()
        parts = snapshots.split([column.shape[1] for column in columns], dim=1)
        for column, part in zip(columns, parts, strict=True):
            column.copy_(part)

    def _columns(self) -> list[Tensor]:
        remembered = self.memory.state_dict().values() if self.memory else ()
        tensors = *self.own_arena.state, self.stacks, *remembered
        unit = torch.uint8 if any(tensor[0].nbytes % 8 for tensor in tensors) else torch.int64
        return [tensor.view(len(tensor), -1).view(unit) for tensor in tensors]

    def _look(self) -> Tensor:
        return self.observe(self.source()).to(self.stacks.device)
