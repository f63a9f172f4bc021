"""Flappy Bird as people see it: with a sky and a score."""

import pygame

from dqn.viewer.lettering import outlined
from dqn.viewer.session import Session
from dqn.viewer.view import CLICK, View
from game.draw import to_surface
from game.flappy.rules import FLAP
from game.scene import load_sheet


class FlappyView(View):
    title = "Flappy Bird"
    keys = dict.fromkeys((pygame.K_SPACE, pygame.K_UP, pygame.K_w, CLICK), FLAP)
    idle_action = 0
    frames_per_move = 1

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.size = session.task.screen
        self.arena = session.environment.own_arena
        self.sky = to_surface(load_sheet("sky")[0])

    def draw(self, surface: pygame.Surface) -> None:
        surface.blit(self.sky, self.sky.get_rect(bottom=self.session.task.flappy.ground_y))
        self.session.painter.draw(self.arena.scene(), surface)
        outlined(surface, str(self.session.score), 56, (self.size[0] // 2, 48))

    def message(self) -> str:
        if self.session.ended:
            return "Crashed"
        return "Space or click to flap" if self.session.human and not self.session.moves else ""
