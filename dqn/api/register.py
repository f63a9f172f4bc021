"""`register`: gives a user's own part a name."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from dqn.games.gym.spec import GymSpec
from dqn.task import registry
from dqn.task.spec import GameSpec
from dqn.training.config import Config
from game.contract import Game
from game.errors import InputError

T = TypeVar("T")


def register(kind: str, name: str, capturable: bool = False) -> Callable[[T], T]:
    """A decorator for a function or a class; docs/extending.md says what each kind takes.

    `capturable` promises that it keeps all state in tensors, changes them in place and never reads
    their values. On a GPU the tick can then stay a CUDA graph.
    """

    def decorate(code: T) -> T:
        make: Any = code
        taken = {key.partition(".")[0] for key in Config.model_fields} | {"gym"}
        if kind == "game":
            if name in taken:
                raise InputError(f"{name!r} is the name of a setting; give the game another")
            is_ours = isinstance(code, type) and issubclass(code, Game)
            make = GameSpec(name, code) if is_ours else GymSpec(make)
        ours = {key.rpartition(".")[2] for key, _ in Config.leaves()} - {
            key for part in registry.of_kind(*registry.KINDS) for key in part.settings.model_fields
        }
        registry.add(kind, name, make, capturable, author=code, reserved=ours | taken)
        return code

    return decorate


def register_env(function: Any) -> str:
    """For `env=`. Returns the game's name, which is the function's."""
    if not callable(function):
        raise InputError("env takes a function that returns a new Gymnasium environment")
    named = getattr(function, "func", function)  # inside a functools.partial
    name = re.sub(r"\W", "", getattr(named, "__name__", "env"))
    spec = registry.games().get(name)
    if spec and not getattr(spec, "maker", None):
        name = f"my_{name}"
    registry.add("game", name, GymSpec(function))
    return name
