"""The latest frames of each game, which show the network motion."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from preprocess.bits import images_of

FADING = np.array([45, 85, 140, 255]) / 255  # from the oldest frame to the newest


def push(stacks: Tensor, frames: Tensor, first: Tensor) -> None:
    """Adds frames [N, ...] to stacks [N, frames, ...] in place, the newest last.

    Where `first` (bool [N]) is set, the frame begins an episode and fills its whole stack.
    """
    both = torch.cat([stacks, frames[:, None]], dim=1).flatten(0, 1)
    places = torch.arange(len(both), device=both.device).view(len(stacks), -1)
    kept = torch.where(first[:, None], places[:, -1:], places[:, 1:])
    torch.index_select(both, 0, kept.flatten(), out=stacks.flatten(0, 1))


def overlaid(stack: Tensor) -> NDArray[np.uint8]:
    """One stack as one picture for people, the older frames fainter."""
    images = images_of(stack).numpy()
    flip = np.uint8(255 * (images.mean() > 200))  # on a bright background, dark things fade
    fading = np.interp(np.linspace(3, 0, len(images))[::-1], range(4), FADING)
    return ((images ^ flip) * fading[:, None, None]).max(axis=0).round().astype(np.uint8) ^ flip
