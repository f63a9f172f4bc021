"""`play`: a window or a recording, with an agent or a person at the controls."""

import secrets
from pathlib import Path

from pydantic import Field

from dqn.agent import SHIPPED, load_agent
from dqn.commands.flags import Parser
from dqn.evaluation.maze import network_policy
from dqn.storage import outputs
from dqn.task import ONLY_IN_TRAINING, Task, game_of
from dqn.viewer import check_can_show, show
from dqn.viewer.session import Session
from game.flappy.course import Course
from game.settings import Real, Seed, Settings
from game.text import read_toml


class Options(Settings):
    seed: Seed | None = None
    """Decides the games; by default a window gets new ones each time, and a recording seed 0."""
    seconds: Real | None = Field(None, gt=0, le=86_400)
    """Stop after this much play; by default a recording takes 20 and a window stays open."""


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_agent(nargs="?")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--human", action="store_true", help="Play yourself; AGENT only advises.")
    mode.add_argument("--record", type=Path, metavar="FILE", help="Write a .gif or an .mp4.")
    parser.add_argument("--course", type=Path, metavar="FILE", help="The pipes that prove saved.")
    parser.add_force()
    parser.add_settings(Options)
    parser.add_rules(Task, only={"game", "flappy", "maze", "gym.options"})
    given, flags = parser.read(arguments)
    options = Options.take(flags)
    seed = options.seed
    if seed is None:
        seed = 0 if given.record else secrets.randbelow(2**32)
    check_can_show(given.record)
    outputs.check(given.record, force=given.force)

    game = game_of(flags) or "flappy"
    if given.human and not given.agent:
        task, policy = Task.parse({**flags, "game": game}).completed(seed), None
        task.refuse_idle(flags, ONLY_IN_TRAINING)
    else:
        path = given.agent or _shipped(parser, game, flags.get("flappy", {}).get("level"))
        agent = load_agent(path)
        task, policy = agent.task.with_rules(flags, path, seed), network_policy(agent.network)
    course = Course.parse(read_toml(given.course)) if given.course else None
    if course and task.game != "flappy":
        parser.error(f"--course is for the game flappy, not {task.game}")
    show(Session(task, seed, policy, given.human, course=course), given.record, options.seconds)
    if given.record:
        print(f"Wrote {given.record}")


def _shipped(parser: Parser, game: str, level: str | None) -> Path:
    if Task.parse({"game": game}).kind == "gym":
        parser.error(f"no agent is shipped for {game}; name one, or add --human")
    return SHIPPED / f"{'flappy-hard' if level == 'hard' else game}.safetensors"
