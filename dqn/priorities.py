"""Prioritised replay, the proportional kind (Schaul et al. 2016)."""

import torch
from torch import Tensor, nn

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
        """int64 [B]."""
        weights = (errors.abs() ** self.exponent * UNIT).nan_to_num().clamp(1, MOST).round().long()
        self.highest.copy_(self.highest.maximum(weights.amax()))
        return weights


def importance(slots: Slots, exponent: Tensor) -> Tensor:
    """What each drawn slot's cost counts for, at most 1. An exponent of 1 undoes all the bias."""
    return (slots.weight.amin() / slots.weight) ** exponent
