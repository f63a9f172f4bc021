"""What an agent plays and how it sees: the settings that travel in its file."""

from pathlib import Path
from typing import Any, Literal, Self

import torch
from pydantic import model_validator

from dqn.environment import Environment
from dqn.network import CoordinateFeatures, NetworkSettings, PixelFeatures, QNetwork
from game.arena import Arena
from game.contract import Game
from game.dice import Dice, Stream
from game.errors import InputError
from game.flappy.rules import Flappy
from game.flappy.settings import FlappySettings
from game.maze.rules import MazeGame
from game.maze.settings import MazeSettings, MazeSource
from game.settings import Settings, merged
from preprocess.coordinates import CoordinateFrames
from preprocess.fast import FastFrames
from preprocess.pipeline import Pipeline, PygameFrames


class Task(Settings):
    game: Literal["flappy", "maze"] = "flappy"
    """flappy or maze."""
    observation: Literal["pixels", "coordinates"] = "pixels"
    """pixels, or the player's coordinates in a single maze."""
    flappy: FlappySettings = FlappySettings()
    maze: MazeSettings = MazeSettings()
    pipeline: Pipeline = Pipeline()
    network: NetworkSettings = NetworkSettings()

    @model_validator(mode="after")
    def _is_one_game(self) -> Self:
        other = "flappy" if self.game == "maze" else "maze"
        for key in getattr(self, other).differences(Task.model_fields[other].default):
            raise ValueError(f"{other}.{key} is set, but the game is {self.game}")
        if self.observation == "coordinates" and (self.game != "maze" or self.maze.endless):
            raise ValueError("observation = coordinates is for a single maze")
        return self

    @property
    def actions(self) -> tuple[str, ...]:
        return MazeGame.actions if self.game == "maze" else Flappy.actions

    @property
    def screen(self) -> tuple[int, int]:
        return MazeGame.screen if self.game == "maze" else self.flappy.screen

    def require_game(self, game: str, source: Path) -> None:
        if self.game != game:
            raise InputError(f"{source} is an agent for the game {self.game}, not {game}")

    def require_layout(self) -> None:
        """A stored task must hold its maze, and never send us to read some other file."""
        if self.game == "maze" and not (self.maze.layout or self.maze.endless):
            raise InputError("the maze has no layout")

    def with_layout(self, seed: int) -> Self:
        """Reads or generates the maze, if there is one that is only named so far."""
        if self.game != "maze":
            return self
        return self.model_copy(update={"maze": self.maze.with_layout(seed)})

    def with_rules(self, layer: dict[str, Any], source: Path, seed: int) -> "Task":
        """The task of the agent in `source`, with some rules changed, or in another maze."""
        self.require_game(game_of(layer) or self.game, source)
        values = self.task_values()
        if self.game == "maze":
            values["maze"]["tile_pixels"] = self.maze.pixels_a_tile  # as the agent learned to see
            if "source" in layer.get("maze", {}):
                values["maze"] |= {**MazeSource().model_dump(), "endless": False}
        task = Task.parse(laid_over(values, layer)).with_layout(seed)
        if self.observation == "coordinates" and task.maze.shape != self.maze.shape:
            raise InputError(f"{source} knows only the coordinates of a maze of its own size")
        return task

    def make_arena(self, games: int, seed: int, stream: Stream) -> Arena[Any]:
        game: Game[Any] = (
            MazeGame(self.maze, games, seed, stream) if self.game == "maze" else Flappy(self.flappy)
        )
        return Arena(game, games, Dice(seed, stream))

    def make_environment(self, arena: Arena[Any], through_pygame: bool = False) -> Environment:
        if self.observation == "coordinates":
            return Environment(arena, CoordinateFrames(), lambda: arena.state)
        frames = PygameFrames if through_pygame else FastFrames
        observe = frames(arena.game.screen, arena.game.sheets, self.pipeline)
        return Environment(arena, observe, arena.scene)

    def make_network(self, precision: torch.dtype = torch.float32) -> QNetwork:
        with torch.random.fork_rng(devices=[]):  # leaves a calling program's random numbers alone
            features = (
                PixelFeatures(self.network.lit_value, precision)
                if self.observation == "pixels"
                else CoordinateFeatures(*self.maze.shape)
            )
            return QNetwork(features, self.network, len(self.actions))

    def task_values(self) -> dict[str, Any]:
        """These settings as plain values, without a subclass's or the other game's."""
        keys = {"game", "observation", self.game, "pipeline", "network"}
        return self.model_dump(mode="json", include=keys, exclude_none=True)


def game_of(layer: dict[str, Any]) -> str | None:
    """The game that some settings name, or imply by setting only its rules."""
    sections = [name for name in ("flappy", "maze") if name in layer]
    return layer.get("game") or (sections[0] if len(sections) == 1 else None)


def laid_over(values: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Like `merged`, but a layer that says where the maze comes from drops the earlier layout."""
    maze = layer.get("maze")
    if isinstance(maze, dict) and maze.keys() & MazeSource.model_fields:
        values = merged(values, {"maze": {"layout": ()}})
    return merged(values, layer)
