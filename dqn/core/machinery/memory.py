"""What a recurrent network carries from one frame to the next, in each game."""

from typing import Protocol

import torch
from pydantic import Field
from torch import Tensor, nn

from dqn.core.machinery.visits import Visits
from game.settings import Settings, Whole


class MemorySettings(Settings):
    """The network's memory."""

    memory_units: Whole = Field(0, ge=0, le=4096)
    """The width of a recurrent layer (GRU), which remembers earlier frames. 0 means none."""
    recall_frames: Whole = Field(0, ge=0, le=4096)
    """With memory: search this many past frames for the present one, and tell the network."""

    def cue_count(self, actions: int) -> int:
        return 3 * actions if self.recall_frames else actions


class Memory(nn.Module):
    """`past` holds the network's state after the previous frame, and then some cues.

    These are the last action, one-hot, and with recall the logs of the two counts from `Visits`.
    The network reads `past` and writes `state`, so it may look at a frame any number of times.
    """

    def __init__(self, settings: MemorySettings, example_frames: Tensor, actions: int) -> None:
        super().__init__()
        games, units, recall = len(example_frames), settings.memory_units, settings.recall_frames
        self.past = nn.Buffer(torch.zeros(games, units + settings.cue_count(actions)))
        self.state = nn.Buffer(torch.zeros(games, units), persistent=False)
        self.actions = nn.Buffer(torch.arange(actions), persistent=False)
        self.visits = Visits(example_frames, actions, recall) if recall else None

    def advance(self, action: Tensor, frames: Tensor, first: Tensor) -> None:
        """Takes the move that led to these frames. An episode's first frame has no past."""
        counts = self.visits(action, frames, first) if self.visits else ()
        cues = (action[:, None] == self.actions).float(), *(each.log1p() for each in counts)
        torch.cat([self.state, *cues], dim=1, out=self.past).masked_fill_(first[:, None], 0)


class Seen(Protocol):
    """All that a network may act on, for N games. An environment has it, and so does an agent."""

    @property
    def stacks(self) -> Tensor: ...

    @property
    def memory(self) -> Memory | None: ...
