"""Experience replay that keeps each frame once."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from dqn.sampler import Sampler
from game.arena import Step
from preprocess.bits import STACK_FRAMES

HISTORY = STACK_FRAMES - 1  # earlier frames that a stack needs


class Batch(NamedTuple):
    """B transitions of up to n steps."""

    stack: Tensor  # [B, 4, *frame shape]
    action: Tensor  # int64 [B]
    reward: Tensor  # float32 [B]: discounted, and summed over the steps
    discount: Tensor  # float32 [B]: the weight of next_stack's value; 0 after a terminal frame
    next_stack: Tensor  # [B, 4, *frame shape]


class Replay(nn.Module):
    """A ring with a row for each step and a column for each game.

    A slot holds a frame, of any shape and dtype, and how its game arrived there: the action, the
    reward and whether the episode ended. Stacks and n-step returns are put together at sampling.
    An episode's last frame never starts a transition, but one that ran out of time is bootstrapped.
    With `cuts`, a return also stops before a later action that was not greedy (Watkins 1989).
    """

    def __init__(
        self, rows: int, example_frames: Tensor, n_step: int, discount: float, cuts: bool = False
    ) -> None:
        super().__init__()
        self.rows, self.games, self.n_step = rows, len(example_frames), n_step
        powers = [discount**steps for steps in range(n_step + 1)]
        self.discounts = nn.Buffer(torch.tensor(powers, dtype=torch.float32), persistent=False)

        def column(dtype: torch.dtype, *shape: int) -> Tensor:
            return nn.Buffer(torch.zeros(rows, self.games, *shape, dtype=dtype))

        self.frames = column(example_frames.dtype, *example_frames.shape[1:])
        self.action = column(torch.uint8)
        self.reward = column(torch.float32)
        self.terminal = column(torch.bool)
        self.last = column(torch.bool)
        self.age = column(torch.uint8)  # frames since the episode's first, at most HISTORY
        self.age.fill_(HISTORY)  # an empty replay may join games in mid-flight
        self.explored = column(torch.bool) if cuts else None
        self.sampler = Sampler(rows, self.games)
        self.added = nn.Buffer(torch.zeros(1, dtype=torch.int64))  # rows, ever

    @staticmethod
    def fewest_rows(n_step: int) -> int:
        """Enough for two whole transitions in a row, of which one at least can be sampled."""
        return HISTORY + n_step + 2

    def add(
        self,
        action: Tensor,
        step: Step,
        frames: Tensor,
        weight: Tensor | int = 1,
        explored: Tensor | None = None,
    ) -> None:
        """Stores what all games played and what came of it, to be drawn with this `weight`."""
        row = self.added % self.rows
        before = (row - 1) % self.rows
        age = (self.age[before][0] + 1).clamp(max=HISTORY) * ~step.first
        self.last.index_copy_(0, before, self.last[before] | step.first)  # if it was cut off
        for stored, new in (
            (self.frames, frames),
            (self.action, action),
            (self.reward, step.reward),
            (self.terminal, step.terminal),
            (self.last, step.last),
            (self.age, age),
            (self.explored, explored),
        ):
            if stored is not None and new is not None:
                stored.index_copy_(0, row, new[None].to(stored.dtype))

        # One row now has its n steps of future, and one has lost the oldest frame of its past.
        ripe = self.added - self.n_step
        ripe_row, stale_row = ripe % self.rows, (row + HISTORY) % self.rows
        usable = ~self.last[ripe_row] & (self.age[ripe_row] <= ripe)
        weights = torch.cat([usable, torch.zeros_like(usable)]) * weight
        self.sampler.set_rows(torch.cat([ripe_row, stale_row]), weights)
        self.added.add_(1)

    def transitions(self, row: Tensor, game: Tensor) -> Batch:
        """The transitions that start at the given slots."""
        reward, discount, steps = self.returns(row, game)
        action = self.action[(row + 1) % self.rows, game].long()
        next_stack = self._stacks((row + steps) % self.rows, game)
        return Batch(self._stacks(row, game), action, reward, discount, next_stack)

    def returns(self, row: Tensor, game: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Their `reward` and `discount`, as in `Batch`, and how many steps each one takes."""
        delays = torch.arange(self.n_step, device=row.device)
        ahead = (row[:, None] + 1 + delays) % self.rows, game[:, None]  # [B, n]
        last = self.last[ahead].long()
        counts = last.cumsum(dim=1) == last  # no last frame came earlier
        if self.explored is not None:
            counts &= (self.explored[ahead] & (delays > 0)).cumsum(dim=1) == 0
        reward = (self.reward[ahead] * counts * self.discounts[:-1]).sum(dim=1)
        steps = counts.sum(dim=1)
        goes_on = ~self.terminal[(row + steps) % self.rows, game]
        return reward, self.discounts[steps] * goes_on, steps

    def _stacks(self, row: Tensor, game: Tensor) -> Tensor:
        back = torch.arange(HISTORY, -1, -1, device=row.device).minimum(self.age[row, game, None])
        slots = (row[:, None] - back) % self.rows * self.games + game[:, None]
        frames = self.frames.flatten(0, 1).index_select(0, slots.flatten())
        return frames.unflatten(0, (-1, STACK_FRAMES))
