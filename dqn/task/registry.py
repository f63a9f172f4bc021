"""Games and parts, by name. The built-in ones are registered like a user's."""

import functools
import hashlib
import inspect
import pkgutil
import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import Field, create_model
from pydantic.fields import FieldInfo

from dqn.core import losses, targets
from dqn.core.exploration import EpsilonGreedy
from dqn.core.machinery.optimisers import SGD, Adam, RMSprop
from dqn.core.network import Convolutions
from dqn.core.variants.adaptive_bins import AdaptiveHistogram
from dqn.core.variants.boltzmann import Boltzmann
from dqn.core.variants.distributions import Categorical, Quantile
from dqn.core.variants.features import Centred, Dense, Grid
from dqn.core.variants.munchausen import munchausen
from dqn.core.variants.noisy import Noisy
from dqn.core.variants.novelty import Novelty
from dqn.core.variants.repeated_actions import RepeatedActions
from dqn.system import user_code
from dqn.system.siblings import load
from game.errors import InputError
from game.settings import Real, Settings, Whole

if TYPE_CHECKING:
    from dqn.task.spec import GameSpec

KINDS = "features", "target", "loss", "exploration", "optimiser", "reward", "wrapper", "game"
# Users' stored runs have parts of their own under these names, which come first.
REPLACEABLE = "munchausen", "c51", "quantile", "boltzmann", "noisy", "rmsprop", "sgd", "novelty"
TYPES = {bool: bool, int: Whole, float: Real, str: str}


class Part(NamedTuple):
    kind: str
    name: str
    make: Any  # a function, a module's class or a game's spec
    settings: type[Settings]  # its own: the keyword-only parameters that have a default
    asks_for: tuple[str, ...]  # the other keyword-only parameters
    capturable: bool  # whether it can run inside a CUDA graph
    origin: str | None  # for a user's: what `--import` should name
    code: str | None = None  # for a user's: a hash of its source


_parts: dict[tuple[str, str], Part] = {}


def add(
    kind: str,
    name: str,
    make: Any,
    capturable: bool = True,
    author: Any = None,
    reserved: Container[str] = (),
) -> None:
    """`author` is the user's function or class, and None for a built-in part."""
    if kind not in KINDS:
        raise InputError(f"there is no kind of part {kind!r}; choose from {', '.join(KINDS)}")
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"a part's name has letters, digits, _ and -, unlike {name!r}")
    is_taken = author and any(p.name == name and not p.origin for p in of_kind(kind))
    if is_taken and name not in REPLACEABLE:
        raise InputError(f"the {kind} {name!r} is built in; give yours another name")
    parameters = inspect.signature(make).parameters.values() if callable(make) else ()
    keywords = [parameter for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY]
    fields: dict[str, Any] = {}
    for keyword in (keyword for keyword in keywords if keyword.default is not keyword.empty):
        if isinstance(keyword.default, FieldInfo):  # ours, with its range and meaning
            fields[keyword.name] = TYPES[keyword.annotation], keyword.default
            continue
        given = float if keyword.annotation in (float, "float") else type(keyword.default)
        if given not in TYPES:
            raise InputError(f"{keyword.name} of {name!r} needs a number, text or bool as default")
        if keyword.name in reserved:
            raise InputError(
                f"{keyword.name} of {name!r} is already a setting; to be given its value, "
                "drop the default, or else rename it"
            )
        about = f"A setting of the {kind} {name}."
        fields[keyword.name] = TYPES[given], Field(given(keyword.default), description=about)
    settings = (
        create_model(
            name,
            __base__=Settings,
            __doc__=f"{'Your' if author else 'The'} {kind} {name}",
            **fields,
        )
        if fields
        else Settings
    )
    asks_for = tuple(keyword.name for keyword in keywords if keyword.name not in fields)
    origin = user_code.name_to_import(author) if author else None
    _parts[kind, name] = Part(
        kind, name, make, settings, asks_for, capturable, origin, _hash(author)
    )


def of_kind(*kinds: str) -> list[Part]:
    _add_built_in_parts()
    return [part for part in _parts.values() if part.kind in kinds]


def find(kind: str, name: str, imports: tuple[str, ...] = ()) -> Part:
    """`imports` is what a stored file says that it needs. It is shown, and never imported."""
    if found := next((part for part in of_kind(kind) if part.name == name), None):
        return found
    known = ", ".join(getattr(part.make, "usage", part.name) for part in of_kind(kind)) or "none"
    if imports:
        raise not_imported(kind, name, imports)
    raise InputError(
        f"unknown {kind} {name!r:.60} (known: {known}); register your own, and add --import MODULE"
    )


def not_imported(kind: str, name: str, imports: tuple[str, ...]) -> InputError:
    flags = " ".join(f"--import {user_code.shown(module)}" for module in imports)
    return InputError(f"the {kind} {name!r:.60} is not built in; if you trust it, add {flags}")


def games() -> dict[str, "GameSpec"]:
    return {part.name: part.make for part in of_kind("game")}


def _hash(author: Any) -> str | None:
    with suppress(OSError, TypeError):  # as for code that was typed at a prompt
        return hashlib.sha256(inspect.getsource(author).encode()).hexdigest()[:8]
    return None


def _game_reward(step: Any, action: Any) -> Any:
    return step.reward


def _sign_of_reward(step: Any, action: Any) -> Any:
    return step.reward.sign()


@functools.cache
def _add_built_in_parts() -> None:
    built_in: dict[str, dict[str, Any]] = {
        "features": {
            "convolutions": Convolutions,
            "dense": Dense,
            "grid": Grid,
            "centred": Centred,
        },
        "target": {"q-learning": targets.q_learning, "munchausen": munchausen},
        "loss": {
            "squared": losses.squared,
            "huber": losses.huber,
            "histogram": losses.Histogram,
            "adaptive-histogram": AdaptiveHistogram,
            "c51": Categorical,
            "quantile": Quantile,
        },
        "exploration": {
            "epsilon-greedy": EpsilonGreedy,
            "ez-greedy": RepeatedActions,
            "boltzmann": Boltzmann,
            "noisy": Noisy,
        },
        "optimiser": {"adam": Adam, "rmsprop": RMSprop, "sgd": SGD},
        "reward": {"game": _game_reward, "sign": _sign_of_reward, "novelty": Novelty},
    }
    for kind, parts in built_in.items():
        for name, make in parts.items():
            add(kind, name, make)
    for folder in pkgutil.iter_modules([str(Path(__file__).parents[1] / "games")]):
        load(f"dqn.games.{folder.name}.spec").register()
