"""The last four frames of each game, which show the network motion."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from preprocess.bits import images_of

FADING = np.array([45, 85, 140, 255]) / 255  # from the oldest frame to the newest


def push(stacks: Tensor, frames: Tensor, first: Tensor) -> None:
    """Adds frames [N, ...] to stacks [N, 4, ...] in place, the newest last.

    Where `first` (bool [N]) is set, the frame begins an episode and fills its whole stack.
    """
    five = torch.cat([stacks, frames[:, None]], dim=1).flatten(0, 1)
    places = torch.arange(len(five), device=five.device).view(len(stacks), -1)
    kept = torch.where(first[:, None], places[:, -1:], places[:, 1:])
    torch.index_select(five, 0, kept.flatten(), out=stacks.flatten(0, 1))


def overlaid(stack: Tensor) -> NDArray[np.uint8]:
    """One stack as one picture for people, [80, 80], the older frames fainter."""
    images = images_of(stack).numpy()
    flip = np.uint8(255 * (images.mean() > 200))  # on a bright background, dark things fade
    return ((images ^ flip) * FADING[:, None, None]).max(axis=0).round().astype(np.uint8) ^ flip
