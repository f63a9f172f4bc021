"""A value as a histogram over bins, learned by classification (Farebrother et al. 2024).

A squared error hardly notices a small chance of a crash. Here it is mass in bins of its own.
"""

import torch
from torch import Tensor

from game.flappy.rules import GRAZE_COST
from game.flappy.settings import FlappySettings

FEWEST_BINS, USUAL_BINS = 8, 32
SPREAD = 0.75  # a target's standard deviation, in bins
SPARE = 3  # bins beyond each end of the range, to hold that spread


def value_range(rules: FlappySettings, discount: float) -> tuple[float, float]:
    """Bounds on a return: each kind of reward as often as it can come, or not at all."""
    frames, pipes = (1 / (1 - discount**gap) for gap in (1, rules.pipe_spacing // rules.pipe_speed))
    totals = (
        rules.alive_reward * frames,
        (rules.point_reward - rules.alive_reward) * pipes,
        -GRAZE_COST * pipes * (rules.practice_margin > 0),
        rules.crash_reward,
    )
    return sum(min(total, 0) for total in totals), sum(max(total, 0) for total in totals)


def centres_over(low: float, high: float, bins: int) -> Tensor:
    width = (high - low or 1) / (bins - 2 * SPARE)
    return low + width * (torch.arange(bins) + 0.5 - SPARE)


def histograms(targets: Tensor, centres: Tensor) -> Tensor:
    """[B, bins]: each bin's share of a normal distribution around each target."""
    places = (targets[:, None] - centres[0]) / (centres[1] - centres[0])
    edges = torch.arange(-0.5, len(centres), device=centres.device)
    shares = torch.erf((edges - places.clamp(0, len(centres) - 1)) / (SPREAD * 2**0.5)).diff()
    return shares.clamp(min=0) / shares.sum(dim=1, keepdim=True)


def costs(logits: Tensor, targets: Tensor, centres: Tensor) -> Tensor:
    """The Kullback-Leibler divergence of each predicted histogram from its target's, [B]."""
    wanted = histograms(targets, centres)
    return (torch.xlogy(wanted, wanted) - wanted * logits.log_softmax(dim=1)).sum(dim=1)
