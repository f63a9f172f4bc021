"""Several agents side by side, each in its own copy of the same game."""

import pygame

from dqn.tools.viewer import panel
from dqn.tools.viewer.lettering import outlined, write
from dqn.tools.viewer.player import Player

GAP, CAPTION_HEIGHT, MOST_WIDTH = 6, 56, 1_500


class Gallery(Player):
    def __init__(self, players: dict[str, Player]) -> None:
        """The keys are the captions."""
        first = next(iter(players.values()))
        super().__init__(first.session, first.view)
        self.players, self.canvas = players, pygame.Surface(first.view.size, depth=32)
        scale = min(MOST_WIDTH / len(players) / self.canvas.width, 1)
        self.size = round(scale * self.canvas.width), round(scale * self.canvas.height)
        width = len(players) * (self.size[0] + GAP) - GAP
        self.picture = pygame.Surface((width, self.size[1] + CAPTION_HEIGHT), depth=32)

    def restart(self) -> None:
        for player in self.players.values():
            player.restart()

    def advance(self) -> None:
        for player in self.players.values():
            player.paused, player.speed = self.paused, self.speed
            player.advance()

    def move(self) -> None:
        for player in self.players.values():
            player.move()

    def draw(self, controls: bool) -> pygame.Surface:
        self.picture.fill(panel.BACKGROUND)
        for number, (caption, player) in enumerate(self.players.items()):
            self.canvas.fill(panel.BACKGROUND)
            player.view.draw(self.canvas)
            if message := player.view.message():
                outlined(
                    self.canvas, message, 32, (self.canvas.width // 2, self.canvas.height // 3)
                )
            scaled = pygame.transform.smoothscale(self.canvas, self.size)
            x, y = self.picture.blit(scaled, (number * (self.size[0] + GAP), 0)).midbottom
            write(self.picture, caption, 24, panel.BRIGHT, center=(x, y + 17))
            tally = f"Game {player.session.episodes}    {player.view.tally()}"
            write(self.picture, tally, 20, panel.DIM, center=(x, y + 40))
        return self.picture
