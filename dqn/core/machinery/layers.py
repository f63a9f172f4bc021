"""Layers that keep float32 weights, and compute in the precision of their input."""

import torch
from torch import Tensor, nn
from torch.nn import functional

HAS_MKL = torch.backends.mkl.is_available()
FEWEST_PRODUCTS = 2**22


class Conv(nn.Conv2d):
    bias: nn.Parameter

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.weight.to(x.dtype), self.bias.to(x.dtype)
        return functional.conv2d(x, weight, bias, self.stride, self.padding)


class Linear(nn.Linear):
    """On a CPU, a large matrix that is not learning is cast only when it has changed."""

    kept: tuple[object, Tensor] | None = None

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self._weight_for(x), self.bias.to(x.dtype))

    def _weight_for(self, x: Tensor) -> Tensor:
        weight = self.weight
        if weight.requires_grad or weight.dtype == x.dtype or not is_large_on_a_cpu(weight):
            return weight.to(x.dtype)
        if not self.kept or self.kept[0] != (weight._version, x.dtype):
            self.kept = (weight._version, x.dtype), weight.to(x.dtype)
        return self.kept[1]


@torch.no_grad()
def draw_weights(network: nn.Module, initialisation: str, seed: int) -> None:
    """Gives these layers their first weights; see `NetworkSettings.initialisation`."""
    generator = torch.Generator().manual_seed(seed)
    for layer in (module for module in network.modules() if isinstance(module, Conv | Linear)):
        if initialisation == "paper":
            nn.init.trunc_normal_(layer.weight, 0, 0.01, -0.02, 0.02, generator)
            layer.bias.fill_(0.01)
        else:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu", generator=generator)
            layer.bias.zero_()


def is_large_on_a_cpu(weights: Tensor) -> bool:
    """Then it pays to check whether work on them can be skipped, which a GPU's graph cannot do."""
    return weights.is_cpu and weights.numel() >= 2**18


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Torch gives float32 products to MKL, which has half the speed of a convolution on AMD."""
    goes_to_mkl = HAS_MKL and type(x) is Tensor and x.is_cpu and x.dtype == torch.float32
    if not goes_to_mkl or len(x) < 32 or len(x) * weight.numel() < FEWEST_PRODUCTS:
        return functional.linear(x, weight, bias)
    # The kernel is laid out anew in each call, so the smaller matrix takes that part.
    return (_convolved(x, weight) if len(x) > len(weight) else _convolved(weight, x).T) + bias


def _convolved(rows: Tensor, kernels: Tensor) -> Tensor:
    """`rows @ kernels.T`. The dilation changes nothing, but keeps torch from going back to MKL."""
    image, kernel = (
        rows[None, :, None].permute(0, 3, 1, 2),
        kernels[:, None, None].permute(0, 3, 1, 2),
    )
    return functional.conv2d(image, kernel, dilation=2).permute(0, 2, 3, 1).flatten(0, 2)
