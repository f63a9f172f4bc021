"""Sequences from the usual replay, for a network with memory (R2D2; Kapturowski et al. 2019).

Sampling picks a slot as usual, and the sequence is the frames that led up to it. The network starts
from the memory that it had when the first of them was played, and learns from all of them.
"""

from collections.abc import Callable
from typing import cast

import torch
from pydantic import Field
from torch import Tensor, nn

from dqn.core.machinery.sampler import Slots
from dqn.core.replay import Batch, Replay, ReplaySettings
from dqn.core.sampling import UniformSampling
from dqn.core.variants.recurrent import Sequences
from game.arena import Step
from game.settings import Settings, Whole


class SequenceSettings(Settings):
    """Learning with memory."""

    sequence_length: Whole = Field(4, ge=1, le=1_024)
    """With memory: how many frames in a row are replayed. It must divide batch_size."""


class SequenceReplay(Replay):
    """Also keeps each frame's memory, which `past` returns for the games in play."""

    def __init__(
        self, settings: ReplaySettings, stacks: Tensor, past: Callable[[], Tensor], length: int
    ) -> None:
        super().__init__(settings, stacks)
        self.present_past, self.length = past, length
        self.past = nn.Buffer(torch.zeros(self.rows, *past().shape, dtype=torch.float16))

    def add(
        self, action: Tensor, step: Step, frames: Tensor, priority: Tensor | int, greedy: Tensor
    ) -> None:
        self.past.index_copy_(0, self.added % self.rows, self.present_past()[None].half())
        super().add(action, step, frames, priority, greedy)

    def transitions(self, row: Tensor, game: Tensor) -> Batch:
        """Takes the slots of B sequences, as `SequenceSampling` lays them out."""
        reward, discount, steps = self.returns(row, game)
        action = self.action[row + self.ahead[0], game].long()

        count, length = len(row) // self.length, self.length
        offsets = torch.arange(length + self.n_step, device=row.device)[:, None]
        rows, game = (row[:count] + offsets) % self.rows, game[:count]
        stacks, past = self.stacks(rows, game), self.past[rows, game].float()
        # No transition leads out of an episode's last frame, or from the newest to the oldest.
        restarts = self.sampler.weights[rows - 1, game] == 0
        places = torch.arange(len(row), device=row.device)
        now = Sequences(stacks[:length], past[:length], restarts[:length], places)
        later = Sequences(stacks, past, restarts, places + steps * count)
        return Batch(cast(Tensor, now), action, reward, discount, cast(Tensor, later))


class SequenceSampling(UniformSampling):
    """Lets another sampling pick the sequences' ends. Slots are in the order [length, B]."""

    def __init__(self, ends: UniformSampling, length: int) -> None:
        nn.Module.__init__(self)
        self.ends, self.length = ends, length

    def first_priority(self) -> Tensor | int:
        return self.ends.first_priority()

    def watch(self, replay: Replay, q: Tensor, action: Tensor, max_q: Tensor) -> None:
        self.ends.watch(replay, q, action, max_q)

    def sample(self, replay: Replay, count: int) -> tuple[Slots, Tensor]:
        """A slot that starts no transition gets the importance 0."""
        ends, importance = self.ends.sample(replay, count // self.length)
        back = torch.arange(1 - self.length, 1, device=ends.row.device)[:, None]
        rows = (ends.row + back) % replay.rows
        weights = replay.sampler.weights[rows, ends.column]
        importance = (weights > 0) * (1.0 if importance is None else importance)
        slots = Slots(rows.flatten(), ends.column.repeat(self.length), weights.flatten())
        return slots, importance.flatten()

    def update_priorities(self, replay: Replay, slots: Slots, td_errors: Tensor) -> None:
        """A slot that starts no transition keeps the priority 0: its sequence's end replaces it."""
        usable = slots.weight.view(self.length, -1) > 0
        row, td_errors = (
            torch.where(usable, each.view_as(usable), each.view_as(usable)[-1]).flatten()
            for each in (slots.row, td_errors)
        )
        self.ends.update_priorities(replay, slots._replace(row=row), td_errors)
