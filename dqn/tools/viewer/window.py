"""The window: keys, mouse and sound."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import pygame

import assets
from dqn.tools.viewer.player import Player
from dqn.tools.viewer.view import CLICK
from game.display import FRAMES_PER_SECOND, connect_to_display

WITHOUT_A_DISPLAY = "add --record out.mp4 (or .gif) to write a video"


@contextlib.contextmanager
def _muted_errors() -> Iterator[None]:
    """ALSA writes straight to the process's standard error."""
    standard_error = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


class Window:
    def __init__(self, player: Player) -> None:
        self.player = player
        connect_to_display(WITHOUT_A_DISPLAY)
        # Not `set_mode`, whose one surface an outside game may be drawing on.
        title = f"flappy-dqn: {player.view.title}"
        self.window = pygame.Window(title, player.picture.size, resizable=True)
        self.sounds: dict[str, pygame.mixer.Sound] = {}
        if player.session.human:
            with contextlib.suppress(pygame.error), _muted_errors():  # without a device, no sound
                pygame.mixer.init()
                files = (assets.FOLDER / "sounds").glob("*.wav")
                self.sounds = {path.stem: pygame.mixer.Sound(path) for path in files}

    def run(self, seconds: float | None = None) -> None:
        clock = pygame.time.Clock()
        for frame in itertools.count():
            if (seconds and frame >= seconds * FRAMES_PER_SECOND) or not self.update():
                break
            clock.tick(FRAMES_PER_SECOND)
        self.window.destroy()

    def update(self) -> bool:
        """Handles input and shows the next picture. False once the user has quit."""
        player = self.player
        for event in pygame.event.get():
            key = event.key if event.type == pygame.KEYDOWN else None
            if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or key in (
                pygame.K_ESCAPE,
                pygame.K_q,
            ):
                return False
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                key = CLICK
            if key is not None:
                self._press(key)
        player.advance()
        for name in player.sounds & self.sounds.keys():
            self.sounds[name].play()
        player.sounds.clear()

        picture, screen = player.draw(controls=True), self.window.get_surface()
        area = picture.get_rect().fit(screen.get_rect())
        screen.fill("black")
        screen.blit(pygame.transform.smoothscale(picture, area.size), area)
        self.window.flip()
        return True

    def _press(self, key: int) -> None:
        player = self.player
        keys, actions = player.view.keys, len(player.session.task.actions)
        if player.session.human and keys.get(key, actions) < actions:
            player.presses.append(keys[key])
        elif key in (pygame.K_p, pygame.K_SPACE):
            player.paused = not player.paused
        elif key == pygame.K_n:
            player.paused = True
            player.move()
        elif key == pygame.K_f:
            player.faster()
        elif key == pygame.K_r:
            player.restart()
