"""`evaluate`: an agent's skill on games that training never used."""

import json
import logging
from typing import Literal

from dqn import devices
from dqn.agent import load_agent
from dqn.commands.flags import Parser
from dqn.evaluation import evaluate
from dqn.task import Task
from game.dice import Stream
from game.settings import Count, Seed

log = logging.getLogger(__name__)


class Options(devices.DeviceSettings):
    precision: Literal["auto", "float32"] = "float32"
    """float32 is the agent that `play` runs; auto is bfloat16 where it exists, which is faster."""
    frames: Count | None = None
    """Over all games; by default 300,000, or 20,000 outside. An endless maze counts for 100."""
    seed: Seed = 0
    """Decides the games. No seed gives a game that training used."""


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_agent()
    parser.add_json()
    parser.add_settings(Options)
    parser.add_rules(Task, only={"flappy", "maze", "gym.options"})
    given, flags = parser.read(arguments)
    options = Options.take(flags)

    agent = load_agent(given.agent)
    task = agent.task.with_rules(flags, given.agent, options.seed)
    hardware = devices.set_up(options)
    network = agent.network_on(hardware)
    log.info("Device: %s.", hardware)
    frames = options.frames or (20_000 if task.kind == "gym" else 300_000)
    skill = evaluate(network, task, frames, options.seed, Stream.TEST_GAMES, progress=True)
    print(json.dumps(skill.results) if given.json else skill)
