"""What training and the tools know of Flappy Bird."""

from collections.abc import Iterator, Mapping
from typing import Any

from torch import nn

from dqn.core.machinery.environment import Environment
from dqn.games.flappy import evaluation
from dqn.games.flappy.drills import Drills
from dqn.games.flappy.proofs import Proofs, ProofSettings
from dqn.system.siblings import load
from dqn.task import registry
from dqn.task.spec import GameSpec
from dqn.task.task import Layer, Task
from game.flappy.practice import GRAZE_COST, PracticeFlappy
from game.flappy.rules import Flappy
from game.flappy.settings import FlappySettings
from game.rng import Rng, Stream


class FlappySpec(GameSpec):
    settings, training_settings = FlappySettings, ProofSettings
    practice_keys = "practice_margin", "practice_extremes", "practice_variety"
    reward_keys = "point_reward", "crash_reward", "alive_reward"
    skill_tag, skill_name = "skill/pipes_per_crash", "pipes per crash"
    evaluation_frames = 300_000
    evaluate = staticmethod(evaluation.measure)

    def check(self, task: Task) -> None:
        if task.frame_skip > (most := task.rules.pipe_spacing // task.rules.pipe_speed):
            raise ValueError(f"frame_skip can be at most {most}, the frames from pipe to pipe")
        if task.frame_skip > 1 and getattr(task, "prove_every_frames", False):
            raise ValueError("proofs need a frame_skip of 1; try --preset fast-cpu")
        if task.network.memory_units and getattr(task, "prove_every_frames", False):
            raise ValueError("proofs cannot take an agent with memory; try --preset fast-cpu")

    def can_be_solved(self, config: Any) -> bool:
        return config.prove_every_frames > 0

    def idle_settings(self, task: Task) -> dict[str, str]:
        idle = {"restock_every_frames": "it is for endless mazes"}
        if task.rules.gap is not None and task.rules.gap_tops:
            idle["flappy.level"] = "gap and gap_tops replace all of it"
        if not getattr(task, "prove_every_frames", 0):
            idle["prove_after_frames"] = "it needs prove_every_frames"
        return idle

    def displaced_by(self, layer: Layer) -> Layer:
        return {"gap": None, "gap_tops": ()} if "level" in layer else {}

    def default_preset(self, given: Layer, on_gpu: bool) -> str:
        if isinstance(given.get("flappy"), dict) and given["flappy"].get("level") == "hard":
            return "hard"
        return "fast-gpu" if on_gpu else "fast-cpu"

    def shipped_agent(self, layer: Layer) -> str:
        return "flappy-hard" if layer.get("level") == "hard" else "flappy"

    def make_game(self, task: Task, games: int, seed: int, stream: Stream) -> Flappy:
        return (PracticeFlappy if stream == Stream.TRAINING_GAMES else Flappy)(task.rules)

    def screen(self, task: Task) -> tuple[int, int]:
        return task.rules.screen

    def value_range(self, task: Task, discount: float) -> tuple[float, float]:
        """Each kind of reward as often as it can come, or not at all."""
        rules = task.rules
        steps_a_pipe = rules.pipe_spacing // rules.pipe_speed // task.frame_skip
        frames, pipes = task.frame_skip / (1 - discount), 1 / (1 - discount**steps_a_pipe)
        totals = (
            rules.alive_reward * frames,
            (rules.point_reward - rules.alive_reward) * pipes,
            -GRAZE_COST * pipes * (rules.practice_margin > 0),
            rules.crash_reward,
        )
        return sum(min(total, 0) for total in totals), sum(max(total, 0) for total in totals)

    def start_rules(self, config: Any, environment: Environment) -> dict[str, nn.Module]:
        rng = Rng(config.seed, Stream.DRILLS)
        return {"drills": Drills(environment, rng)} if config.prove_every_frames else {}

    def checks(self, config: Any) -> list[Proofs]:
        return [Proofs(config)] if config.prove_every_frames else []

    def is_lower_bound(self, logged: Mapping[str, float]) -> bool:
        return evaluation.had_no_crash(logged)

    def view(self, session: Any) -> Any:
        return load("dqn.games.flappy.view").FlappyView(session)

    def figures(self, session: Any, moments: list[Any]) -> Iterator[Any]:
        yield load("dqn.games.flappy.figures").frames(session, moments)


def register() -> None:
    registry.add("game", "flappy", FlappySpec("flappy", Flappy))
