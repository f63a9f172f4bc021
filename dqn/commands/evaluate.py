"""`evaluate`: an agent's skill on games that training never used."""

import json

from dqn.api.agents import Options, measure
from dqn.commands.flags import Parser
from dqn.commands.rules import add_an_agents_rules


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_agent()
    parser.add_json()
    parser.add_settings(Options)
    add_an_agents_rules(parser)
    given = parser.read(arguments)
    as_json, skill = given.pop("json"), measure(**given)
    print(json.dumps(skill.results) if as_json else skill)
