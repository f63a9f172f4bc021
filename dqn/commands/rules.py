"""The flags of the registered games."""

from collections.abc import Iterable
from typing import Any

from dqn.commands.flags import Parser
from dqn.task import registry


def add_rules(parser: Parser, games: Iterable[str] | None = None) -> None:
    for name in games or registry.games():
        spec = registry.games()[name]
        parser.add_settings(spec.settings, spec.section)


def add_an_agents_rules(parser: Parser, games: Iterable[str] | None = None) -> None:
    """Their defaults are the agent's, so none is shown."""
    own = dict(parser.defaults)
    add_rules(parser, games)
    parser.defaults, parser.epilog = own, "The game's settings are by default the agent's."


def as_flags(keywords: dict[str, Any]) -> list[str]:
    """The words that gave some settings, so that a command which we suggest can repeat them."""
    words = []
    for key, value in keywords.items():
        words.append(f"--{'no-' if value is False else ''}{key.replace('_', '-')}")
        if not isinstance(value, bool):
            words += [value] if isinstance(value, str) else value
    return words
