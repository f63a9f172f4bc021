"""First layers for other people's games."""

import math

from torch import Tensor, nn

from dqn.core.machinery.layers import Conv, Linear
from dqn.core.network import Convolutions

CONTRAST = 4


def symlog(x: Tensor) -> Tensor:
    """Leaves small numbers nearly alone and tames large ones (Hafner et al. 2023)."""
    return x.sign() * x.abs().log1p()


class Centred(Convolutions):
    """For grey pictures: the background becomes about 0, and all else stands out more."""

    def forward(self, images: Tensor) -> Tensor:
        brightness = images[:, -1:, ::4, ::4].mean(dim=(2, 3), keepdim=True)
        return super().forward((-CONTRAST * brightness).add(images, alpha=CONTRAST))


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
