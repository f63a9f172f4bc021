"""What training and the tools know of mazes."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from dqn.core.machinery.environment import Environment
from dqn.games.maze import coordinates, evaluation
from dqn.system.siblings import load
from dqn.task import registry
from dqn.task.spec import GameSpec
from dqn.task.task import Layer, Task
from game.errors import InputError
from game.maze.rules import MazeGame
from game.maze.settings import REWARDS, MazeSettings, MazeSource
from game.rng import Stream


class MazeSpec(GameSpec):
    settings = MazeSettings
    practice_keys, reward_keys = ("practice_time_limit",), ("rewards",)
    seeing_keys = "view", "tile_pixels", "pool_size"
    observations = "pixels", "coordinates"
    skill_tag, skill_name = "skill/success_rate", "share of mazes solved"
    evaluation_frames = 300_000
    evaluate = staticmethod(evaluation.measure)

    def check(self, task: Task) -> None:
        if task.observation == "coordinates" and task.rules.endless:
            raise ValueError("observation = coordinates is for a single maze")

    def can_be_solved(self, config: Any) -> bool:
        return not config.rules.endless

    def idle_settings(self, task: Task) -> dict[str, str]:
        idle: dict[str, str] = {}
        if not task.rules.endless:
            idle |= dict.fromkeys(
                ("maze.pool_size", "restock_every_frames"), "it is for endless mazes"
            )
        if task.observation != "pixels":
            idle |= dict.fromkeys(("maze.view", "maze.tile_pixels"), "this agent sees no pixels")
        return idle

    def derived_keys(self, task: Task) -> set[str]:
        return {"maze.layout" if task.rules.recipe else "maze.source"}

    def displaced_by(self, layer: Layer) -> Layer:
        return {"layout": ()} if layer.keys() & MazeSource.model_fields else {}

    def inherited(self, task: Task, layer: Layer) -> Layer:
        rules = task.rules.model_dump()
        if isinstance(layer.get("maze"), dict) and "source" in layer["maze"]:
            rules |= {**MazeSource().model_dump(), "endless": False, "layout": ()}
            rules["tile_pixels"] = task.rules.pixels_a_tile  # as the agent has learned to see
        return rules

    def fits_the_agent(self, task: Task, agents: Task) -> bool:
        return task.observation == "pixels" or task.rules.shape == agents.rules.shape

    def for_one_game(self, rules: Layer) -> Layer:
        return {"pool_size": 1, **rules} if rules.get("endless") else rules

    def completed(self, task: Task, seed: int) -> Task:
        return task.model_copy(update={"maze": task.rules.with_layout(seed)})

    def require_complete(self, task: Task) -> None:
        if not (task.rules.layout or task.rules.endless):
            raise InputError("the maze has no layout")

    def default_preset(self, given: Layer, on_gpu: bool) -> str:
        if isinstance(given.get("maze"), dict) and given["maze"].get("endless"):
            return "maze-endless-gpu" if on_gpu else "maze-endless"
        return "maze-coordinates" if given.get("observation") == "coordinates" else "maze"

    def shipped_agent(self, layer: Layer) -> str:
        return "maze"

    def make_game(self, task: Task, games: int, seed: int, stream: Stream) -> MazeGame:
        return MazeGame(task.rules, games, seed, stream)

    def screen(self, task: Task) -> tuple[int, int]:
        return MazeGame.screen

    def make_environment(self, task: Task, arena: Any, through_pygame: bool) -> Environment:
        if task.observation == "pixels":
            return super().make_environment(task, arena, through_pygame)
        return Environment(arena, coordinates.Frames(), lambda: arena.state)

    def make_unpack(self, task: Task, precision: torch.dtype) -> nn.Module:
        if task.observation == "pixels":
            return super().make_unpack(task, precision)
        return coordinates.OneHot(*task.rules.shape)

    def default_features(self, task: Task) -> str:
        return "convolutions" if task.observation == "pixels" else "one-layer"

    def value_range(self, task: Task, discount: float) -> tuple[float, float]:
        rewards = REWARDS[task.rules.rewards]
        walking = min(rewards.step, rewards.bump, rewards.back) * task.frame_skip / (1 - discount)
        return min(walking, rewards.trap), rewards.treasure

    def view(self, session: Any) -> Any:
        return load("dqn.games.maze.view").MazeView(session)

    def figures(self, session: Any, moments: list[Any]) -> Iterator[Any]:
        yield load("dqn.games.maze.figures").values(session)


def register() -> None:
    registry.add("game", "maze", MazeSpec("maze", MazeGame))
    registry.add("features", "one-layer", coordinates.OneLayer)
