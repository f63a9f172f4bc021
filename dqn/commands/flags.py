"""Turns settings into flags. Values stay text here; the settings check them."""

import argparse
import difflib
from collections.abc import Container
from pathlib import Path
from typing import Any, NoReturn, get_origin

from dqn import version
from game.errors import InputError
from game.settings import Settings

PREFIX = "setting:"


class ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(version.described())
        parser.exit()


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, and takes no abbreviations, which new flags would break."""

    def __init__(self, prog: str, **options: Any) -> None:
        super().__init__(prog, allow_abbrev=False, **options)
        self.add_argument(
            "--version", action=ShowVersion, nargs=0, help="show the version and exit"
        )
        self.settings: dict[str, argparse.Action] = {}
        self.defaults: dict[str, Any] = {}  # what the help shows

    def error(self, message: str) -> NoReturn:
        raise InputError(message)

    def add_agent(self, **options: Any) -> None:
        meaning = "Its file, a run's folder, or a shipped one: flappy, flappy-hard or maze."
        self.add_argument("agent", type=Path, metavar="AGENT", help=meaning, **options)

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="Print one JSON object.")

    def add_force(self) -> None:
        self.add_argument("--force", action="store_true", help="Replace files that exist.")

    def add_settings(self, settings: type[Settings], only: Container[str] | None = None) -> None:
        """Adds a flag for each setting, or for those whose key or section is in `only`."""
        groups = {}
        for key, field in settings.leaves():
            section, _, name = key.rpartition(".")
            if only is not None and key not in only and section not in only:
                continue
            if section not in groups:
                groups[section] = self.add_argument_group(f"[{section}]" if section else "settings")
            options: dict[str, Any] = {"metavar": "X"}
            if field.annotation is bool:
                options = {"action": argparse.BooleanOptionalAction}
            elif get_origin(field.annotation) is tuple:
                options["nargs"] = "+"
            self.settings[key] = groups[section].add_argument(
                f"--{field.title or name.replace('_', '-')}",
                dest=PREFIX + key,
                default=argparse.SUPPRESS,
                help=str(field.description).replace("%", "%%"),
                **options,
            )
            self.defaults[key] = field.default

    def print_help(self, file: Any = None) -> None:
        for key, flag in self.settings.items():
            value = self.defaults.get(key)
            if value not in (None, ()) and key != "maze.layout":
                shown = " ".join(map(str, value)) if isinstance(value, tuple) else str(value)
                flag.help = f"{flag.help} [{shown.replace('%', '%%')}]"
        super().print_help(file)

    def add_rules(self, task: type[Settings], only: Container[str]) -> None:
        """Flags that change an agent's rules. Their defaults are the agent's, so none is shown."""
        own = dict(self.defaults)
        self.add_settings(task, only)
        self.defaults, self.epilog = own, "The game's settings are by default the agent's."

    def read_despite_help(self, arguments: list[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
        """For a command whose help depends on its other flags. It must then look at `help`."""
        others = [word for word in arguments if word not in ("-h", "--help")]
        options, layer = self.read(others)
        options.help = others != arguments
        return options, layer

    def read(self, arguments: list[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
        """The command's own options, and a layer that holds just the settings that were given."""
        options, unknown = self.parse_known_args(arguments)
        if unknown and unknown[0].startswith("-"):
            flag = unknown[0].partition("=")[0]
            nearest = difflib.get_close_matches(flag, self._option_string_actions, 1, 0)[0]
            self.error(f"unknown flag {flag}; the nearest is {nearest}")
        if unknown:
            self.error(f"unexpected argument {unknown[0]!r}")
        layer: dict[str, Any] = {}
        for key, value in vars(options).items():
            if key.startswith(PREFIX):
                section, _, name = key.removeprefix(PREFIX).rpartition(".")
                (layer.setdefault(section, {}) if section else layer)[name] = value
        return options, layer


def as_flags(section: dict[str, Any]) -> list[str]:
    """The words that gave some settings, so that a command which we suggest can repeat them."""
    words = []
    for key, value in section.items():
        flag = f"--{'no-' * (value is False)}{key.replace('_', '-')}"
        words += [
            flag,
            *([] if isinstance(value, bool) else [value] if isinstance(value, str) else value),
        ]
    return words
