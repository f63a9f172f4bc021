"""`evaluate`: an agent's skill on games that training never used."""

import json
import logging
from pathlib import Path

from dqn import devices
from dqn.agent import load_agent
from dqn.commands.flags import Parser
from dqn.evaluation import evaluate
from dqn.task import Task
from game.dice import Stream
from game.settings import Count, Seed

log = logging.getLogger(__name__)


class Options(devices.DeviceSettings):
    frames: Count = 300_000
    """Frames to play, over all games; 1,000 at the least. Endless mazes: one for each 100."""
    seed: Seed = 0
    """Decides the games. No seed gives a game that training used."""


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_argument("agent", type=Path, metavar="AGENT", help="Its file, or a run's folder.")
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    parser.add_settings(Options)
    parser.add_settings(Task, only={"flappy", "maze"})
    given, flags = parser.read(arguments)
    options = Options.take(flags)

    agent = load_agent(given.agent)
    task = agent.task.with_rules(flags, given.agent, options.seed)
    hardware = devices.set_up(options)
    network = task.make_network(hardware.precision).to(hardware.device)
    network.load_state_dict(agent.network.state_dict())
    log.info("Device: %s.", hardware)
    skill = evaluate(network, task, options.frames, options.seed, Stream.TEST_GAMES, progress=True)
    print(json.dumps(skill.results) if given.json else skill)
