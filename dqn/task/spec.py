"""The game interface: all that training and the tools know of a game."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from dqn.core.machinery.environment import Environment
from dqn.task import returns
from game.arena import Arena, Games
from game.contract import Game
from game.errors import InputError
from game.rng import Rng, Stream
from game.settings import Settings
from preprocess.bits import Shades, Unpack
from preprocess.fast import FastFrames
from preprocess.pipeline import PygameFrames

if TYPE_CHECKING:
    from dqn.core.network import QNetwork
    from dqn.task.skill import Skill
    from dqn.task.task import Layer, Task


class GameSpec:
    """As it stands, this suits a game under our own rules: see `game.contract.Game`.

    A game overrides what it has more to say about. Keys are those of its own section.
    """

    section: str  # of its settings in a config file
    settings: type[Settings] = Settings
    training_settings: type[Settings] = Settings  # further ones, outside any section
    practice_keys: tuple[str, ...] = ()  # these change only the games of training
    reward_keys: tuple[str, ...] = ()  # these change nothing that its measure of skill counts
    seeing_keys: tuple[str, ...] = ()  # these change only what the agent sees
    observations: tuple[str, ...] = ("pixels",)
    skill_tag, skill_name = "skill/mean_return", "mean return"
    evaluation_frames = 20_000  # in `evaluate`, by default
    can_rewind = True
    evaluation_epsilon = 0.0

    def __init__(self, section: str, rules: Any = None) -> None:
        """`rules` is a user's `Game` class. Its `Settings`, if it has any, are passed to it."""
        self.section, self.rules = section, rules
        self.settings = getattr(rules, "Settings", self.settings)

    # Settings

    def check(self, task: Task) -> None:
        """Raises ValueError if settings, which may be a run's whole config, do not agree."""

    def modules_in(self, game: str) -> list[str]:
        """Those that the game's name asks to import, if it is the user who gives it."""
        return []

    def can_be_solved(self, config: Any) -> bool:
        return False

    def idle_settings(self, task: Task) -> dict[str, str]:
        """Dotted keys that have no effect in this task, each with the reason."""
        return {}

    def derived_keys(self, task: Task) -> set[str]:
        """Dotted keys that say nothing which the other settings and the seed do not."""
        return set()

    def displaced_by(self, layer: Layer) -> Layer:
        """Values that undo earlier settings which would hide those in this layer."""
        return {}

    def inherited(self, task: Task, layer: Layer) -> Layer:
        """The rules that an agent brings along when it plays with this layer's changes."""
        return task.rules.model_dump()

    def fits_the_agent(self, task: Task, agents: Task) -> bool:
        """Whether an agent can play this task, which has other rules than its own."""
        return task.input_shape == agents.input_shape

    def for_one_game(self, rules: Layer) -> Layer:
        """The rules for a Gymnasium environment, which makes its levels anew at each reset."""
        return rules

    def completed(self, task: Task, seed: int) -> Task:
        """With what must be read or measured before playing, so that a file stands alone."""
        return task

    def require_complete(self, task: Task) -> None:
        """For a stored task, which must never send us to read some other file."""

    def implied_by(self, given: Layer) -> Layer:
        """Settings that follow from the user's, and lie between those and the preset."""
        return {}

    def default_preset(self, given: Layer, on_gpu: bool) -> str:
        return "own-game"

    def shipped_agent(self, layer: Layer) -> str | None:
        return None

    # Playing and seeing

    def make_game(self, task: Task, games: int, seed: int, stream: Stream) -> Game[Any]:
        return self.rules(task.rules) if hasattr(self.rules, "Settings") else self.rules()

    def actions(self, task: Task) -> tuple[str, ...]:
        return self.rules.actions

    def screen(self, task: Task) -> tuple[int, int]:
        return self.make_game(task, 1, 0, Stream.TEST_GAMES).screen

    def make_arena(self, task: Task, games: int, seed: int, stream: Stream) -> Games:
        game = self.make_game(task, games, seed, stream)
        return Arena(game, games, Rng(seed, stream), task.frame_skip)

    def make_environment(self, task: Task, arena: Any, through_pygame: bool) -> Environment:
        """The fast path only picks pixels from the whole screen, and knows no shades."""
        pipeline = task.pipeline
        is_slow = bool(through_pygame or pipeline.grey or pipeline.crop or pipeline.smooth)
        game, frames = arena.game, PygameFrames if is_slow else FastFrames
        observe = frames(game.screen, game.sheets, task.pipeline)
        return Environment(arena, observe, arena.scene, is_slow, pipeline.stack_frames)

    def frame_maker(self, task: Task) -> Callable[[Any], Tensor]:
        """For `Agent.act`: turns what the game shows into a frame as replay stores it."""
        if task.observation != "pixels":
            raise InputError(f"this agent sees {task.observation}, so act cannot give it frames")
        shape = *task.screen[::-1], 3

        def make_frame(picture: Any) -> Tensor:
            if (rgb := np.asarray(picture)).shape != shape or rgb.dtype != np.uint8:
                raise InputError(
                    f"act takes a uint8 frame of shape {shape} (height, width, RGB), "
                    f"not {rgb.dtype} of shape {rgb.shape}"
                )
            return task.pipeline.frame(rgb)

        return make_frame

    def first_action(self, task: Task) -> int:
        """The game's own number for the network's first output."""
        return 0

    def make_unpack(self, task: Task, precision: torch.dtype) -> nn.Module:
        """Turns stored stacks into the network's input. Its `shape` is that of one input."""
        kind = Shades if task.pipeline.grey else Unpack
        return kind(task.pipeline.shape, task.network.lit_value, precision)

    def default_features(self, task: Task) -> str:
        return "convolutions"

    # Training and measuring

    def value_range(self, task: Task, discount: float) -> tuple[float, float] | None:
        """Bounds on a discounted return in training, for the histogram loss."""
        bounds = self.make_game(task, 1, 0, Stream.TRAINING_GAMES).value_range
        skip = task.frame_skip
        return bounds and (min(bounds[0], bounds[0] * skip), max(bounds[1], bounds[1] * skip))

    def describe_input(self, task: Task, folder: Path) -> None:
        """Tells the user of a new run what the network gets, if that is not plain."""

    def start_rules(self, config: Any, environment: Environment) -> dict[str, nn.Module]:
        return {}

    def checks(self, config: Any) -> list[Any]:
        """Work between ticks, beside evaluation: see `dqn.training.checks.Check`."""
        return []

    def evaluate(
        self, network: QNetwork, task: Task, frames: int, seed: int, stream: Stream, progress: bool
    ) -> Skill:
        return returns.measure(network, task, frames, seed, stream, progress)

    def episode_cap(self, task: Task) -> int:
        """The frames after which an evaluation cuts an episode off."""
        return 10_000

    def is_lower_bound(self, logged: Mapping[str, float]) -> bool:
        """Whether a logged evaluation was too short to find the agent's limit."""
        return False

    # Showing

    def view(self, session: Any) -> Any:
        """A `dqn.tools.viewer.view.View`, or None for one that shows the raw frames."""

    def figures(self, session: Any, moments: list[Any]) -> Iterator[Any]:
        """For a run's report, from one episode of its agent."""
        yield from ()
