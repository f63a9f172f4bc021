"""The Q-network: a stack of frames in, one value for each action out."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from dqn import patches
from game.settings import Real, Settings, Whole
from preprocess.bits import STACK_FRAMES, Shades, Unpack


class NetworkSettings(Settings):
    """The network."""

    hidden_units: Whole = Field(512, ge=1, le=8192)
    """The width of the first fully connected layer."""
    layer_norm: bool = True
    """Normalise that layer, which lets the learning rate be hundreds of times the paper's."""
    dueling: bool = True
    """Split the last layer into a state's value and each action's advantage (Wang et al. 2016)."""
    bins: Whole = Field(0, ge=0, le=1024)
    """Each value is the mean of a histogram with this many bins; 0 gives it as one number."""
    lit_value: Real = Field(1.0, gt=0, le=255)
    """What a lit pixel feeds the network."""
    initialisation: Literal["he", "paper"] = "he"
    """`he` scales weights to their layer; `paper` is a truncated normal of 0.01, biases 0.01."""


class Conv(nn.Conv2d):
    """Keeps float32 weights, and computes in the precision of its input."""

    def forward(self, x: Tensor) -> Tensor:
        assert self.bias is not None
        weight, bias = self.weight.to(x.dtype), self.bias.to(x.dtype)
        return functional.conv2d(x, weight, bias, self.stride, self.padding)


class Linear(nn.Linear):
    """Keeps float32 weights, and computes in the precision of its input."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight.to(x.dtype), self.bias.to(x.dtype))


class PixelFeatures(nn.Module):
    """The paper's three convolutions, over uint8 stacks: packed [N, 4, 80, 10], or grey."""

    size = 5 * 5 * 64

    def __init__(self, lit_value: float, precision: torch.dtype, grey: bool) -> None:
        super().__init__()
        self.unpack: nn.Module = (Shades if grey else Unpack)(lit_value, precision)
        self.conv1 = Conv(STACK_FRAMES, 32, kernel_size=8, stride=4, padding=2)
        self.conv2 = Conv(32, 64, kernel_size=4, stride=2, padding=1)
        self.conv3 = Conv(64, 64, kernel_size=3, stride=1, padding=1)
        self.to(memory_format=torch.channels_last)

    def forward(self, stacks: Tensor) -> Tensor:
        x = self.first_layer(stacks)  # [N, 32, 10, 10]
        x = self.conv2(x).relu()  # [N, 64, 5, 5]
        x = self.conv3(x).relu()  # [N, 64, 5, 5]
        return x.permute(0, 2, 3, 1).flatten(1)  # the order that is already in memory

    def first_layer(self, stacks: Tensor) -> Tensor:
        unpack = self.unpack
        if isinstance(unpack, Unpack) and stacks.is_cpu and len(stacks) >= patches.FEWEST_STACKS:
            return patches.pooled_convolution(stacks, unpack.values, *self.conv1.parameters())
        # Pooling before the ReLU gives the same result as after it, for a quarter of the ReLUs.
        return functional.max_pool2d(self.conv1(unpack(stacks)), 2).relu()


class CoordinateFeatures(nn.Module):
    """One layer over the last two places in stacks uint8 [N, 4, 2], each number one-hot.

    Tiles on the two sides of a wall have unrelated values, which two plain numbers would blur.
    """

    size = 256

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.axis = nn.Buffer(torch.tensor([0] * rows + [1] * columns), persistent=False)
        self.index = nn.Buffer(torch.tensor([*range(rows), *range(columns)]), persistent=False)
        self.layer = Linear(2 * (rows + columns), self.size)

    def forward(self, stacks: Tensor) -> Tensor:
        return self.layer((stacks[:, -2:, self.axis] == self.index).flatten(1).float()).relu()


class QNetwork(nn.Module):
    def __init__(
        self, features: PixelFeatures | CoordinateFeatures, settings: NetworkSettings, actions: int
    ) -> None:
        super().__init__()
        self.settings, bins = settings, settings.bins
        self.features = features
        self.hidden = Linear(features.size, settings.hidden_units)
        self.norm = nn.LayerNorm(settings.hidden_units) if settings.layer_norm else nn.Identity()
        self.head = Linear(settings.hidden_units, (actions + settings.dueling) * (bins or 1))
        self.centres = nn.Buffer(torch.linspace(0, 1, bins)) if bins else None  # see Learner

    def forward(self, stacks: Tensor) -> Tensor:
        """Q-values, float32 [N, actions]."""
        return self.values(self.outputs(stacks))

    def outputs(self, stacks: Tensor) -> Tensor:
        """The Q-values or, with bins, their histograms' logits, [N, actions, bins]."""
        # float32 from here on: two actions' values often differ by less than bfloat16 resolves.
        x = self.hidden(self.features(stacks)).to(self.head.weight.dtype)
        out = self.head(self.norm(x).relu())
        if self.settings.bins:
            out = out.unflatten(1, (-1, self.settings.bins))
        if not self.settings.dueling:
            return out
        value, advantages = out.split([1, out.shape[1] - 1], dim=1)
        return value + advantages - advantages.mean(dim=1, keepdim=True)

    def values(self, outputs: Tensor) -> Tensor:
        return outputs if self.centres is None else outputs.softmax(2) @ self.centres

    def layers(self) -> list[Conv | Linear]:
        return [module for module in self.modules() if isinstance(module, Conv | Linear)]

    @torch.no_grad()
    def initialise(self, seed: int) -> None:
        generator = torch.Generator().manual_seed(seed)
        for layer in self.layers():
            assert layer.bias is not None
            if self.settings.initialisation == "paper":
                nn.init.trunc_normal_(layer.weight, 0, 0.01, -0.02, 0.02, generator)
                layer.bias.fill_(0.01)
            else:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu", generator=generator)
                layer.bias.zero_()
        if self.settings.initialisation == "he":
            self.head.weight.mul_(0.1)  # so that early targets are mostly reward, not noise
