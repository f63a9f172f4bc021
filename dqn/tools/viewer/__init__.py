"""Shows one game to a person, in a window or as a recording."""

from pathlib import Path

import torch

from dqn.tools.viewer import recording, window
from dqn.tools.viewer.gallery import Gallery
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


def show(
    sessions: Session | dict[str, Session], file: Path | None, seconds: float | None = None
) -> None:
    """Records to the file if there is one, and otherwise opens a window. Keys are captions."""
    torch.set_num_threads(1)  # one game is too little work to share
    if isinstance(sessions, Session):
        player = make_player(sessions)
    else:
        player = Gallery({caption: make_player(each) for caption, each in sessions.items()})
    if file:
        recording.record(player, file, seconds or RECORDING_SECONDS)
    else:
        window.Window(player).run(seconds)
