"""What training and the tools know of a Gymnasium game."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import torch
from torch import Tensor, nn

from dqn.core.machinery.environment import Environment
from dqn.games.gym import observations
from dqn.games.gym.arena import OutsideArena
from dqn.games.gym.making import Maker, measured, observes_pictures
from dqn.games.gym.network_view import show_input
from dqn.games.gym.prepared import frame_reader, vector_of
from dqn.games.gym.settings import MEASURED, GymSettings
from dqn.task import registry
from dqn.task.pictures import picture_key
from dqn.task.skill import Skill
from dqn.task.spec import GameSpec
from dqn.task.task import Layer, Task
from game.errors import InputError
from game.rng import Rng, Stream
from game.settings import flattened

log = logging.getLogger(__name__)


class OutsideSpec(GameSpec):
    """For a game that runs in an `OutsideArena`."""

    can_rewind = False

    def idle_settings(self, task: Task) -> dict[str, str]:
        idle = dict.fromkeys(("pygame_frames", "restock_every_frames"), "it is for our own games")
        return idle | {"frame_skip": "Atari's is fixed, and a Gymnasium game's is gym.frame_skip"}

    def make_environment(self, task: Task, arena: Any, through_pygame: bool) -> Environment:
        arena.open(shown=through_pygame)

        def source() -> Tensor:
            return torch.from_numpy(arena.observations)

        return Environment(arena, nn.Identity(), source, True, task.pipeline.stack_frames)

    def value_range(self, task: Task, discount: float) -> None:
        return None


class GymSpec(OutsideSpec):
    settings, usage = GymSettings, "gym:ID"
    observations = "pixels", "numbers"
    seeing_keys = MEASURED

    def __init__(self, maker: Maker | None = None) -> None:
        """Without a user's function that makes the game, its name has its id."""
        super().__init__("gym")
        self.maker = maker

    def check(self, task: Task) -> None:
        if not self.maker and not task.game.partition(":")[2]:
            raise ValueError("game: a Gymnasium game needs its id, as in gym:CartPole-v1")

    def modules_in(self, game: str) -> list[str]:
        return game.split(":")[1:-1]

    def can_be_solved(self, config: Any) -> bool:
        return True

    def derived_keys(self, task: Task) -> set[str]:
        return {f"gym.{key}" for key in MEASURED}

    def displaced_by(self, layer: Layer) -> Layer:
        changes_the_game = layer.keys() & {"options", "wrapper"}
        unknown = {"picture_size": (), "space": None, "reward_threshold": None}
        return unknown if changes_the_game else {}

    def implied_by(self, given: Layer) -> Layer:
        """The observation as it comes, unless a setting of the pipeline asks for pixels."""
        observation = given.get("observation", "pixels" if "pipeline" in given else None)
        if not observation:
            keys = {"game", "gym"}.union(
                *(p.settings.model_fields for p in registry.of_kind("wrapper"))
            )
            task = Task.parse({key: given[key] for key in given.keys() & keys}).with_parts()
            observation = "pixels" if observes_pictures(task, self.maker) else "numbers"
        return {"observation": observation} | (in_grey(given) if observation == "pixels" else {})

    def default_preset(self, given: Layer, on_gpu: bool) -> str:
        return "gym" if given["observation"] == "pixels" else "gym-numbers"

    def completed(self, task: Task, seed: int) -> Task:
        return task.model_copy(update={"gym": measured(task, self.maker)})

    def require_complete(self, task: Task) -> None:
        seen = (
            len(task.rules.picture_size) == 2 if task.observation == "pixels" else task.rules.space
        )
        if not (task.rules.action_count and seen):
            raise InputError("the outside game has no action_count, picture_size or space")

    def actions(self, task: Task) -> tuple[str, ...]:
        first = self.first_action(task)
        return tuple(f"action_{first + number}" for number in range(task.rules.action_count))

    def first_action(self, task: Task) -> int:
        return task.rules.first_action or 0

    def screen(self, task: Task) -> tuple[int, int]:
        return task.rules.picture_size

    def make_arena(self, task: Task, games: int, seed: int, stream: Stream) -> OutsideArena:
        if task.rules.first_action is None:  # an agent from before 0.4.0
            task = self.completed(task, seed)
        return OutsideArena(
            games, Rng(seed, stream), functools.partial(vector_of, task, self.maker, games)
        )

    def frame_maker(self, task: Task) -> Callable[[Any], Tensor]:
        if task.rules.rendered or not task.rules.space:
            return super().frame_maker(task)
        read = frame_reader(task)
        return lambda observation: torch.from_numpy(read(observation))

    def make_unpack(self, task: Task, precision: torch.dtype) -> nn.Module:
        if task.observation == "pixels":
            return super().make_unpack(task, precision)
        return observations.Newest(observations.shape_of(observations.space_of(task.rules.space)))

    def default_features(self, task: Task) -> str:
        if task.observation == "pixels":
            return "convolutions"
        return "grid" if task.rules.space and len(task.input_shape) == 3 else "dense"

    def episode_cap(self, task: Task) -> int:
        return task.rules.episode_cap

    def evaluate(
        self, network: Any, task: Task, frames: int, seed: int, stream: Stream, progress: bool
    ) -> Skill:
        """One of many short evaluations passes by luck, so a longer one must confirm it."""
        skill = super().evaluate(network, task, frames, seed, stream, progress)
        threshold, may_stop = task.rules.reward_threshold, getattr(task, "stop_when_solved", False)
        if (
            stream != Stream.SELECTION_GAMES
            or not may_stop
            or threshold is None
            or skill.floor < threshold
        ):
            return skill
        again = super().evaluate(network, task, 3 * frames, seed + 1, stream, progress)
        return skill._replace(perfect=again.floor >= threshold)

    def describe_input(self, task: Task, folder: Path) -> None:
        if task.observation != "pixels":
            size = " x ".join(map(str, task.input_shape))
            log.info("The network gets the observation as it comes: %s numbers.", size)
            return
        space = observations.space_of(task.rules.space) if not task.rules.rendered else None
        source = "observation" if space is not None else "rendering"
        if isinstance(space, gymnasium.spaces.Dict):
            source = f"observation's entry {picture_key(space)!r} alone"
        show_input(task, folder, source)


def in_grey(given: Layer) -> Layer:
    """How pictures are seen, unless the user has said so."""
    keys = flattened(given)
    if not keys.keys() & {"pipeline.threshold", "pipeline.grey"}:
        return {"pipeline": {"grey": True, "smooth": True}, "features": "centred"}
    return {"features": "centred"} if keys.get("pipeline.grey") else {}


def register() -> None:
    registry.add("game", "gym", GymSpec())
