"""How an outside game is made, and what it says of itself."""

import ast
import contextlib
from typing import Any

from pydantic import Field, field_validator

from game.settings import Real, Settings, Whole

MOST_ACTIONS = 256  # replay keeps an action in a byte
WORDS = {"true": True, "false": False, "none": None, "null": None}
MEASURED = "action_count", "first_action", "picture_size", "rendered", "space", "reward_threshold"


class GymSettings(Settings):
    """A Gymnasium game."""

    options: tuple[str, ...] = Field((), title="gym_options")
    """Keywords for gymnasium.make, such as is_slippery=false map_name=8x8."""
    wrapper: tuple[str, ...] = ()
    """Names of your own Gymnasium wrappers, the innermost first."""
    frame_skip: Whole = Field(1, ge=1, le=100)
    """The game's steps in one frame of ours. The action repeats, and the rewards add up."""
    episode_cap: Whole = Field(10_000, ge=1, le=10**9)
    """An evaluation cuts an episode off after this many frames."""

    action_count: Whole = Field(0, ge=0, le=MOST_ACTIONS)
    """Measured from the game, like the next five, so that an agent opens without it."""
    first_action: Whole | None = None
    """Measured: the lowest action."""
    picture_size: tuple[Whole, ...] = Field((), max_length=2)
    """Measured: the picture's width and height."""
    rendered: bool | None = None
    """Measured: whether the network's picture is the rendering, and not the observation."""
    space: str | None = None
    """Measured: the observation space, as JSON."""
    reward_threshold: Real | None = None
    """Measured: the mean return at which Gymnasium counts the game as solved."""

    @field_validator("options", mode="before")
    @classmethod
    def _from_a_dict(cls, options: Any) -> Any:
        is_dict = isinstance(options, dict)
        return [f"{name}={value!r}" for name, value in options.items()] if is_dict else options

    @field_validator("options")
    @classmethod
    def _are_keywords(cls, options: tuple[str, ...]) -> tuple[str, ...]:
        for option in options:
            if "=" not in option:
                raise ValueError(f"each should be NAME=VALUE, not {option!r:.60}")
        return options

    def keywords(self) -> dict[str, Any]:
        pairs = (option.partition("=") for option in self.options)
        return {name.strip(): _value(text.strip()) for name, _, text in pairs}


def _value(text: str) -> Any:
    with contextlib.suppress(ValueError, SyntaxError):
        return WORDS[text.lower()] if text.lower() in WORDS else ast.literal_eval(text)
    return text
