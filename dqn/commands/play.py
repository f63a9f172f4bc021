"""`play`: a window or a recording, with an agent or a person at the controls."""

import secrets
from pathlib import Path

import torch
from pydantic import Field

from dqn.agent import SHIPPED, load_agent
from dqn.commands.flags import Parser
from dqn.task import Task
from dqn.viewer import show
from dqn.viewer.session import Session, network_policy
from game.settings import Real, Seed, Settings


class Options(Settings):
    seed: Seed | None = None
    """Decides the games; by default a window gets new ones each time, and a recording seed 0."""
    seconds: Real | None = Field(None, gt=0, le=86_400)
    """Stop after this much play; by default a recording takes 20 and a window stays open."""


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_argument(
        "agent", type=Path, nargs="?", metavar="AGENT", help="Its file, or a run's folder. [ours]"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--human", action="store_true", help="Play yourself; AGENT only advises.")
    mode.add_argument("--record", type=Path, metavar="FILE", help="Write a .gif or an .mp4.")
    parser.add_settings(Options)
    parser.add_settings(Task, only={"game", "flappy"})
    given, flags = parser.read(arguments)
    options = Options.parse({key: flags.pop(key) for key in Options.model_fields.keys() & flags})

    if given.human and not given.agent:
        task, policy = Task.parse(flags), None
    else:
        path = given.agent or SHIPPED / f"{Task.parse(flags).game}.safetensors"
        agent = load_agent(path)
        task, policy = agent.task.with_rules(flags, path), network_policy(agent.network)
    torch.set_num_threads(1)  # one game is too little work to share
    seed = options.seed
    if seed is None:
        seed = 0 if given.record else secrets.randbelow(2**32)
    show(Session(task, seed, policy, given.human), given.record, options.seconds)
