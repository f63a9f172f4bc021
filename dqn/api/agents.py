"""Opening an agent, measuring it and exporting it."""

import logging
from pathlib import Path
from typing import Any, Literal

from dqn.api.boundary import PathLike, public
from dqn.system import devices, extras, outputs
from dqn.system.siblings import load
from dqn.task import agent as agents
from dqn.task.agent import SHIPPED, Agent, agent_file
from dqn.task.keywords import layer_of
from dqn.task.skill import Skill
from dqn.task.task import DEFAULT_GAME, Layer, Task
from dqn.training.configure import import_named
from game.errors import InputError
from game.rng import Stream
from game.settings import Count, Seed

AgentLike = Agent | PathLike  # an agent's file, a run, or a shipped agent's name
log = logging.getLogger(__name__)


class Options(devices.DeviceSettings):
    """The evaluation."""

    precision: Literal["auto", "float32"] = "float32"
    """float32 is the agent that `play` runs; auto is bfloat16 where it exists, which is faster."""
    frames: Count | None = None
    """Frames to play, over all games; by default 300,000, or 20,000 in a Gymnasium game."""
    seed: Seed = 0
    """Decides the games. They are never those of training, whatever the seed."""


@public
def load_agent(path: PathLike = SHIPPED / f"{DEFAULT_GAME}.safetensors") -> Agent:
    """Opens an agent's file, a run's best agent or a shipped one."""
    return agents.load_agent(path)


@public
def evaluate(agent: AgentLike = DEFAULT_GAME, **settings: Any) -> dict[str, float | None]:
    """Returns what `evaluate --json` prints. Keywords may also change the game's rules."""
    return measure(agent, **settings).results


def measure(agent: AgentLike, **settings: Any) -> Skill:
    options = Options.take(settings)
    player, task = opened(agent, settings, options.seed)
    hardware = devices.set_up(options)
    log.info("Device: %s.", hardware)
    frames = options.frames or task.spec.evaluation_frames
    return task.evaluate(player.network_on(hardware), frames, options.seed, Stream.TEST_GAMES, True)


@public
def export(agent: AgentLike, out: PathLike | None = None, force: bool = False) -> Path:
    """Writes an ONNX file: by default beside the agent or, for a shipped one, in this folder."""
    extras.require("onnx", "onnx", "onnxscript")
    player = agent if isinstance(agent, Agent) else agents.load_agent(agent)
    player.task.refuse_memory("export")
    beside = Path("agent") if isinstance(agent, Agent) else agent_file(Path(agent))
    beside = Path(beside.name) if beside.parent.resolve() == SHIPPED.resolve() else beside
    path = Path(out or beside.with_suffix(".onnx"))
    if path.suffix.lower() != ".onnx":
        raise InputError(f"cannot export to {path}: the name must end in .onnx")
    outputs.check(path, force=force)
    load("dqn.tools.adapters.onnx_file").export(player, path)
    return path


def opened(
    agent: AgentLike, keywords: Layer, seed: int, game: str | None = None
) -> tuple[Agent, Task]:
    """The agent, and its task under the rules that the keywords change."""
    import_named({"game": keywords.get("game")})
    player = agent if isinstance(agent, Agent) else agents.load_agent(agent)
    source = Path("this") if isinstance(agent, Agent) else Path(agent)
    player.task.require_game(game or player.task.game, source)
    return player, player.task.with_rules(rules_of(keywords, player.task.game), source, seed)


def rules_of(keywords: Layer, game: str | None) -> Layer:
    layer = layer_of(keywords, Task, game)
    if own := layer.keys() & Task.model_fields.keys() - {"game"}:
        raise InputError(f"only the game's rules can change here, and not the agent's {own.pop()}")
    return layer
