"""Shows one game to a person, in a window or as a recording."""

from pathlib import Path

import torch

from dqn.evaluation.maze import Policy
from dqn.task import Task
from dqn.viewer import recording, window
from dqn.viewer.flappy_view import FlappyView
from dqn.viewer.maze_view import MazeView
from dqn.viewer.outside_view import OutsideView
from dqn.viewer.player import ENDING_FRAMES, Player
from dqn.viewer.session import Session
from dqn.viewer.view import View
from game.display import FRAMES_PER_SECOND, connect_to_display
from game.maze.grid import MOVES, Maze
from game.maze.search import Route

RECORDING_SECONDS = 20
VIEWS: dict[str, type[View]] = {"flappy": FlappyView, "maze": MazeView, "gym": OutsideView}


def check_can_show(file: Path | None) -> None:
    if file:
        recording.format_of(file)
    else:
        connect_to_display(window.WITHOUT_A_DISPLAY)


def make_player(session: Session) -> Player:
    return Player(session, VIEWS[session.task.kind](session))


def show(session: Session, file: Path | None, seconds: float | None = None) -> None:
    """Records to the file if there is one, and otherwise opens a window."""
    torch.set_num_threads(1)  # one game is too little work to share
    if file:
        recording.record(make_player(session), file, seconds or RECORDING_SECONDS)
    else:
        window.Window(make_player(session)).run(seconds)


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
