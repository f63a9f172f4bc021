"""`sweep`: exits with 1 if any run has failed."""

import json
from pathlib import Path

from dqn.api.sweep import Options, sweep
from dqn.commands.flags import Parser
from dqn.system.shell import command
from game.errors import Failed


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_argument("file", metavar="FILE.toml", help="The seeds and the variants.")
    parser.add_json()
    parser.add_settings(Options)
    given = parser.read(arguments)
    as_json, outcome = given.pop("json"), sweep(**given)
    finished, failed = len(outcome["finished"]), outcome["failed"]
    if as_json:
        print(json.dumps(outcome))
    elif finished:
        print(
            f"Runs finished: {finished}. Compare them: {command('report', Path(outcome['folder']))}"
        )
    if failed:
        name, cause = next(iter(failed.items()))
        raise Failed(
            f"{len(failed)} of {finished + len(failed)} runs failed, such as {name}: {cause}"
        )
