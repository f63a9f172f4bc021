"""N games in flight, each starting again when it ends."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple

import torch
from torch import Tensor, nn

from game.contract import Game, State
from game.rng import Rng, Stream
from game.scene import Scene


class Step(NamedTuple):
    """How each of N games arrived at its present frame."""

    reward: Tensor  # float32 [N]
    point: Tensor  # bool [N]
    terminal: Tensor  # bool [N]: the episode ended by the rules
    last: Tensor  # bool [N]: the episode ended, by the rules or by a time limit
    first: Tensor  # bool [N]: this step began an episode; it ignored the action and paid nothing


class Games(nn.Module, ABC):
    """A game restarts on the step after its last frame, so that frame is seen like any other.

    All games begin as if they had just ended: the first step starts them.
    """

    def __init__(self, count: int, rng: Rng, score_type: torch.dtype, saved: bool) -> None:
        super().__init__()
        self.count, self.rng = count, rng
        self.ended = nn.Buffer(torch.ones(count, dtype=torch.bool), persistent=saved)
        self.score = nn.Buffer(torch.zeros(count, dtype=score_type), persistent=saved)

    @abstractmethod
    def step(self, action: Tensor) -> Step:
        """Plays int64 [N] actions."""

    def restock(self) -> None:
        """Host work between ticks. Most games have none."""

    def close(self) -> None:
        """Frees whatever the games hold. Ours hold nothing."""


class Arena(Games, Generic[State]):
    """Games under our own rules, their state changed in place. The score counts points."""

    def __init__(self, game: Game[State], count: int, rng: Rng, frame_skip: int = 1) -> None:
        super().__init__(count, rng, score_type=torch.int64, saved=True)
        self.game, self.frame_skip = game, frame_skip
        state = game.start(torch.zeros(count, game.draw_count, dtype=torch.int64))
        self.state_type = type(state)
        self.fields: tuple[str, ...] = state._fields  # type: ignore[attr-defined]
        for name, tensor in zip(self.fields, state, strict=True):
            self.register_buffer(name, tensor.clone(memory_format=torch.contiguous_format))

    @property
    def state(self) -> State:
        return self.state_type(*(getattr(self, name) for name in self.fields))

    def scene(self) -> Scene:
        return self.game.scene(self.state)

    def step(self, action: Tensor) -> Step:
        step = self._first_frame(action)
        for _ in range(self.frame_skip - 1):
            step = self._further_frame(action, step)
        return step

    def _first_frame(self, action: Tensor) -> Step:
        state, draws = self.state, self.rng.integers(self.count, self.game.draw_count)
        stepped, outcome = self.game.step(state, action, draws)
        first, playing = self.ended.clone(), ~self.ended
        self.put(first, self.game.start(draws), stepped)
        point, terminal = outcome.point & playing, outcome.terminal & playing
        last = terminal | (outcome.timeout & playing)
        self.ended.copy_(last)
        torch.addcmul(point, self.score, playing, out=self.score)
        return Step(outcome.reward * playing, point, terminal, last, first)

    def _further_frame(self, action: Tensor, so_far: Step) -> Step:
        """Repeats the action, except in the games that have just begun or ended."""
        state, draws = self.state, self.rng.integers(self.count, self.game.draw_count)
        stepped, outcome = self.game.step(state, action, draws)
        playing = ~(so_far.first | so_far.last)
        self.put(playing, stepped, state)
        point, terminal = outcome.point & playing, so_far.terminal | (outcome.terminal & playing)
        last = so_far.last | terminal | (outcome.timeout & playing)
        self.ended.copy_(last)
        self.score.add_(point)
        reward = so_far.reward + outcome.reward * playing
        return Step(reward, so_far.point | point, terminal, last, so_far.first)

    def put(self, which: Tensor, state: State, otherwise: State) -> None:
        for kept, new, other in zip(self.state, state, otherwise, strict=True):
            torch.where(which.view(-1, *[1] * (kept.dim() - 1)), new, other, out=kept)

    def restart(self, which: Tensor) -> None:
        """Starts some games, bool [N], without a step."""
        draws = self.rng.integers(self.count, self.game.draw_count)
        self.put(which, self.game.start(draws), self.state)
        self.ended.logical_and_(~which)
        self.score.mul_(~which)

    def reseed(self, seed: int, stream: Stream) -> None:
        """Makes the games that start from now on depend on this seed alone."""
        self.rng.load_state_dict(Rng(seed, stream).state_dict())
        self.game.reseed(seed)

    def restock(self) -> None:
        self.game.restock(self.state)
