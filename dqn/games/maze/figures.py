"""A maze's own figure in a report."""

import numpy as np

from dqn.games.maze.evaluation import values_by_tile
from dqn.games.maze.view import path_of
from dqn.tools.report.figure import Figure, Table, panels, show_picture
from dqn.tools.viewer.session import Session
from game.draw import to_rgb
from game.maze.picture import MazePicture
from game.maze.rules import MazeGame


def values(session: Session) -> Figure:
    arena = session.environment.own_arena
    assert isinstance(arena.game, MazeGame) and session.policy
    maze = arena.game.maze(int(arena.state.maze))
    values = values_by_tile(session.policy, session.task, maze).numpy()
    path = path_of(session)
    picture = MazePicture(maze, 720, values).draw(path, path[-1])
    drawing, (axes,) = panels(1, 5)
    show_picture(axes, to_rgb(picture), "")
    rows = [[*place, *values[*place]] for place in np.argwhere(~np.isnan(values[..., 0]))]
    caption = "The best agent's path, over each tile's value and best move on starting there."
    table = Table(["row", "column", *session.task.actions], rows)
    return Figure("maze", "Path and values", caption, drawing, table)
