"""Shows one game to a person, in a window or as a recording."""

from pathlib import Path

from dqn.viewer.flappy_view import FlappyView
from dqn.viewer.player import Player
from dqn.viewer.recording import record
from dqn.viewer.session import Session
from dqn.viewer.window import Window

RECORDING_SECONDS = 20


def show(session: Session, recording: Path | None, seconds: float | None = None) -> None:
    player = Player(session, FlappyView(session))
    if recording:
        record(player, recording, seconds or RECORDING_SECONDS)
        print(f"Wrote {recording}")
    else:
        Window(player).run(seconds)
