"""The values that change over a run."""

import torch
from pydantic import Field
from torch import nn

from game.settings import Count, Frames, Real, Settings, Share


class ScheduleSettings(Settings):
    """The budget and its schedules."""

    frames: Count = 448_000
    """The budget: frames to play, over all games."""
    random_frames: Frames = 0
    """Frames at the start in which every action is random."""
    epsilon_start: Share = 0.1
    """The probability of a random action (epsilon) at first."""
    epsilon_end: Share = 0.001
    """Epsilon after its decay."""
    epsilon_decay_frames: Frames = 224_000
    """Epsilon falls linearly over this many frames from the start."""
    learning_rate: Real = Field(5e-4, gt=0, le=1e6)
    """The optimiser's step size (lr)."""
    rate_decay_frames: Frames = 224_000
    """The learning rate falls linearly over this many frames at the end of the budget."""
    rate_hold_frames: Frames = 0
    """The learning rate stops falling this many frames before the end."""
    rate_floor: Real = Field(0, ge=0)
    """The learning rate falls no lower than this."""
    importance_start: Share = 0.4
    """With priorities: the exponent of the importance weights (beta) at first."""
    importance_end: Share = 1
    """Beta at the end of the budget. 1 removes the priorities' bias, and 0 leaves all of it."""

    def epsilon_at(self, frame: int) -> float:
        left = share_left(frame, self.epsilon_decay_frames, self.epsilon_decay_frames)
        scheduled = self.epsilon_end + left * (self.epsilon_start - self.epsilon_end)
        return 1.0 if frame < self.random_frames else scheduled

    def learning_rate_at(self, frame: int) -> float:
        left = share_left(frame - 1, self.frames - self.rate_hold_frames, self.rate_decay_frames)
        return max(left * self.learning_rate, self.rate_floor)

    def beta_at(self, frame: int) -> float:
        left = share_left(frame, self.frames, self.frames)
        return self.importance_end - left * (self.importance_end - self.importance_start)


class Schedules(nn.Module):
    """Holds the present values as tensors, which a graph reads afresh in each tick."""

    def __init__(self, settings: ScheduleSettings, device: torch.device) -> None:
        super().__init__()
        self.settings, self.values = settings, torch.zeros(3, device=device)
        self.epsilon, self.learning_rate, self.beta = self.values

    def set(self, acting_frame: int, learning_frame: int) -> None:
        rate, beta = self.settings.learning_rate_at, self.settings.beta_at
        values = self.settings.epsilon_at(acting_frame), rate(learning_frame), beta(learning_frame)
        self.values.copy_(torch.tensor(values), non_blocking=True)


def share_left(frame: int, end_frame: int, over_frames: int) -> float:
    """1, then falling linearly over `over_frames` to reach 0 at `end_frame`."""
    return min(max((end_frame - frame) / max(over_frames, 1), 0), 1)
