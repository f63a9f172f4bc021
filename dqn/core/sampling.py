"""Which transitions are replayed: any alike, or by priority (Schaul et al. 2016)."""

import torch
from pydantic import Field
from torch import Tensor, nn

from dqn.core.machinery.sampler import MOST, UNIT, Slots
from dqn.core.replay import Replay
from dqn.core.targets import taken
from game.rng import Rng
from game.settings import Settings, Share


class SamplingSettings(Settings):
    """Sampling from replay."""

    prioritised: bool = Field(False, frozen=True)
    """Prioritised replay: sample a transition more often the larger its last TD error was."""
    priorities_from_play: bool = Field(False, frozen=True)
    """With priorities: rank a new transition by its TD error in play, not above all others."""
    priority_exponent: Share = 0.6
    """With priorities: a transition's probability goes as its TD error to this power (alpha)."""


class UniformSampling(nn.Module):
    def __init__(self, rng: Rng) -> None:
        super().__init__()
        self.rng = rng

    def first_priority(self) -> Tensor | int:
        return 1

    def sample(self, replay: Replay, count: int) -> tuple[Slots, Tensor | None]:
        """Slots of replay, and their importance weights unless these are all 1."""
        return replay.sampler.pick(self.rng.integers(count)), None

    def watch(self, replay: Replay, q: Tensor, action: Tensor, max_q: Tensor) -> None:
        """Sees the Q-values of replay's newest frames, and the actions taken there."""

    def update_priorities(self, replay: Replay, slots: Slots, td_errors: Tensor) -> None:
        """Sees the TD errors of the slots that were just sampled."""


class PrioritisedSampling(UniformSampling):
    def __init__(self, rng: Rng, alpha: float, beta: Tensor | None) -> None:
        super().__init__(rng)
        self.alpha, self.beta = alpha, beta
        self.highest = nn.Buffer(torch.tensor(UNIT))  # of all priorities so far

    def first_priority(self) -> Tensor | int:
        return self.highest

    def sample(self, replay: Replay, count: int) -> tuple[Slots, Tensor | None]:
        slots, _ = super().sample(replay, count)
        if self.beta is None:
            return slots, None
        return slots, (slots.weight.amin() / slots.weight) ** self.beta

    def update_priorities(self, replay: Replay, slots: Slots, td_errors: Tensor) -> None:
        replay.sampler.set_slots(slots, priorities := self.priorities(td_errors))
        self.highest.clamp_(min=priorities.amax())

    def priorities(self, td_errors: Tensor) -> Tensor:
        """Whole numbers, never 0, which marks a slot that cannot be sampled."""
        return (td_errors.abs() ** self.alpha * UNIT).nan_to_num().clamp(1, MOST).round().int()


class PrioritiesFromPlay(PrioritisedSampling):
    """Gives a new transition its priority from the Q-values met in play (Horgan et al. 2018).

    When most frames are never replayed, the highest priority for each new one says nothing.
    """

    def __init__(self, rng: Rng, alpha: float, beta: Tensor | None, replay: Replay) -> None:
        super().__init__(rng, alpha, beta)
        self.chosen = nn.Buffer(torch.zeros(replay.n_step + 1, replay.games))  # oldest first
        self.best = nn.Buffer(torch.zeros_like(self.chosen))
        self.games = nn.Buffer(torch.arange(replay.games), persistent=False)

    def first_priority(self) -> int:
        return 1  # until `watch` sets it

    def watch(self, replay: Replay, q: Tensor, action: Tensor, max_q: Tensor) -> None:
        for kept, new in (self.chosen, taken(q, action)), (self.best, max_q):
            kept.copy_(torch.cat([kept[1:], new[None]]))
        row = (replay.added - (1 + replay.n_step)) % replay.rows  # its n steps are now complete
        reward, discount, steps = replay.returns(row, self.games)
        td_errors = self.chosen[0] - reward.addcmul(discount, self.best[steps, self.games])
        replay.sampler.set_rows(row, self.priorities(td_errors) * (replay.sampler.weights[row] > 0))

    def update_priorities(self, replay: Replay, slots: Slots, td_errors: Tensor) -> None:
        replay.sampler.set_slots(slots, self.priorities(td_errors))
