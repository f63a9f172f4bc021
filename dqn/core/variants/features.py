"""First layers for other people's games."""

import math

import torch
from torch import Tensor, nn

from dqn.core.machinery.layers import Conv, Linear

CHANGE_GAIN = 8


def symlog(x: Tensor) -> Tensor:
    """Leaves small numbers nearly alone and tames large ones (Hafner et al. 2023)."""
    return x.sign() * x.abs().log1p()


class Motion(nn.Module):
    """For grey pictures: the convolutions of Mnih et al. (2015), over what changes between frames.

    A ball of one faint pixel is lost among bright walls, but stands alone in a difference.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.conv1 = Conv(shape[0], 32, kernel_size=8, stride=4)
        self.conv2 = Conv(32, 64, kernel_size=4, stride=2)
        self.conv3 = Conv(64, 64, kernel_size=3)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        newest = images[:, -1:]
        centred = newest - newest.mean(dim=(2, 3), keepdim=True)
        x = self.conv1(torch.cat([images.diff(dim=1) * CHANGE_GAIN, centred * 2], dim=1)).relu()
        x = self.conv3(self.conv2(x).relu()).relu()
        return x.permute(0, 2, 3, 1).flatten(1)


class Dense(nn.Module):
    """For a vector."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.layer = Linear(math.prod(shape), 256)

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(symlog(x.flatten(1))).relu()


class Grid(nn.Module):
    """For [N, channels, rows, columns]: one convolution, as in MinAtar (Young and Tian 2019)."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.conv = Conv(shape[0], 16, kernel_size=3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(symlog(x)).relu()
