"""Losses that learn the whole distribution of the return, and not only its mean.

The target distribution is the next state's, discounted and moved so that its mean is the TD target.
Under Q-learning that is the usual reward + discount * Z', and it works with any other target too.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dqn.core.replay import Batch
from dqn.core.targets import Networks, taken


def next_outputs(batch: Batch, networks: Networks, double: bool) -> Tensor:
    """The target network's outputs for the best next action, [B, width]."""
    chooser = networks.online if double else networks.target
    action = chooser(batch.next_stack).argmax(dim=1)
    return taken(networks.target.outputs(batch.next_stack), action)


def moved(next_returns: Tensor, next_mean: Tensor, targets: Tensor, discount: Tensor) -> Tensor:
    return targets[:, None] + discount[:, None] * (next_returns - next_mean[:, None])


class Categorical(nn.Module):
    """C51 (Bellemare et al. 2017): probabilities on fixed atoms, which are the bins' centres."""

    takes_distributions = True

    def __init__(self, *, centres: Tensor, double: bool) -> None:
        super().__init__()
        self.centres, self.double_dqn = centres.detach(), double

    def forward(self, logits: Tensor, targets: Tensor, batch: Batch, networks: Networks) -> Tensor:
        """The cross-entropy."""
        probabilities = next_outputs(batch, networks, self.double_dqn).softmax(dim=1)
        atoms = moved(self.centres, probabilities @ self.centres, targets, batch.discount)
        wanted = (probabilities[:, :, None] * shares(atoms, self.centres)).sum(dim=1)
        return -(wanted * logits.log_softmax(dim=1)).sum(dim=1)


def shares(values: Tensor, centres: Tensor) -> Tensor:
    """[..., centres]: splits each value between its two neighbours, so that the mean is kept."""
    passed = ((values[..., None] - centres[:-1]) / centres.diff()).clamp(0, 1)
    return functional.pad(passed, (1, 0), value=1) - functional.pad(passed, (0, 1))


class Quantile(nn.Module):
    """QR-DQN (Dabney et al. 2018): evenly spaced quantiles, by the quantile Huber loss."""

    takes_distributions = True

    def __init__(self, *, double: bool) -> None:
        super().__init__()
        self.double_dqn = double

    def forward(self, values: Tensor, targets: Tensor, batch: Batch, networks: Networks) -> Tensor:
        later = next_outputs(batch, networks, self.double_dqn)
        samples = moved(later, later.mean(dim=1), targets, batch.discount)
        errors = samples[:, None, :] - values[:, :, None]  # [B, quantile, sample]
        count = values.shape[1]
        levels = (torch.arange(count, device=values.device)[:, None] + 0.5) / count
        huber = functional.huber_loss(errors, torch.zeros_like(errors), reduction="none")
        return (torch.where(errors < 0, 1 - levels, levels) * huber).mean(dim=2).sum(dim=1)
