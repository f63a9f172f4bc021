"""Flappy Bird as people see it: with a sky and a score."""

from typing import Any

import pygame

from dqn.tools.viewer.lettering import outlined
from dqn.tools.viewer.session import Session
from dqn.tools.viewer.view import CLICK, View
from game.draw import to_surface
from game.flappy.course import Course, CourseRng
from game.flappy.rules import FLAP
from game.scene import load_sheet


class CourseSession(Session):
    """Meets a course's pipes in every episode, and breaks ties as the proof's walk did."""

    def __init__(self, course: Course, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.ties = dict(course.ties)
        self.arena.rng = CourseRng(course, self.arena)
        self.restart()
        self.episodes = 1

    @property
    def greedy_action(self) -> int:
        return self.ties.get(self.moves, super().greedy_action)


class FlappyView(View):
    keys = dict.fromkeys((pygame.K_SPACE, pygame.K_UP, pygame.K_w, CLICK), FLAP)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.title, self.size = "Flappy Bird", session.task.screen
        self.arena = session.environment.own_arena
        self.sky = to_surface(load_sheet("sky")[0])

    def draw(self, surface: pygame.Surface) -> None:
        surface.blit(self.sky, self.sky.get_rect(bottom=self.session.task.rules.ground_y))
        self.session.painter.draw(self.arena.scene(), surface)
        outlined(surface, str(self.session.score), 56, (self.size[0] // 2, 48))

    def message(self) -> str:
        if self.session.ended:
            return "Crashed"
        return "Space or click to flap" if self.session.human and not self.session.moves else ""
