"""Draws any game's scene with pygame. Needs no display."""

from collections.abc import Mapping

import cv2
import numpy as np
import pygame
from numpy.typing import NDArray

from game.scene import Scene, Sheet, Tiles

RGB = NDArray[np.uint8]  # [height, width, 3]


class Painter:
    def __init__(self, screen: tuple[int, int], sheets: Mapping[str, Sheet]) -> None:
        self.canvas = pygame.Surface(screen, depth=32)
        self.images = {name: [*map(to_surface, sheet)] for name, sheet in sheets.items()}

    def raw_frame(self, scene: Scene, game: int = 0) -> RGB:
        """The picture that an agent is given: a black background and no score."""
        self.canvas.fill("black")
        self.draw(scene, self.canvas, game)
        return to_rgb(self.canvas)

    def draw(self, scene: Scene, surface: pygame.Surface, game: int = 0) -> None:
        """Draws one of the scene's N games over whatever the surface holds."""
        if scene.tiles is not None:
            self._draw_tiles(scene.tiles, surface, game)
        for sheet, *tensors in scene.sprites:
            lists = (tensor[game].tolist() for tensor in tensors)
            for image, x, y in zip(*lists, strict=True):
                surface.blit(self.images[sheet][image], (x, y))

    def _draw_tiles(self, tiles: Tiles, surface: pygame.Surface, game: int) -> None:
        images = self.images[tiles.sheet]
        size = images[0].get_width()
        grid = tiles.maps[tiles.map[game]].tolist()
        left, top = int(tiles.camera_x[game]), int(tiles.camera_y[game])
        for y in range(-(top % size), surface.get_height(), size):
            row = grid[min(max((top + y) // size, 0), len(grid) - 1)]
            for x in range(-(left % size), surface.get_width(), size):
                surface.blit(images[row[min(max((left + x) // size, 0), len(row) - 1)]], (x, y))


def to_surface(rgba: NDArray[np.uint8]) -> pygame.Surface:
    # BGRA is the canvas's own byte order, which blits many times faster.
    return pygame.image.frombytes(rgba[..., [2, 1, 0, 3]].tobytes(), rgba.shape[1::-1], "BGRA")


def to_rgb(surface: pygame.Surface) -> RGB:
    """A new array, from a 32-bit surface."""
    pixels = np.asarray(surface.get_view("2")).T[..., None].view(np.uint8)
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGB))
