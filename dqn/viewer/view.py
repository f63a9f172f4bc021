"""What the viewer needs to know about each game."""

from abc import ABC, abstractmethod
from typing import ClassVar

import pygame

from dqn.viewer.session import Session
from game.draw import RGB

CLICK = -1  # stands among the keys for a mouse button


class View(ABC):
    title: str
    size: tuple[int, int]
    keys: ClassVar[dict[int, int]]  # a person's action for each key
    idle_action: int | None  # played when no key is pressed; None waits for one
    frames_per_move: int  # of an agent, at normal speed

    def __init__(self, session: Session) -> None:
        self.session = session

    def other_colours(self) -> list[RGB]:
        """Pixels [..., 3] of the colours that the first picture may lack, for a GIF's palette."""
        return [sheet[..., :3] for sheet in self.session.environment.own_arena.game.sheets.values()]

    @abstractmethod
    def draw(self, surface: pygame.Surface) -> None:
        """Paints the game as people see it."""

    @abstractmethod
    def message(self) -> str:
        """A word for the middle of the picture, such as why the game stopped; often empty."""
