"""Turns settings into flags, and flags into keywords. Values stay text; the settings check them."""

import argparse
import difflib
from collections.abc import Container
from typing import Any, Literal, NoReturn, get_args, get_origin

from pydantic.fields import FieldInfo

from dqn.system import version
from dqn.task import names
from game.errors import InputError
from game.settings import Settings

VALUE_NAMES = {  # by a setting's last word
    **{word: word.upper() for word in ("frames", "seconds", "updates", "device", "maze", "seed")},
    **{"out": "DIR", "crop": "PIXELS", "start": "ROW,COLUMN", "goal": "ROW,COLUMN"},
    **{"options": "NAME=VALUE", "legend": "SYMBOL=TILE", "layout": "ROW"},
}


class ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(version.described())
        parser.exit()


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, and takes no abbreviations, which new flags would break."""

    def __init__(self, prog: str, **options: Any) -> None:
        super().__init__(prog, allow_abbrev=False, argument_default=argparse.SUPPRESS, **options)
        self.add_argument(
            "--version", action=ShowVersion, nargs=0, help="show the version and exit"
        )
        self.settings: dict[str, argparse.Action] = {}
        self.defaults: dict[str, Any] = {}  # what the help shows, by dotted key

    def error(self, message: str) -> NoReturn:
        raise InputError(message)

    def add_agent(self, **options: Any) -> None:
        meaning = "Its file, a run's folder, or one of flappy, flappy-hard, flappy-paper, maze."
        self.add_argument("agent", metavar="AGENT", help=meaning, **options)

    def add_switch(self, flag: str, meaning: str) -> None:
        self.add_argument(flag, action="store_true", default=False, help=meaning)

    def add_json(self) -> None:
        self.add_switch("--json", "Print one JSON object.")

    def add_imports(self, arguments: list[str]) -> list[str]:
        """Adds the flag, and returns its values."""
        meaning = "Import a module or a .py file with your own parts or game. May be repeated."
        self.add_argument("--import", action="append", metavar="MODULE", help=meaning)
        return peek(arguments, "--import")

    def add_settings(
        self, settings: type[Settings], section: str = "", skip: Container[str] = ()
    ) -> None:
        """One group of flags for each class that declares some of the settings."""
        for owner in reversed(settings.__mro__):
            group, own = None, _declared_by(owner)
            for name, field in settings.model_fields.items():
                if name not in own or name in skip or isinstance(field.default, Settings):
                    continue
                keyword = field.title or name
                if (field.description or "").startswith("Measured"):  # nobody sets these
                    continue
                if f"--{keyword.replace('_', '-')}" in self._option_string_actions:
                    continue  # two games may have a setting of one name
                title = (owner.__doc__ or owner.__name__).splitlines()[0].rstrip(".")
                group = group or self.add_argument_group(
                    title + (f" [{section}]" if section else "")
                )
                key = f"{section}.{name}".lstrip(".")
                self.defaults[key] = field.default
                self.settings[key] = group.add_argument(
                    f"--{keyword.replace('_', '-')}",
                    help=(field.description or "").replace("%", "%%"),
                    **_how_to_read(keyword, field),
                )

    def print_help(self, file: Any = None) -> None:
        for key, flag in self.settings.items():
            value = self.defaults.get(key)
            shown = " ".join(map(str, value)) if isinstance(value, tuple) else str(value)
            if value not in (None, ()) and len(shown) < 60:
                flag.help = f"{flag.help} [{shown.replace('%', '%%')}]"
        super().print_help(file)

    def read(self, arguments: list[str]) -> dict[str, Any]:
        """The keywords that were given."""
        # With a space before it, a legend's entry such as -=wall is not taken for a flag.
        arguments = [f" {word}" if word.startswith("-=") else word for word in arguments]
        options, unknown = self.parse_known_args(arguments)
        if unknown and unknown[0].startswith("-"):
            flag = unknown[0].partition("=")[0]
            ours = f"--{names.ours_for(flag.lstrip('-').replace('-', '_'))}".replace("_", "-")
            if ours in self._option_string_actions:
                self.error(f"unknown flag {flag}; here it is called {ours}")
            nearest = difflib.get_close_matches(flag, self._option_string_actions, 1, 0)[0]
            self.error(f"unknown flag {flag}; the nearest is {nearest}")
        if unknown:
            self.error(f"unexpected argument {unknown[0]!r}")
        return {key: value for key, value in vars(options).items() if key != "import"}


def peek(arguments: list[str], flag: str) -> list[str]:
    """Each value of one flag, before the other flags are known."""
    early = Parser("", add_help=False)
    early.add_argument(flag, dest="values", action="append", default=[])
    return early.parse_known_args([word for word in arguments if word != "--version"])[0].values


def wants_help(arguments: list[str]) -> bool:
    return "-h" in arguments or "--help" in arguments


def _declared_by(owner: type) -> set[str]:
    inherited = {name for base in owner.__bases__ for name in getattr(base, "model_fields", ())}
    return {*getattr(owner, "model_fields", ())} - inherited


def _how_to_read(keyword: str, field: FieldInfo) -> dict[str, Any]:
    kind = field.annotation
    if kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    if get_origin(kind) is Literal:
        return {"metavar": "|".join(get_args(kind))}
    types = str(kind)
    usual = (
        "FILE"
        if "Path" in types
        else "NAME"
        if "str" in types
        else "N"
        if "int" in types
        else "NUMBER"
    )
    last_word = keyword if keyword.endswith("start") else keyword.rpartition("_")[2]
    name = usual if usual == "FILE" and keyword != "out" else VALUE_NAMES.get(last_word, usual)
    return {"metavar": name} | ({"nargs": "+"} if get_origin(kind) is tuple else {})
