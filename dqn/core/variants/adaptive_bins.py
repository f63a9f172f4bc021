"""The histogram loss for a game whose values are not known beforehand.

No return exceeds the largest reward over 1 - discount. The bins span that range, narrow near 0 and
ever wider away from it, and they stretch whenever a larger reward is seen. Stretching scales all
Q-values alike, so it leaves the best action alone.
"""

import math

import torch
from torch import Tensor, nn

from dqn.core.losses import SPREAD, Histogram, centres_over
from game.arena import Step

KNEE = 0.5  # in largest rewards: the bins are evenly spaced below about this
LONGEST_HORIZON = 1_000


def even_centres(discount: float, bins: int) -> Tensor:
    """The bins' centres, after the arcsinh that makes them evenly spaced."""
    top = math.asinh(1 / max(1 - discount, 1 / LONGEST_HORIZON) / KNEE)
    return centres_over(-top, top, bins)


def shrinkage(even: Tensor) -> float:
    """Spreading a target raises the mean of its sinh. Centres smaller by this factor undo that."""
    return math.exp(-(SPREAD**2 + 1 / 12) * float(even[1] - even[0]) ** 2 / 2)


class AdaptiveHistogram(Histogram):
    def __init__(self, *, centres: Tensor, discount: float) -> None:
        even = even_centres(discount, len(centres))
        super().__init__(centres=even.to(centres.device))
        self.top, self.knees_to_top = centres.detach()[-1], math.sinh(even[-1]) * shrinkage(even)

    def forward(self, logits: Tensor, targets: Tensor, *_: object) -> Tensor:
        return super().forward(logits, (targets * self.knees_to_top / self.top).asinh())


class StretchingBins(nn.Module):
    """Stands in for the reward part, which it calls, so that it sees every reward."""

    def __init__(self, reward: nn.Module, centres: list[Tensor], discount: float) -> None:
        super().__init__()
        even = even_centres(discount, len(centres[0]))
        self.reward, self.centres = reward, [each.detach() for each in centres]
        self.unit = nn.Buffer(KNEE * shrinkage(even) * even.sinh(), persistent=False)
        self.largest = nn.Buffer(torch.tensor(2.0**-30))

    def forward(self, step: Step, action: Tensor) -> Tensor:
        reward = self.reward(step, action)
        self.largest.clamp_(min=reward.abs().amax())
        for centres in self.centres:
            torch.mul(self.unit, self.largest, out=centres)
        return reward
