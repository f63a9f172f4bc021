"""The libraries that only some commands need."""

from importlib.util import find_spec

from game.errors import InputError


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if not find_spec(module):
            raise InputError(f'this needs {module}; in a clone, run: pip install ".[{extra}]"')
