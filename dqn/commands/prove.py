"""`prove`: exits with 0 only if the agent can never crash."""

import json
from pathlib import Path

from dqn.api.prove import Options, prove
from dqn.commands.flags import Parser
from dqn.commands.rules import add_an_agents_rules, as_flags
from dqn.system.shell import command

VERDICTS = {
    "proved": "Proved: no row of pipes makes this agent crash",
    "crashes": "This agent can crash",
    "incomplete": "Incomplete: no crash so far, but the walk passed --most-states",
}


def main(parser: Parser, arguments: list[str]) -> int:
    parser.add_agent()
    parser.add_argument("--out", metavar="FILE", help="For the pipes of a crash. [crash.toml]")
    parser.add_switch("--force", "Replace a file that exists.")
    parser.add_json()
    parser.add_settings(Options, skip={"precision"})
    add_an_agents_rules(parser, ["flappy"])
    given = parser.read(arguments)
    as_json, found = given.pop("json"), prove(**given)
    if as_json:
        print(json.dumps(found))
    else:
        cut_short = (
            ", and the walk is incomplete" if found["crashes"] and not found["complete"] else ""
        )
        counts = ", ".join(
            f"{key}: {found[key]:,}" for key in ("states", "stacks", "ties", "crashes")
        )
        print(f"{VERDICTS[found['result']]}{cut_short} ({counts}).")
    if found["course"] and not as_json:
        rules = {key: value for key, value in given.items() if f"flappy.{key}" in parser.settings}
        watch = command(
            "play", Path(given["agent"]), "--course", Path(found["course"]), *as_flags(rules)
        )
        print(f"The soonest crash is on move {found['first_crash_move']}. Watch it: {watch}")
    return 0 if found["result"] == "proved" else 1
