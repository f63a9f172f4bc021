"""What an agent plays and how it sees: the settings that travel in its file."""

from pathlib import Path
from typing import Any, Literal

import torch

from dqn.environment import Environment
from dqn.network import NetworkSettings, PixelFeatures, QNetwork
from game.arena import Arena
from game.contract import Game
from game.dice import Dice, Stream
from game.errors import InputError
from game.flappy.rules import Flappy
from game.flappy.settings import FlappySettings
from game.settings import Settings, merged
from preprocess.fast import FastFrames
from preprocess.pipeline import Pipeline, PygameFrames


class Task(Settings):
    game: Literal["flappy"] = "flappy"
    """What to play."""
    flappy: FlappySettings = FlappySettings()
    pipeline: Pipeline = Pipeline()
    network: NetworkSettings = NetworkSettings()

    @property
    def actions(self) -> tuple[str, ...]:
        return Flappy.actions

    @property
    def screen(self) -> tuple[int, int]:
        return self.flappy.screen

    def require_game(self, game: str, source: Path) -> None:
        if self.game != game:
            raise InputError(f"{source} is an agent for the game {self.game}, not {game}")

    def with_rules(self, layer: dict[str, Any], source: Path) -> "Task":
        """The task of the agent in `source`, with some of its game's rules changed."""
        self.require_game(layer.get("game", self.game), source)
        return Task.parse(merged(self.task_values(), layer))

    def make_arena(self, games: int, seed: int, stream: Stream) -> Arena[Any]:
        game: Game[Any] = Flappy(self.flappy)
        return Arena(game, games, Dice(seed, stream))

    def make_environment(self, arena: Arena[Any], through_pygame: bool = False) -> Environment:
        frames = PygameFrames if through_pygame else FastFrames
        observe = frames(arena.game.screen, arena.game.sheets, self.pipeline)
        return Environment(arena, observe, arena.scene)

    def make_network(self, precision: torch.dtype = torch.float32) -> QNetwork:
        with torch.random.fork_rng(devices=[]):  # leaves a calling program's random numbers alone
            features = PixelFeatures(self.network.lit_value, precision)
            return QNetwork(features, self.network, len(self.actions))

    def task_values(self) -> dict[str, Any]:
        """These settings without a subclass's, as plain values."""
        return self.model_dump(mode="json", include=set(Task.model_fields), exclude_none=True)
