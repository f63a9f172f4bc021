"""An outside game, as it draws itself."""

from typing import ClassVar

import numpy as np
import pygame

from dqn.viewer.session import Session
from dqn.viewer.view import View
from game.draw import RGB


class OutsideView(View):
    keys: ClassVar = {pygame.K_0 + action: action for action in range(10)}
    idle_action = 0

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.title, self.frames_per_move = session.task.game, session.task.gym.frame_skip
        self.size = pygame.Rect((0, 0), session.task.screen).fit((0, 0, 768, 512)).size

    def other_colours(self) -> list[RGB]:
        """Any colour may come, so this spans them all coarsely."""
        return [np.indices((4, 4, 4), np.uint8).T * np.uint8(85)]

    def draw(self, surface: pygame.Surface) -> None:
        raw = self.session.raw_frame()
        picture = pygame.image.frombytes(raw.tobytes(), raw.shape[1::-1], "RGB")
        surface.blit(pygame.transform.scale(picture, self.size))

    def message(self) -> str:
        if self.session.ended:
            return f"Return {self.session.score:g}"
        return "Number keys act" if self.session.human and not self.session.moves else ""
