import itertools
import os
import tracemalloc
from pathlib import Path

import av
import numpy as np
import pygame
import pytest
import torch

from dqn import load_agent
from dqn.task.task import Task
from dqn.tools.viewer import make_player, panel, recording
from dqn.tools.viewer.session import Session
from dqn.tools.viewer.window import Window
from game.draw import to_rgb


@pytest.fixture
def window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    yield lambda session: Window(make_player(session))
    pygame.display.quit()
    pygame.mixer.quit()


def agent_session():
    agent = load_agent()
    return Session(agent.task, 0, agent.network.policy)


def press(window, key=None, frames=1):
    """Returns the moves of the episode, some frames after the key."""
    if key:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
    assert all(window.update() for _ in range(frames))
    return window.player.session.moves


@pytest.mark.parametrize("values", [(1, 2), (-3, 2), (-3, -1)])
def test_the_better_action_has_the_longer_bar(values):
    session = Session(Task(), 0, lambda _: torch.tensor([values]))
    surface = pygame.Surface((panel.WIDTH, panel.HEIGHT), depth=32)
    panel.draw_panel(surface, make_player(session).view, "", controls=False)
    tracks = to_rgb(surface)[[368, 408], 76:204]
    worse, better = (tracks != pygame.Color(panel.TRACK)[:3]).any(axis=2).sum(axis=1)
    assert worse < better


def test_pause_step_faster_restart_and_quit(window):
    shown = window(agent_session())
    assert press(shown, frames=3) == 3
    assert press(shown, pygame.K_p, frames=3) == 3
    assert press(shown, pygame.K_n, frames=3) == 4
    assert press(shown, pygame.K_p) == 5
    assert press(shown, pygame.K_f, frames=3) == 11
    assert press(shown, pygame.K_r) == 2
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    assert not shown.update()


def test_a_person_flaps_by_key_or_mouse_and_starts_again_after_a_crash(window):
    session = Session(Task(), 0, None, human=True)
    shown = window(session)
    assert set(shown.sounds) == {"move", "point", "crash"}
    assert press(shown, frames=5) == 0  # it waits for the first flap
    press(shown, pygame.K_SPACE, frames=3)
    assert session.arena.state.speed == -7
    pygame.event.post(pygame.event.Event(pygame.MOUSEBUTTONDOWN, button=1))
    press(shown)
    assert session.arena.state.speed == -9
    press(shown, frames=90)
    assert session.ended
    assert press(shown, pygame.K_UP) == 0 and session.episodes == 2


def test_a_person_walks_a_maze_and_needs_no_sound_device(window, monkeypatch):
    monkeypatch.setenv("SDL_AUDIODRIVER", "none-such")
    shown = window(Session(Task(game="maze", maze={"layout": ["S.", "#G"]}), 0, None, human=True))
    assert shown.sounds == {}
    assert [press(shown, key, 9) for key in (pygame.K_RIGHT, pygame.K_DOWN)] == [1, 2]
    assert shown.player.view.message() == "Treasure in 2 moves"


def test_the_sound_librarys_own_errors_are_not_shown(window, monkeypatch, capfd):
    def noisy_init():
        os.write(2, b"ALSA lib: cannot find card")
        raise pygame.error

    monkeypatch.setattr(pygame.mixer, "init", noisy_init)
    window(Session(Task(), 0, None, human=True))
    os.write(2, b"later")
    assert capfd.readouterr().err == "later"


def test_without_a_display_play_says_what_to_do(refusal):
    assert "add --record" in refusal("play")
    assert "add --record" in refusal("play", "--human")


@pytest.mark.parametrize("name", ["a b: 鸟.gif", "clip.MP4"])
def test_a_recording_shows_what_the_window_would(name, cli):
    cli("play", "--record", name, "--seconds", "1.5")
    player = make_player(agent_session())
    with Path(name).open("rb") as file, av.open(file) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert len(frames) == 45
    for frame in frames:
        assert np.abs(frame.astype(int) - to_rgb(player.draw(controls=False))).mean() < 5
        player.advance()


def test_the_maze_agent_can_be_recorded_in_a_users_maze(cli):
    cli("play", "--maze", "garden", "--record", "walk.mp4", "--seconds", "1")
    with av.open("walk.mp4") as video:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in video.decode(video=0)]
    changes = [(np.abs(a - b) > 60).sum() > 200 for a, b in itertools.pairwise(frames)]
    assert sum(changes) == 5


def test_recording_keeps_no_pictures():
    player = make_player(agent_session())
    tracemalloc.start()
    recording.record(player, Path("long.mp4"), seconds=4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * to_rgb(player.picture).nbytes  # of 120
