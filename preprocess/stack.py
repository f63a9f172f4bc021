"""The last four frames of each game, which show the network motion."""

import torch
from torch import Tensor


def push(stacks: Tensor, frames: Tensor, first: Tensor) -> None:
    """Adds frames [N, ...] to stacks [N, 4, ...] in place, the newest last.

    Where `first` (bool [N]) is set, the frame begins an episode and fills its whole stack.
    """
    frames = frames[:, None]
    shifted = torch.cat([stacks[:, 1:], frames], dim=1)
    stacks.copy_(torch.where(first.view(-1, *[1] * (stacks.dim() - 1)), frames, shifted))
