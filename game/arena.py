"""N games in flight, each starting again when it ends."""

from typing import Generic, NamedTuple

import torch
from torch import Tensor, nn

from game.contract import Game, State
from game.dice import Dice
from game.scene import Scene


class Step(NamedTuple):
    """How each of N games arrived at its present frame."""

    reward: Tensor  # float32 [N]
    point: Tensor  # bool [N]
    terminal: Tensor  # bool [N]: the episode ended by the rules
    last: Tensor  # bool [N]: the episode ended, by the rules or by a time limit
    first: Tensor  # bool [N]: this step began an episode; it ignored the action and paid nothing


class Arena(nn.Module, Generic[State]):
    """A game restarts on the step after its last frame, so that frame is seen like any other.

    All games begin as if they had just ended: the first step starts them.
    """

    def __init__(self, game: Game[State], count: int, dice: Dice) -> None:
        super().__init__()
        self.game, self.count, self.dice = game, count, dice
        state = game.start(torch.zeros(count, game.draw_count, dtype=torch.int64))
        self.state_type = type(state)
        self.fields: tuple[str, ...] = state._fields  # type: ignore[attr-defined]
        for name, tensor in zip(self.fields, state, strict=True):
            self.register_buffer(name, tensor.clone(memory_format=torch.contiguous_format))
        self.ended = nn.Buffer(torch.ones(count, dtype=torch.bool))
        self.score = nn.Buffer(torch.zeros(count, dtype=torch.int64))  # points in this episode

    @property
    def state(self) -> State:
        return self.state_type(*(getattr(self, name) for name in self.fields))

    def scene(self) -> Scene:
        return self.game.scene(self.state)

    def step(self, action: Tensor) -> Step:
        """Plays int64 [N] actions, changing the state in place."""
        state, draws = self.state, self.dice.roll(self.count, self.game.draw_count)
        stepped, outcome = self.game.step(state, action, draws)
        first, playing = self.ended.clone(), ~self.ended
        for kept, new, moved in zip(state, self.game.start(draws), stepped, strict=True):
            kept.copy_(torch.where(first.view(-1, *[1] * (kept.dim() - 1)), new, moved))
        point, terminal = outcome.point & playing, outcome.terminal & playing
        last = terminal | (outcome.timeout & playing)
        self.ended.copy_(last)
        self.score.mul_(playing).add_(point)
        return Step(outcome.reward * playing, point, terminal, last, first)
