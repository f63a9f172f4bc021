"""What an agent plays and how it sees: the settings that travel in its file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import AfterValidator, model_validator

from dqn.environment import Environment
from dqn.network import CoordinateFeatures, NetworkSettings, PixelFeatures, QNetwork
from dqn.outside.arena import OutsideArena
from dqn.outside.settings import PREFIX, GymSettings
from game.arena import Arena, Games
from game.contract import Game
from game.dice import Dice, Stream
from game.errors import InputError
from game.flappy.rules import Flappy
from game.flappy.settings import FlappySettings
from game.maze.rules import MazeGame
from game.maze.settings import MazeSettings, MazeSource
from game.settings import Settings, flattened, merged
from preprocess.coordinates import CoordinateFrames
from preprocess.fast import FastFrames
from preprocess.pipeline import PictureFrames, Pipeline, PygameFrames

SECTIONS = "flappy", "maze", "gym"  # each holds the settings of one kind of game
PRACTICE = {f"flappy.practice_{name}" for name in ("margin", "extremes", "variety")}
PRACTICE |= {"maze.practice_time_limit"}
REWARDS = {f"flappy.{name}_reward" for name in ("point", "crash", "alive")} | {"maze.rewards"}
ONLY_IN_TRAINING = dict.fromkeys(PRACTICE | REWARDS, "it is only used in training")


def _names_a_game(name: str) -> str:
    if name not in ("flappy", "maze") and not (name.startswith(PREFIX) and name != PREFIX):
        raise ValueError(f"should be flappy, maze or gym:ID, not {name!r:.60}")
    return name


GameName = Annotated[str, AfterValidator(_names_a_game)]


class Task(Settings):
    game: GameName = "flappy"
    """flappy, maze, or an outside game: gym:ID, or gym:PACKAGE:ID if a package provides it."""
    observation: Literal["pixels", "coordinates"] = "pixels"
    """pixels, or the player's coordinates in a single maze."""
    flappy: FlappySettings = FlappySettings()
    maze: MazeSettings = MazeSettings()
    gym: GymSettings = GymSettings()
    pipeline: Pipeline = Pipeline()
    network: NetworkSettings = NetworkSettings()

    @model_validator(mode="after")
    def _is_one_game(self) -> Self:
        for other in (section for section in SECTIONS if section != self.kind):
            for key in getattr(self, other).differences(Task.model_fields[other].default):
                raise ValueError(f"{other}.{key} is set, but the game is {self.game}")
        if self.observation == "coordinates" and (self.game != "maze" or self.maze.endless):
            raise ValueError("observation = coordinates is for a single maze")
        return self

    @property
    def kind(self) -> str:
        """One of SECTIONS."""
        return self.game.partition(":")[0]

    @property
    def actions(self) -> tuple[str, ...]:
        if self.kind == "gym":
            return tuple(f"action_{number}" for number in range(self.gym.action_count))
        return MazeGame.actions if self.game == "maze" else Flappy.actions

    @property
    def screen(self) -> tuple[int, int]:
        if self.kind == "gym":
            return self.gym.picture_size[0], self.gym.picture_size[1]
        return MazeGame.screen if self.game == "maze" else self.flappy.screen

    def idle_settings(self) -> dict[str, str]:
        """The settings that have no effect beside the others, each with the reason."""
        idle = {}
        if self.flappy.gap is not None and self.flappy.gap_tops:
            idle["flappy.level"] = "gap and gap_tops replace all of it"
        if not self.maze.endless:
            idle["maze.pool_size"] = "it is for endless mazes"
        if self.pipeline.grey:
            idle["pipeline.threshold"] = "grey frames have no threshold"
        if self.observation != "pixels":
            seeing = [f"pipeline.{name}" for name in Pipeline.model_fields]
            seeing += ["network.lit_value", "maze.view", "maze.tile_pixels"]
            idle |= dict.fromkeys(seeing, "this agent sees no pixels")
        return idle

    def refuse_idle(self, layer: dict[str, Any], more: dict[str, str] | None = None) -> None:
        """A default value is let through: it asks for nothing."""
        idle, values = self.idle_settings() | (more or {}), self.flat()
        defaults = {key: field.default for key, field in self.leaves()}
        for key in flattened(layer):
            if key in idle and values[key] != defaults[key]:
                raise InputError(f"{key} would have no effect: {idle[key]}")

    def require_game(self, game: str, source: Path) -> None:
        if self.game != game:
            raise InputError(f"{source} is an agent for the game {self.game}, not {game}")

    def require_complete(self) -> None:
        """A stored task must hold its maze, and never send us to read some other file."""
        if self.game == "maze" and not (self.maze.layout or self.maze.endless):
            raise InputError("the maze has no layout")
        if self.kind == "gym" and not (self.actions and len(self.gym.picture_size) == 2):
            raise InputError("the outside game has no action_count or picture_size")

    def completed(self, seed: int) -> Self:
        """Reads or generates the maze, if there is one that is only named so far.

        An outside game is asked for its actions and the size of its picture.
        """
        if self.kind == "gym":
            return self.model_copy(update={"gym": self.gym.measured(self.game)})
        if self.game != "maze":
            return self
        return self.model_copy(update={"maze": self.maze.with_layout(seed)})

    def with_rules(self, layer: dict[str, Any], source: Path, seed: int) -> "Task":
        """The task of the agent in `source`, with some rules changed, or in another maze."""
        self.require_game(game_of(layer) or self.game, source)
        values = self.task_values()
        if self.game == "maze":
            values["maze"]["tile_pixels"] = self.maze.pixels_a_tile  # as the agent learned to see
            values = without_source(values, layer)
        task = Task.parse(laid_over(values, layer)).completed(seed)
        task.refuse_idle(layer, ONLY_IN_TRAINING)
        if self.observation == "coordinates" and task.maze.shape != self.maze.shape:
            raise InputError(f"{source} knows only the coordinates of a maze of its own size")
        return task

    def make_arena(self, games: int, seed: int, stream: Stream) -> Arena[Any]:
        game: Game[Any] = (
            MazeGame(self.maze, games, seed, stream)
            if self.game == "maze"
            else Flappy(self.flappy, practice=stream == Stream.TRAINING_GAMES)
        )
        return Arena(game, games, Dice(seed, stream))

    def make_outside_arena(self, games: int, seed: int, stream: Stream) -> OutsideArena:
        return OutsideArena(self.game, self.gym, games, Dice(seed, stream))

    def make_games(self, games: int, seed: int, stream: Stream) -> Games:
        make = self.make_outside_arena if self.kind == "gym" else self.make_arena
        return make(games, seed, stream)

    def make_environment(self, arena: Games, through_pygame: bool = False) -> Environment:
        if isinstance(arena, OutsideArena):
            return Environment(arena, PictureFrames(self.pipeline), lambda: arena.pictures)
        assert isinstance(arena, Arena)
        if self.observation == "coordinates":
            return Environment(arena, CoordinateFrames(), lambda: arena.state)
        return Environment(arena, self.make_frames(arena.game, through_pygame), arena.scene)

    def make_frames(self, game: Game[Any], through_pygame: bool = False) -> torch.nn.Module:
        """Turns scenes into frames. The fast path neither crops nor knows shades."""
        is_slow = through_pygame or self.pipeline.grey or self.pipeline.crop
        return (PygameFrames if is_slow else FastFrames)(game.screen, game.sheets, self.pipeline)

    def make_network(self, precision: torch.dtype = torch.float32) -> QNetwork:
        with torch.random.fork_rng(devices=[]):  # leaves a calling program's random numbers alone
            features = (
                PixelFeatures(self.network.lit_value, precision, self.pipeline.grey)
                if self.observation == "pixels"
                else CoordinateFeatures(*self.maze.shape)
            )
            return QNetwork(features, self.network, len(self.actions))

    def task_values(self) -> dict[str, Any]:
        """These settings as plain values, without a subclass's or the other game's."""
        keys = {"game", "observation", self.kind, "pipeline", "network"}
        return self.model_dump(mode="json", include=keys, exclude_none=True)


def game_of(layer: dict[str, Any]) -> str | None:
    """The game that some settings name, or imply by setting only its rules."""
    sections = [name for name in ("flappy", "maze") if name in layer]
    return layer.get("game") or (sections[0] if len(sections) == 1 else None)


def without_source(values: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """An agent's settings, without where its maze came from if the layer names another."""
    if "maze.source" not in flattened(layer):
        return values
    return merged(values, {"maze": {**MazeSource().model_dump(), "endless": False, "layout": ()}})


def laid_over(values: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Like `merged`, but some settings also undo earlier ones that would hide them."""
    keys = flattened(layer).keys()
    if keys & {f"maze.{name}" for name in MazeSource.model_fields}:
        values = merged(values, {"maze": {"layout": ()}})
    if "flappy.level" in keys:
        values = merged(values, {"flappy": {"gap": None, "gap_tops": ()}})
    if "gym.options" in keys:
        values = merged(values, {"gym": {"picture_size": ()}})
    return merged(values, layer)
