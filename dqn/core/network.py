"""The Q-network: a stack of frames in, one value for each action out."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from dqn.core.machinery import patches
from dqn.core.machinery.layers import Conv, Linear, draw_weights
from dqn.core.machinery.memory import MemorySettings, Seen
from game.settings import Real, Whole


class NetworkSettings(MemorySettings):
    """The network."""

    hidden_units: Whole = Field(512, ge=1, le=8192)
    """The width of the first fully connected layer."""
    layer_norm: bool = True
    """Normalise that layer, which allows a much higher learning rate."""
    dueling: bool = True
    """Split the last layer into a state's value and each action's advantage (Wang et al. 2016)."""
    bins: Whole = Field(0, ge=0, le=1024)
    """Each Q-value is the mean of a histogram with this many bins; 0 gives it as one number."""
    quantiles: Whole = Field(0, ge=0, le=1024)
    """Or it is the mean of this many quantiles, for the quantile loss."""
    noisy: bool = False
    """Give the fully connected layers learned noise, for the exploration noisy."""
    lit_value: Real = Field(1.0, gt=0, le=255)
    """The input value of a white pixel."""
    initialisation: Literal["he", "paper"] = "he"
    """he scales weights to their layer; paper is a truncated normal of 0.01, with biases 0.01."""


class Convolutions(nn.Module):
    """The paper's three convolutions, over images such as [N, 4, 80, 80]."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.conv1 = Conv(shape[0], 32, kernel_size=8, stride=4, padding=2)
        self.conv2 = Conv(32, 64, kernel_size=4, stride=2, padding=1)
        self.conv3 = Conv(64, 64, kernel_size=3, stride=1, padding=1)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        # Pooling before the ReLU gives the same result as after it, for a quarter of the ReLUs.
        return self.later_layers(functional.max_pool2d(self.conv1(images), 2).relu())

    def later_layers(self, x: Tensor) -> Tensor:
        x = self.conv2(x).relu()  # from [N, 32, 10, 10] to [N, 64, 5, 5]
        x = self.conv3(x).relu()  # [N, 64, 5, 5]
        return x.permute(0, 2, 3, 1).flatten(1)  # the order that is already in memory


class QNetwork(nn.Module):
    """`unpack` turns stored stacks into numbers, and `features` turns those into [N, size]."""

    def __init__(
        self,
        settings: NetworkSettings,
        unpack: nn.Module,
        features: nn.Module,
        size: int,
        actions: int,
    ) -> None:
        super().__init__()
        self.settings, self.unpack, self.features, bins = settings, unpack, features, settings.bins
        self.hidden = Linear(size, settings.hidden_units)
        self.norm = nn.LayerNorm(settings.hidden_units) if settings.layer_norm else nn.Identity()
        self.width = bins or settings.quantiles  # outputs for each action, if there are several
        self.head = Linear(settings.hidden_units, (actions + settings.dueling) * (self.width or 1))
        self.centres = nn.Buffer(torch.linspace(0, 1, bins)) if bins else None  # the bins' values

    def forward(self, stacks: Tensor) -> Tensor:
        """Q-values, float32 [N, actions]."""
        return self.values(self.outputs(stacks))

    def policy(self, seen: Seen) -> Tensor:
        return self(seen.stacks)  # the Q-values in play; a recurrent network also uses its memory

    def outputs(self, stacks: Tensor, training: bool = False) -> Tensor:
        """The Q-values, or [N, actions, width]: their histograms' logits, or their quantiles."""
        return self.decide(self.see(stacks, training))

    def see(self, stacks: Tensor, training: bool) -> Tensor:
        if type(self.features) is Convolutions and patches.pay_off(stacks, self.unpack):
            return self.features.later_layers(patches.first_layer(stacks, self))  # the same, faster
        return self.features.train(training)(self.unpack(stacks)).flatten(1)

    def decide(self, x: Tensor) -> Tensor:
        # float32 from here on: two actions' values often differ by less than bfloat16 resolves.
        out = self.head(self.norm(self.hidden(x).to(self.head.weight.dtype)).relu())
        if self.width:
            out = out.unflatten(1, (-1, self.width))
        if not self.settings.dueling:
            return out
        value, advantages = out.split([1, out.shape[1] - 1], dim=1)
        return value + advantages - advantages.mean(dim=1, keepdim=True)

    def values(self, outputs: Tensor) -> Tensor:
        if self.centres is not None:
            return outputs.softmax(dim=2) @ self.centres
        return outputs.mean(dim=2) if self.width else outputs

    @torch.no_grad()
    def initialise(self, seed: int) -> None:
        draw_weights(self, self.settings.initialisation, seed)
        if self.settings.initialisation == "he":
            self.head.weight.mul_(0.1)  # so that early targets are mostly reward, not noise
