"""What training and the tools know of a Gymnasium game."""

from pathlib import Path
from typing import Any

from dqn.core.machinery.environment import Environment
from dqn.games.gym.arena import OutsideArena
from dqn.games.gym.making import Maker, make, measured
from dqn.games.gym.settings import GymSettings
from dqn.games.gym.sight import require_visible
from dqn.task import registry
from dqn.task.spec import GameSpec
from dqn.task.task import Layer, Task
from game.errors import InputError
from game.rng import Rng, Stream
from preprocess.pipeline import PictureFrames


class GymSpec(GameSpec):
    settings, usage, can_rewind = GymSettings, "gym:ID", False

    def __init__(self, maker: Maker | None = None) -> None:
        """Without a user's function that makes the game, its name has its id."""
        super().__init__("gym")
        self.maker = maker

    def check(self, task: Task) -> None:
        if not self.maker and not task.game.partition(":")[2]:
            raise ValueError("game: a Gymnasium game needs its id, as in gym:CartPole-v1")

    def modules_in(self, game: str) -> list[str]:
        return game.split(":")[1:-1]

    def idle_settings(self, task: Task) -> dict[str, str]:
        return dict.fromkeys(("pygame_frames", "restock_every_frames"), "it is for our own games")

    def displaced_by(self, layer: Layer) -> Layer:
        return {"picture_size": ()} if "options" in layer else {}

    def completed(self, task: Task, seed: int) -> Task:
        return task.model_copy(update={"gym": measured(task, self.maker)})

    def require_complete(self, task: Task) -> None:
        if not (task.rules.action_count and len(task.rules.picture_size) == 2):
            raise InputError("the outside game has no action_count or picture_size")

    def default_preset(self, given: Layer, on_gpu: bool) -> str:
        return "gym"

    def actions(self, task: Task) -> tuple[str, ...]:
        return tuple(f"action_{number}" for number in range(task.rules.action_count))

    def screen(self, task: Task) -> tuple[int, int]:
        return task.rules.picture_size

    def make_arena(self, task: Task, games: int, seed: int, stream: Stream) -> OutsideArena:
        envs = [make(task, self.maker) for _ in range(games)]
        return OutsideArena(envs, task.rules, Rng(seed, stream))

    def make_environment(self, task: Task, arena: Any, through_pygame: bool) -> Environment:
        return Environment(arena, PictureFrames(task.pipeline), lambda: arena.pictures, True)

    def value_range(self, task: Task, discount: float) -> None:
        return None

    def before_training(self, config: Any, folder: Path) -> None:
        require_visible(config, folder)


def register() -> None:
    registry.add("game", "gym", GymSpec())
