"""The loss of each transition, [B], from its prediction and its TD target."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from game.settings import Real, Settings

SPREAD = 0.75  # a target's standard deviation, in bins
SPARE = 3  # bins beyond each end of the range, to hold that spread


class LossSettings(Settings):
    """The loss."""

    loss: str = "squared"
    """The loss: squared, huber, histogram, adaptive-histogram, c51, quantile, or your own."""
    value_range: tuple[Real, ...] = ()
    """The lowest and highest Q-value that the bins hold; by default, from the game's rewards."""


def squared(q: Tensor, targets: Tensor) -> Tensor:
    return (q - targets).square()


def huber(q: Tensor, targets: Tensor) -> Tensor:
    """Doubled, so that it equals the squared loss for errors up to 1 and their curves compare."""
    return 2 * functional.huber_loss(q, targets, reduction="none")


class Histogram(nn.Module):
    """Learns a value as a histogram over bins, by classification (Farebrother et al. 2024).

    A squared error hardly notices a rare disaster. Here that is mass in bins of its own.
    """

    takes_distributions = True

    def __init__(self, *, centres: Tensor) -> None:
        super().__init__()
        self.centres = self.latest_targets = centres.detach()  # the network saves them

    def forward(self, logits: Tensor, targets: Tensor, *_: object) -> Tensor:
        """The Kullback-Leibler divergence of each predicted histogram from its target's."""
        wanted, self.latest_targets = histograms(targets, self.centres), targets
        return (torch.xlogy(wanted, wanted) - wanted * logits.log_softmax(dim=1)).sum(dim=1)


def centres_over(low: float, high: float, bins: int) -> Tensor:
    width = (high - low or 1) / (bins - 2 * SPARE)
    return low + width * (torch.arange(bins) + 0.5 - SPARE)


def histograms(targets: Tensor, centres: Tensor) -> Tensor:
    """[B, bins]: each bin's share of a normal distribution around each target."""
    places = (targets[:, None] - centres[0]) / (centres[1] - centres[0])
    edges = torch.arange(-0.5, len(centres), device=centres.device)
    shares = torch.erf((edges - places.clamp(0, len(centres) - 1)) / (SPREAD * 2**0.5)).diff()
    return shares.clamp(min=0) / shares.sum(dim=1, keepdim=True)
