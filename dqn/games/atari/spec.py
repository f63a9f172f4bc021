"""What training and the tools know of an Atari game."""

from pathlib import Path
from typing import Any

from pydantic import Field

from dqn.games.atari import arena
from dqn.games.gym.network_view import show_input
from dqn.games.gym.spec import OutsideSpec, in_grey
from dqn.system.siblings import load
from dqn.task import registry
from dqn.task.task import Layer, Task
from game.errors import InputError
from game.rng import Rng, Stream
from game.settings import Settings, Whole


class AtariSettings(Settings):
    """An Atari game."""

    lives_are_terminal: bool = False
    """In training only, a target stops at a lost life. The episode still goes on."""
    atari_actions: Whole = Field(0, ge=0, le=18)
    """Measured from the game, so that an agent opens without it."""


class AtariSpec(OutsideSpec):
    settings, usage = AtariSettings, "atari:NAME"
    practice_keys = ("lives_are_terminal",)
    evaluation_frames = 30_000
    evaluation_epsilon = 0.001  # as is usual: a greedy agent may never serve the ball

    def implied_by(self, given: Layer) -> Layer:
        return in_grey(given)

    def default_preset(self, given: Layer, on_gpu: bool) -> str:
        return "atari"

    def completed(self, task: Task, seed: int) -> Task:
        space: Any = arena.make(task.game, 1).single_action_space
        if task.rules.atari_actions not in (0, space.n):
            raise InputError(f"atari_actions is {space.n} in {task.game}")
        rules = task.rules.model_copy(update={"atari_actions": int(space.n)})
        return task.model_copy(update={"atari": rules})

    def require_complete(self, task: Task) -> None:
        if not task.rules.atari_actions:
            raise InputError("the Atari game has no atari_actions")

    def actions(self, task: Task) -> tuple[str, ...]:
        return tuple(f"action_{number}" for number in range(task.rules.atari_actions))

    def screen(self, task: Task) -> tuple[int, int]:
        return arena.SCREEN

    def make_arena(self, task: Task, games: int, seed: int, stream: Stream) -> arena.AtariArena:
        ends = task.rules.lives_are_terminal and stream == Stream.TRAINING_GAMES
        return arena.AtariArena(task.game, games, Rng(seed, stream), task.pipeline, ends)

    def episode_cap(self, task: Task) -> int:
        return 27_001  # just beyond the protocol's own

    def describe_input(self, task: Task, folder: Path) -> None:
        show_input(task, folder, "screen")

    def view(self, session: Any) -> Any:
        view = load("dqn.tools.viewer.view").View(session)
        view.frames_per_move = 2  # the console shows 60 frames a second, and a move takes four
        return view


def register() -> None:
    registry.add("game", "atari", AtariSpec("atari"))
