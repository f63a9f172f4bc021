"""`play`: a window or a recording."""

from pathlib import Path

from dqn.api.play import Options, play
from dqn.commands.flags import Parser
from dqn.commands.rules import add_an_agents_rules


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_agent(nargs="?", default=None)
    parser.add_argument("--game", metavar="NAME", help="By default the agent's, or else flappy.")
    parser.add_settings(Options)
    add_an_agents_rules(parser)
    play(**(given := parser.read(arguments)))
    for key in "record", "save_games":
        if key in given and Path(given[key]).exists():
            print(f"Wrote {given[key]}")
