"""Lets one operation work on all of a network's weights, where each tensor would take its own."""

import torch
from torch import Tensor, nn

from dqn.core.machinery.layers import is_large_on_a_cpu

ALIGNMENT = 64  # each tensor starts at a multiple of this, as fast kernels expect


class Joined:
    """Moves a network's parameters into one vector, which they then share."""

    @torch.no_grad()
    def __init__(self, network: nn.Module) -> None:
        self.parameters = parameters = [*network.parameters()]
        sizes = [-(-parameter.numel() // ALIGNMENT) * ALIGNMENT for parameter in parameters]
        self.vector = parameters[0].new_zeros(sum(sizes))
        for parameter, part in zip(parameters, self.vector.split(sizes), strict=True):
            parameter.data = part.as_strided(parameter.shape, parameter.stride()).copy_(parameter)
        self.statistics = [*network.get_submodule("features").buffers()]  # such as batch norm's

    def move_towards(self, other: "Joined", share: Tensor | float) -> None:
        if is_large_on_a_cpu(self.vector) and share == 0:
            return
        self.vector.lerp_(other.vector, share)
        torch.autograd.graph.increment_version(self.parameters)  # see `layers.Linear`
        for ours, theirs in zip(self.statistics, other.statistics, strict=True):
            if ours.is_floating_point():
                ours.lerp_(theirs, share)
