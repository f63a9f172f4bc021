"""A maze as people see it: whole, with the path so far and the player's values."""

from pathlib import Path
from typing import ClassVar

import pygame
import torch

from dqn.games.maze.evaluation import values_by_tile
from dqn.task.agent import Policy
from dqn.task.task import Task
from dqn.tools.viewer import show
from dqn.tools.viewer.player import ENDING_FRAMES
from dqn.tools.viewer.session import Session
from dqn.tools.viewer.view import View
from game.display import FRAMES_PER_SECOND
from game.maze.grid import MOVES, Maze, Place
from game.maze.picture import MazePicture
from game.maze.rules import MazeGame
from game.maze.search import Route


class MazeView(View):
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
        self.size, self.pictured_slot = (512, 512), -1

    def draw(self, surface: pygame.Surface) -> None:
        session, arena = self.session, self.session.environment.own_arena
        game = arena.game
        assert isinstance(game, MazeGame)
        if (slot := int(arena.state.maze)) != self.pictured_slot:
            maze, policy = game.maze(slot), session.policy if session.shows_values else None
            values = values_by_tile(policy, session.task, maze).numpy() if policy else None
            self.picture, self.pictured_slot = MazePicture(maze, self.size[0], values), slot
        path = path_of(session)
        image = self.picture.draw(path, path[-1])
        surface.blit(image, image.get_rect(center=surface.get_rect().center))

    def tally(self) -> str:
        return f"Moves {self.session.moves}"

    def observation(self) -> str:
        return "Row {}, column {}".format(*self.session.environment.frames[0].tolist())

    def message(self) -> str:
        session = self.session
        if not session.ended:
            return "Arrow keys move" if session.human and not session.moves else ""
        if session.step.point:
            return f"Treasure in {session.moves} moves"
        return "Trapped" if session.step.terminal else "Out of time"


def path_of(session: Session) -> list[Place]:
    return [(state.place[0], state.place[1]) for state in session.trail]


def show_route(
    maze: Maze, route: Route, task: Task | None, policy: Policy | None, file: Path | None
) -> None:
    """Shows a learner's walk with its values or, without a policy, the route that search found."""
    if task and policy:
        session = Session(task, 0, policy)
    else:
        moves = torch.tensor([list(MOVES).index(name) for name in route.directions()] + [0])
        plan = torch.eye(len(MOVES))[moves]
        rules = {"layout": maze.rows()}
        task = Task.parse({"game": "maze", "observation": "coordinates", "maze": rules})
        session = Session(
            task, 0, lambda seen: plan[seen.own_arena.state.moves], shows_values=False
        )
    frames = route.moves * MazeView.frames_per_move + ENDING_FRAMES
    show(session, file, frames / FRAMES_PER_SECOND if file else None)
