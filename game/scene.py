"""How a game describes its picture: sprites over an optional layer of tiles, on black."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import assets
from game.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

Sheet = NDArray[np.uint8]  # [images, height, width, RGBA]


class Sprites(NamedTuple):
    """K images from one sheet, in each of N games. The tensors are int64 [N, K]."""

    sheet: str
    image: Tensor
    x: Tensor  # of the top left corner, in screen pixels
    y: Tensor


class Tiles(NamedTuple):
    """A grid of square images from one sheet. Its outermost tiles repeat for ever."""

    sheet: str
    maps: Tensor  # uint8 [maps, rows, columns]: the image of each tile
    map: Tensor  # int64 [N]: the map that each game shows
    camera_x: Tensor  # int64 [N]: the map's pixel at the screen's top left corner
    camera_y: Tensor


class Scene(NamedTuple):
    sprites: tuple[Sprites, ...]  # from back to front
    tiles: Tiles | None = None


def load_sheet(name: str, images: int = 1) -> Sheet:
    """Reads a sprite file that holds `images` images side by side."""
    with Image.open(assets.FOLDER / "sprites" / f"{name}.png") as file:
        pixels = np.array(file.convert("RGBA"))
    if not np.isin(pixels[..., 3], (0, 255)).all():
        raise InputError(f"sprite {name}.png has half-transparent pixels; alpha must be 0 or 255")
    return np.stack(np.split(pixels, images, axis=1))
