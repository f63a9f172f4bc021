"""Prioritised replay, the proportional kind (Schaul et al. 2016)."""

import torch
from torch import Tensor, nn

from dqn.replay import Replay
from dqn.sampler import Slots

UNIT = 2**12  # the sampler's whole-number weight for an error of 1
MOST = 2**30


class Priorities(nn.Module):
    """Turns errors into the sampler's weights. No weight is 0, which marks an unusable slot."""

    def __init__(self, exponent: float) -> None:
        super().__init__()
        self.exponent = exponent
        self.highest = nn.Buffer(torch.tensor(UNIT))  # so far; a new transition gets this weight

    def forward(self, errors: Tensor) -> Tensor:
        """int32 [B]."""
        return (errors.abs() ** self.exponent * UNIT).nan_to_num().clamp(1, MOST).round().int()


class PlayedValues(nn.Module):
    """Gives a new transition its first priority from the Q-values met in play (Horgan et al. 2018).

    When most frames are never replayed, the highest priority for each new one says nothing.
    """

    def __init__(self, games: int, n_step: int) -> None:
        super().__init__()
        self.chosen = nn.Buffer(torch.zeros(n_step + 1, games))  # oldest first
        self.best = nn.Buffer(torch.zeros_like(self.chosen))
        self.games = nn.Buffer(torch.arange(games), persistent=False)

    def forward(self, chosen: Tensor, best: Tensor, replay: Replay, priorities: Priorities) -> None:
        """Takes the values of replay's newest frames, which complete the row n steps back."""
        for kept, new in (self.chosen, chosen), (self.best, best):
            kept.copy_(torch.cat([kept[1:], new[None]]))
        row = (replay.added - (1 + replay.n_step)) % replay.rows
        reward, discount, steps = replay.returns(row, self.games)
        errors = self.chosen[0] - reward.addcmul(discount, self.best[steps, self.games])
        replay.sampler.set_rows(row, priorities(errors) * (replay.sampler.weights[row] > 0))


def importance(slots: Slots, exponent: Tensor) -> Tensor:
    """What each drawn slot's cost counts for, at most 1. An exponent of 1 undoes all the bias."""
    return (slots.weight.amin() / slots.weight) ** exponent
