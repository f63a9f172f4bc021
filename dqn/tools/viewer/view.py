"""How a game looks and is controlled. A game may bring a subclass of its own."""

from typing import ClassVar

import numpy as np
import pygame

from dqn.tools.viewer.session import Session
from game.arena import Arena
from game.draw import RGB

CLICK = -1  # stands among the keys for a mouse button


class View:
    """Shows the raw frames, and takes the number keys as actions."""

    keys: ClassVar[dict[int, int]] = {pygame.K_0 + action: action for action in range(10)}
    idle_action: int | None = 0  # played when no key is pressed; None waits for one
    frames_per_move = 1  # of an agent, at normal speed

    def __init__(self, session: Session) -> None:
        self.session, self.title = session, session.task.game
        self.size = pygame.Rect((0, 0), session.raw_frame().shape[1::-1]).fit((0, 0, 768, 512)).size

    def other_colours(self) -> list[RGB]:
        """Pixels [..., 3] of the colours that the first picture may lack, for a GIF's palette."""
        if isinstance(self.session.arena, Arena):
            return [sheet[..., :3] for sheet in self.session.arena.game.sheets.values()]
        return [np.indices((4, 4, 4), np.uint8).T * np.uint8(85)]  # all colours, coarsely

    def draw(self, surface: pygame.Surface) -> None:
        """Paints the game as people see it."""
        raw = self.session.raw_frame()
        picture = pygame.image.frombytes(raw.tobytes(), raw.shape[1::-1], "RGB")
        surface.blit(pygame.transform.scale(picture, self.size))

    def tally(self) -> str:
        return f"Best score {self.session.best_score:g}"

    def observation(self) -> str:
        """In words, for an agent that sees no pixels."""
        return f"{self.session.environment.frames[0].numel():,} numbers"

    def message(self) -> str:
        """A word for the middle of the picture, such as why the game stopped; often empty."""
        if self.session.ended:
            return f"Score {self.session.score:g}"
        return "Number keys act" if self.session.human and not self.session.moves else ""
