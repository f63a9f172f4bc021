"""A maze as people see it: whole, with the path so far and the player's values."""

from typing import ClassVar

import pygame

from dqn.evaluation.maze import values_by_tile
from dqn.viewer.session import Session
from dqn.viewer.view import View
from game.maze.picture import MazePicture
from game.maze.rules import MazeGame


class MazeView(View):
    title = "maze"
    size = 512, 512
    keys: ClassVar = {
        key: action
        for row in (
            (pygame.K_UP, pygame.K_DOWN, pygame.K_LEFT, pygame.K_RIGHT),
            (pygame.K_w, pygame.K_s, pygame.K_a, pygame.K_d),
        )
        for action, key in enumerate(row)
    }
    idle_action = None
    frames_per_move = 5

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pictured_slot = -1

    def draw(self, surface: pygame.Surface) -> None:
        session, arena = self.session, self.session.environment.own_arena
        game = arena.game
        assert isinstance(game, MazeGame)
        if (slot := int(arena.state.maze)) != self.pictured_slot:
            maze, policy = game.maze(slot), session.policy if session.shows_values else None
            values = values_by_tile(policy, session.task, maze).numpy() if policy else None
            self.picture, self.pictured_slot = MazePicture(maze, self.size[0], values), slot
        image = self.picture.draw([*session.trail], session.trail[-1])
        surface.blit(image, image.get_rect(center=surface.get_rect().center))

    def message(self) -> str:
        session = self.session
        if not session.ended:
            return "Arrow keys move" if session.human and not session.moves else ""
        if session.step.point:
            return f"Treasure in {session.moves} moves"
        return "Trapped" if session.step.terminal else "Out of time"
