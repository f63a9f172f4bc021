"""Which outside game is played, and how it is made."""

import ast
import contextlib
from typing import Any

from pydantic import Field, field_validator

from game.settings import Settings, Whole

MOST_ACTIONS = 256  # replay keeps an action in a byte
WORDS = {"true": True, "false": False, "none": None, "null": None}


class GymSettings(Settings):
    """An outside game."""

    options: tuple[str, ...] = Field((), title="gym_options")
    """Keywords for gymnasium.make: is_slippery=false map_name=8x8."""
    wrapper: tuple[str, ...] = ()
    """Names of your own Gymnasium wrappers, the innermost first."""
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

    def keywords(self) -> dict[str, Any]:
        pairs = (option.partition("=") for option in self.options)
        return {name.strip(): _value(text.strip()) for name, _, text in pairs}


def _value(text: str) -> Any:
    with contextlib.suppress(ValueError, SyntaxError):
        return WORDS[text.lower()] if text.lower() in WORDS else ast.literal_eval(text)
    return text
