"""Which outside game is played, and how it is made."""

import ast
import contextlib
import os
import sys
import warnings
from typing import Any, Self

import gymnasium
from gymnasium.spaces import Discrete
from pydantic import Field, field_validator

from dqn.outside.pictures import observes_pictures, picture_of
from game.display import has_server
from game.errors import InputError
from game.settings import Settings, Whole

PREFIX = "gym:"
MOST_ACTIONS = 256  # replay keeps an action in a byte
WORDS = {"true": True, "false": False, "none": None, "null": None}


class GymSettings(Settings):
    """An outside game."""

    options: tuple[str, ...] = Field((), title="gym-options")
    """Keywords for gymnasium.make: is_slippery=false map_name=8x8."""
    frame_skip: Whole = Field(1, ge=1, le=100)
    """The game's steps in one frame of ours. The action repeats, and the rewards add up."""
    action_count: Whole = Field(0, ge=0, le=MOST_ACTIONS)
    """Filled in from the game, so that an agent opens without it."""
    picture_size: tuple[Whole, ...] = Field((), max_length=2)
    """Width and height, filled in likewise."""

    @field_validator("options")
    @classmethod
    def _are_keywords(cls, options: tuple[str, ...]) -> tuple[str, ...]:
        for option in options:
            if "=" not in option:
                raise ValueError(f"each should be NAME=VALUE, not {option!r:.60}")
        return options

    def make(self, game: str) -> gymnasium.Env[Any, Any]:
        pairs = (option.partition("=") for option in self.options)
        keywords = {name.strip(): _value(text.strip()) for name, _, text in pairs}
        name = game.removeprefix(PREFIX)
        if not has_server():  # or a pygame game's search for one prints errors
            os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        try:
            # Standard output belongs to results, and the game's warnings are for its authors.
            with contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
                env = gymnasium.make(name, disable_env_checker=True, **keywords)
                if not observes_pictures(env) and "rgb_array" in env.metadata.get(
                    "render_modes", ()
                ):
                    keywords["render_mode"] = "rgb_array"
                    env.close()
                    env = gymnasium.make(name, disable_env_checker=True, **keywords)
        except gymnasium.error.UnregisteredEnv as error:
            hint = f"If a package provides it, name that too: {PREFIX}PACKAGE:ID"
            raise InputError(f"{error} {hint}") from None
        except Exception as error:  # whatever another project's code makes of the options
            raise InputError(f"cannot make {name}: {type(error).__name__}: {error}") from None
        if not isinstance(env.action_space, Discrete) or env.action_space.n > MOST_ACTIONS:
            raise InputError(
                f"a DQN needs up to {MOST_ACTIONS} discrete actions, but {name} has "
                f"{env.action_space}"
            )
        return env

    def measured(self, game: str) -> Self:
        """These settings, with what the game says of itself."""
        with self.make(game) as env:
            assert isinstance(env.action_space, Discrete)
            height, width, _ = picture_of(env, env.reset(seed=0)[0]).shape
            facts = {"action_count": int(env.action_space.n), "picture_size": (width, height)}
        if self.action_count not in (0, facts["action_count"]):
            raise InputError(f"{game} has {facts['action_count']} actions, not {self.action_count}")
        if self.picture_size not in ((), facts["picture_size"]):
            raise InputError(f"picture_size is {width} {height} in {game}; to see less, use crop")
        return self.model_copy(update=facts)


def _value(text: str) -> Any:
    with contextlib.suppress(ValueError, SyntaxError):
        return WORDS[text.lower()] if text.lower() in WORDS else ast.literal_eval(text)
    return text
