"""A whole maze for people to look at, with a path and a learner's values laid over it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pygame
from numpy.typing import NDArray

from game.draw import to_surface
from game.maze.art import maze_sheets
from game.maze.grid import MOVES, Maze, Place, places

FLOOR_COLOUR, PATH_COLOUR, ARROW_COLOUR = (250, 244, 228), "#ff6b5e", "#2b2347"
LOW_COLOUR, HIGH_COLOUR = pygame.Color("#b4cff5"), pygame.Color("#ffe27a")
SAVED_SIDE = 1_000  # pixels, unless the maze has more tiles than that
SMALLEST_TILE_WITH_NUMBERS = 40

Values = NDArray[np.floating]  # [rows, columns, moves], NaN where there are none


class MazePicture:
    def __init__(self, maze: Maze, side: int, values: Values | None = None) -> None:
        """The picture is as large as fits in `side` pixels."""
        self.tile = min(max(side // max(maze.tiles.shape), 1), 100)
        sheets = maze_sheets(self.tile)
        self.player = to_surface(sheets["player"][0])
        images = np.where(
            sheets["tiles"][..., 3:], sheets["tiles"][..., :3], np.array(FLOOR_COLOUR, np.uint8)
        )
        pixels = images[maze.tiles].swapaxes(1, 2)
        self.size = maze.tiles.shape[1] * self.tile, maze.tiles.shape[0] * self.tile
        self.background = pygame.Surface(self.size, depth=32)
        self.background.blit(pygame.image.frombytes(pixels.tobytes(), self.size, "RGB"))
        self.marks = pygame.Surface(self.size, pygame.SRCALPHA)  # lies over the path
        if values is not None:
            self._lay_values(values)

    def draw(self, path: Sequence[Place], player: Place) -> pygame.Surface:
        surface = self.background.copy()
        if len(path) > 1:
            width = max(self.tile // 7, 1)
            pygame.draw.lines(surface, PATH_COLOUR, False, [*map(self._centre, path)], width)
        surface.blit(self.marks)
        surface.blit(self.player, self.player.get_rect(center=self._centre(player)))
        return surface

    def _centre(self, place: Place) -> tuple[int, int]:
        return place[1] * self.tile + self.tile // 2, place[0] * self.tile + self.tile // 2

    def _lay_values(self, values: Values) -> None:
        """Colours go from blue to gold by rank, as values shrink geometrically with distance."""
        best, size = values.max(axis=2), self.tile
        known = places(~np.isnan(best))
        ranked = np.sort(best[~np.isnan(best)])
        pygame.font.init()
        font = pygame.font.Font(None, max(size * 3 // 10, 14))
        for place in known:
            warmth = float(np.searchsorted(ranked, best[place]) / len(known))
            square = pygame.Rect(place[1] * size, place[0] * size, size, size)
            self.background.fill(LOW_COLOUR.lerp(HIGH_COLOUR, warmth), square)
            down, right = list(MOVES.values())[values[place].argmax()]
            tip = pygame.Vector2(right, down) * size / 6
            corners = [square.center + tip.rotate(angle) for angle in (0, 135, -135)]
            pygame.draw.polygon(self.marks, ARROW_COLOUR, corners)
            if size >= SMALLEST_TILE_WITH_NUMBERS:
                text = font.render(f"{best[place]:.3g}", True, ARROW_COLOUR)
                self.marks.blit(text, text.get_rect(bottomleft=square.move(2, 0).bottomleft))


def save_picture(file: Path, maze: Maze, path: Sequence[Place], values: Values | None) -> None:
    with file.open("wb") as stream:
        pygame.image.save(
            MazePicture(maze, SAVED_SIDE, values).draw(path, maze.start), stream, "png"
        )
