"""The screen that windows open on."""

import contextlib
import os
import sys

import pygame

from game.errors import InputError

FRAMES_PER_SECOND = 30


def has_server() -> bool:
    return sys.platform != "linux" or bool(os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))


def connect_to_display(otherwise: str) -> None:
    """Without a display, SDL would quietly open a window that nobody can see."""
    driver_was_chosen = "SDL_VIDEODRIVER" in os.environ
    if has_server() or driver_was_chosen:
        with contextlib.suppress(pygame.error):
            pygame.display.init()
            if driver_was_chosen or pygame.display.get_driver() not in ("offscreen", "dummy"):
                return
    raise InputError(
        f"there is no display to open a window on; {otherwise}, or run this on a desktop"
    )
