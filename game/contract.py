"""What every game provides."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

from torch import Tensor, nn

from game.scene import Scene, Sheet

State = TypeVar("State", bound=tuple[Tensor, ...])  # a NamedTuple of int64 [N, ...]


class Outcome(NamedTuple):
    """What one step did to each of N games."""

    reward: Tensor  # float32 [N]
    point: Tensor  # bool [N]: passed a pipe, or found a treasure
    terminal: Tensor  # bool [N]: the episode ended by the rules, and nothing more can be earned
    timeout: Tensor  # bool [N]: the episode was cut short, though the game could have gone on


class Game(nn.Module, ABC, Generic[State]):
    """Rules for N games at once, as pure, branch-free integer tensor operations.

    Randomness is an argument: `draws` is int64 [N, draw_count], and a game takes remainders of it.
    A game is a module only so that its tables move to a device and are saved with a run.
    """

    actions: tuple[str, ...]  # their names
    draw_count: int
    screen: tuple[int, int]  # width, height
    sheets: dict[str, Sheet]
    value_range: tuple[float, float] | None = None  # holds every discounted return, if it is known

    @abstractmethod
    def start(self, draws: Tensor) -> State:
        """The first state of N new episodes."""

    @abstractmethod
    def step(self, state: State, action: Tensor, draws: Tensor) -> tuple[State, Outcome]:
        """Plays one frame. It must not fail on an episode's last state; that result is unused."""

    @abstractmethod
    def scene(self, state: State) -> Scene:
        """The picture of each game."""

    def restock(self, state: State) -> None:
        """Host work between ticks, such as making new levels. Most games have none."""

    def reseed(self, seed: int) -> None:
        """Makes anew whatever levels the game keeps ready. Most games have none."""
