"""A network, a target, an exploration rule and a reward of your own. docs/extending.md explains.

flappy-dqn train --import examples/my_parts.py --features small --exploration softmax
"""

import math

import torch
from torch import nn

import dqn


@dqn.register("features", "small")
def small(shape, *, channels=16):
    """Two narrow convolutions. `shape` is (frames, height, width)."""
    return nn.Sequential(
        nn.Conv2d(shape[0], channels, kernel_size=8, stride=4),
        nn.ReLU(),
        nn.Conv2d(channels, channels, kernel_size=4, stride=2),
        nn.ReLU(),
    )


@dqn.register("target", "mellowmax", capturable=True)
def mellowmax(batch, q, networks, *, omega=50.0):
    """A soft maximum over the next state's Q-values (Asadi and Littman 2017)."""
    next_q = networks.target(batch.next_stack)
    next_value = ((omega * next_q).logsumexp(dim=1) - math.log(next_q.shape[1])) / omega
    return batch.reward + batch.discount * next_value


@dqn.register("exploration", "softmax")
def softmax(q, epsilon, *, log, temperature=0.02):
    """Samples each action in proportion to exp(Q / temperature), and logs the entropy."""
    policy = torch.distributions.Categorical(logits=q / temperature)
    log("entropy", policy.entropy())
    return policy.sample()


@dqn.register("reward", "flap-cost", capturable=True)
def flap_cost(step, action, *, cost_of_a_flap=0.05):
    """The game's own reward, less a little for each flap."""
    return step.reward - cost_of_a_flap * action
