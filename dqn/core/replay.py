"""Experience replay that keeps each frame once."""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from dqn.core.machinery.sampler import Sampler
from game.arena import Step
from game.settings import Count, Settings, Share, Whole


class ReplaySettings(Settings):
    """Replay and returns."""

    replay_frames: Count = Field(200_000, frozen=True)
    """How many of the latest frames replay keeps (the buffer size)."""
    discount: Share = 0.96
    """The discount factor (gamma)."""
    n_step: Whole = Field(5, ge=1, le=100, frozen=True)
    """How many real rewards a target holds before the target network's value takes over."""
    cut_returns: bool = Field(False, frozen=True)
    """End an n-step return before a later action that was not greedy (Watkins's correction)."""


class Batch(NamedTuple):
    """B transitions of up to n steps."""

    stack: Tensor  # [B, frames, *frame shape]
    action: Tensor  # int64 [B]
    reward: Tensor  # float32 [B]: discounted, and summed over the steps
    discount: Tensor  # float32 [B]: the weight of next_stack's value; 0 after a terminal frame
    next_stack: Tensor  # like stack


class Replay(nn.Module):
    """A ring with a row for each step and a column for each game.

    A slot holds a frame, of any shape and dtype, and how its game arrived there: the action, the
    reward and whether the episode ended. Stacks and n-step returns are put together at sampling.
    An episode's last frame never starts a transition, but one that ran out of time is bootstrapped.
    """

    def __init__(self, settings: ReplaySettings, example_stacks: Tensor) -> None:
        super().__init__()
        self.games, self.n_step = len(example_stacks), settings.n_step
        self.history = example_stacks.shape[1] - 1  # earlier frames that a stack needs
        self.rows = settings.replay_frames // self.games

        def column(dtype: torch.dtype, *shape: int) -> Tensor:
            return nn.Buffer(torch.zeros(self.rows, self.games, *shape, dtype=dtype))

        self.frames = column(example_stacks.dtype, *example_stacks.shape[2:])
        self.action = column(torch.uint8)
        self.reward = column(torch.float32)
        self.terminal = column(torch.bool)
        self.last = column(torch.bool)
        self.age = column(torch.uint8)  # frames since the episode's first, at most `history`
        self.age.fill_(self.history)  # an empty replay may join games in mid-flight
        self.explored = column(torch.bool) if settings.cut_returns else None
        self.sampler = Sampler(self.rows, self.games)
        self.added = nn.Buffer(torch.zeros(1, dtype=torch.int64))  # rows, ever

        def table(values: object) -> Tensor:
            return nn.Buffer(torch.as_tensor(values), persistent=False)

        self.offsets = table([0, -1, -self.n_step, self.history])  # from the newest row; see `add`
        self.discounts = table([float(settings.discount) ** n for n in range(self.n_step + 1)])
        self.ahead = table(torch.arange(1, self.n_step + 1) - self.rows)  # below 0, it wraps round
        self.back = table(torch.arange(self.history, -1, -1))

    def add(
        self, action: Tensor, step: Step, frames: Tensor, priority: Tensor | int, greedy: Tensor
    ) -> None:
        """Stores what all games played and what came of it."""
        # One row now has its n steps of future, and one loses the oldest frame of its past.
        places = self.added + self.offsets
        rows = places % self.rows
        row, before, ripe, _ = rows.split(1)
        age = (self.age[before][0] + 1).clamp(max=self.history).masked_fill_(step.first, 0)
        self.last.index_copy_(0, before, self.last[before] | step.first)  # if it was cut off
        columns = self.frames, self.action, self.reward, self.terminal, self.last, self.age
        values = frames, action, step.reward, step.terminal, step.last, age
        for column, value in zip(columns, values, strict=True):
            column.index_copy_(0, row, value[None].to(column.dtype))
        if self.explored is not None:
            self.explored.index_copy_(0, row, (action != greedy)[None])

        usable = (self.age[ripe] <= places[2:3]).masked_fill_(self.last[ripe], False)
        self.sampler.set_rows(rows[2:], nn.functional.pad(usable * priority, (0, 0, 0, 1)))
        self.added.add_(1)

    def transitions(self, row: Tensor, game: Tensor) -> Batch:
        """The transitions that start at the given slots."""
        reward, discount, steps = self.returns(row, game)
        action = self.action[row + self.ahead[0], game].long()
        stack, next_stack = self.stacks(torch.stack([row, row + steps]) % self.rows, game)
        return Batch(stack, action, reward, discount, next_stack)

    def returns(self, row: Tensor, game: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Their `reward` and `discount`, as in `Batch`, and how many steps each one takes."""
        ahead = row[:, None] + self.ahead, game[:, None]  # [B, n]
        last = self.last[ahead]
        counts = last.cumsum(dim=1) == last  # no last frame came earlier
        if self.explored is not None:
            counts[:, 1:] &= self.explored[ahead][:, 1:].cumsum(dim=1) == 0
        reward = (self.reward[ahead] * counts * self.discounts[:-1]).sum(dim=1)
        steps, terminal = counts.sum(dim=1), (self.terminal[ahead] & counts).any(dim=1)
        return reward, self.discounts[steps].masked_fill_(terminal, 0), steps

    def stacks(self, row: Tensor, game: Tensor) -> Tensor:
        rows = (row[..., None] - self.back.minimum(self.age[row, game, None])) % self.rows
        slots = game[:, None].add(rows, alpha=self.games)
        return self.frames.flatten(0, 1).index_select(0, slots.flatten()).unflatten(0, slots.shape)
