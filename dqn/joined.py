"""Lets one operation work on all of a network's weights, where each tensor would take its own."""

import torch
from torch import Tensor, nn

ALIGNMENT = 64  # each tensor starts at a multiple of this, as fast kernels expect


@torch.no_grad()
def joined(network: nn.Module) -> Tensor:
    """Moves the parameters into one vector, which they then share, and returns it."""
    parameters = [*network.parameters()]
    sizes = [-(-parameter.numel() // ALIGNMENT) * ALIGNMENT for parameter in parameters]
    vector = parameters[0].new_zeros(sum(sizes))
    for parameter, part in zip(parameters, vector.split(sizes), strict=True):
        parameter.data = part.as_strided(parameter.shape, parameter.stride()).copy_(parameter)
    return vector
