"""Shows one game to a person, in a window or as a recording."""

from pathlib import Path

import torch

from dqn.tools.viewer import recording, window
from dqn.tools.viewer.player import Player
from dqn.tools.viewer.session import Session
from dqn.tools.viewer.view import View
from game.display import connect_to_display

RECORDING_SECONDS = 20


def check_can_show(file: Path | None) -> None:
    if file:
        recording.format_of(file)
    else:
        connect_to_display(window.WITHOUT_A_DISPLAY)


def make_player(session: Session) -> Player:
    return Player(session, session.task.spec.view(session) or View(session))


def show(session: Session, file: Path | None, seconds: float | None = None) -> None:
    """Records to the file if there is one, and otherwise opens a window."""
    torch.set_num_threads(1)  # one game is too little work to share
    if file:
        recording.record(make_player(session), file, seconds or RECORDING_SECONDS)
    else:
        window.Window(make_player(session)).run(seconds)
