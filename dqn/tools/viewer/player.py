"""Runs a session at 30 pictures a second, like a video player: pause, step, faster, restart."""

from collections import deque

import pygame

from dqn.tools.viewer import panel
from dqn.tools.viewer.lettering import outlined
from dqn.tools.viewer.session import Session
from dqn.tools.viewer.view import View

SPEEDS = 1, 2, 4, 8
ENDING_FRAMES = 24  # an ended game stays in view for this long


class Player:
    def __init__(self, session: Session, view: View) -> None:
        self.session, self.view = session, view
        self.paused, self.speed = False, 1
        self.presses: deque[int] = deque(maxlen=2)  # a person's actions, not yet played
        self.sounds: set[str] = set()  # due since the window last played them
        self.waited_frames = 0
        width, height = view.size
        self.picture = pygame.Surface((width + panel.WIDTH, max(height, panel.HEIGHT)), depth=32)

    def faster(self) -> None:
        self.speed = SPEEDS[(SPEEDS.index(self.speed) + 1) % len(SPEEDS)]

    def restart(self) -> None:
        self.session.restart()
        self.presses.clear()
        self.waited_frames = 0

    def advance(self) -> None:
        """Lets one picture's worth of time pass."""
        frames_per_move = 1 if self.session.human else self.view.frames_per_move
        for _ in range(0 if self.paused else self.speed):
            self.waited_frames += 1
            if self.session.ended and self.waited_frames < ENDING_FRAMES:
                self.presses.clear()  # a late flap should not skip the ending
            elif self.waited_frames >= frames_per_move * self.session.task.frame_skip:
                self.move()

    def move(self) -> None:
        """Plays one action, unless it is a person's turn and they have yet to press a key."""
        session = self.session
        if not session.human:
            action: int | None = session.greedy_action
        elif self.presses:
            action = self.presses.popleft()
            self.sounds.add("move")
        else:
            action = self.view.idle_action if session.moves and not session.ended else None
        if action is None:
            return
        if session.ended:
            self.restart()
            return
        session.play(action)
        self.waited_frames = 0
        if session.step.point or session.ended:
            self.sounds.add("point" if session.step.point else "crash")

    def draw(self, controls: bool) -> pygame.Surface:
        (width, height), picture = self.view.size, self.picture
        picture.fill(panel.BACKGROUND)
        self.view.draw(picture.subsurface(0, (picture.height - height) // 2, width, height))
        if message := self.view.message():
            outlined(picture, message, 32, (width // 2, picture.height // 3))
        status = "paused" if self.paused else f"{self.speed}x speed" if self.speed > 1 else ""
        status = status or self.session.note()
        side = picture.subsurface(width, 0, panel.WIDTH, panel.HEIGHT)
        panel.draw_panel(side, self.view, status, controls)
        return picture
