"""Noisy networks (Fortunato et al. 2018): learned noise in the weights does the exploring."""

import torch
from torch import Tensor, nn

from dqn.core.exploration import EpsilonGreedy
from dqn.core.learner import Learner
from dqn.core.machinery.layers import Linear, linear
from dqn.core.network import QNetwork

FIRST_NOISE = 0.5  # sigma at the start, times the root of the layer's inputs


class NoisyLinear(Linear):
    """Its weight is `weight + weight_sigma * outer(output_noise, input_noise)`.

    The noise is 0 until it is drawn, and so it stays in the averaged network, which is the agent.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.weight_sigma = nn.Parameter(torch.full_like(self.weight, FIRST_NOISE / inputs**0.5))
        self.bias_sigma = nn.Parameter(torch.full_like(self.bias, FIRST_NOISE / inputs**0.5))
        self.noise = nn.Buffer(torch.zeros(inputs + outputs))

    def forward(self, x: Tensor) -> Tensor:
        input_noise, output_noise = self.noise.to(x).split([self.in_features, self.out_features])
        spread = linear(x * input_noise, self.weight_sigma.to(x), self.bias_sigma.to(x))
        return super().forward(x).addcmul(spread, output_noise)


def with_noisy_layers(network: QNetwork) -> QNetwork:
    network.hidden = NoisyLinear(network.hidden.in_features, network.hidden.out_features)
    network.head = NoisyLinear(network.head.in_features, network.head.out_features)
    return network


class Noisy(EpsilonGreedy):
    """Plays greedily on noisy values. All games share the noise, which is new in each update."""

    uses_epsilon = False  # except that at 1, as during `random_frames`, all play is random

    def forward(self, q: Tensor, epsilon: Tensor | float) -> Tensor:
        return super().forward(q, epsilon // 1)

    def after_update(self, learner: Learner) -> None:
        networks = learner.online, learner.target
        noises = [layer.get_buffer("noise") for n in networks for layer in (n.hidden, n.head)]
        sizes = [len(noise) for noise in noises]
        normal = torch.special.ndtri(self.rng.uniform(sum(sizes)).clamp(min=2**-25))
        for noise, new in zip(
            noises, (normal.sign() * normal.abs().sqrt()).split(sizes), strict=True
        ):
            noise.copy_(new)
