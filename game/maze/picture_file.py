"""Reads a maze from a black-and-white picture: white is floor."""

import math
import warnings
from pathlib import Path

import numpy as np
import scipy  # which loads its slow parts only when they are used
from PIL import Image

from game.errors import InputError
from game.maze.grid import FLOOR, START, TREASURE, WALL, Grid, border, places

MOST_PIXELS = 25_000_000


def read(path: Path, find_ends: bool) -> tuple[Grid, list[str]]:
    """The tiles, and remarks on how they were read. The ends are the two gaps in the outer wall."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file, formats=["PNG"])
            if math.prod(image.size) > MOST_PIXELS:
                raise Image.DecompressionBombError
            paper = Image.new("RGBA", image.size, "white")
            rgb = np.array(Image.alpha_composite(paper, image.convert("RGBA")))[..., :3]
        except Image.DecompressionBombError:
            raise InputError(f"it is larger than the limit of {MOST_PIXELS:,} pixels") from None
        except (OSError, SyntaxError, ValueError):
            raise InputError("it is not a whole PNG picture") from None

    wall = rgb.max(axis=2) < 96
    if (unclear := ~wall & (rgb.min(axis=2) < 160)).any():
        y, x = np.unravel_index(unclear.argmax(), unclear.shape)
        raise InputError(f"the pixel at x={x}, y={y} is neither black nor white")
    remarks = []
    if wall.any() and not wall[border(wall.shape)].any() and find_ends:
        wall = wall[scipy.ndimage.find_objects(wall.view(np.uint8))[0]]
        remarks.append("the white margin is left out")
    edges = (np.flatnonzero(np.diff(wall, axis=axis).any(axis=1 - axis)) + 1 for axis in (0, 1))
    if (scale := math.gcd(*wall.shape, *np.concatenate(list(edges)))) > 1 and wall.any():
        wall = wall[::scale, ::scale]
        remarks.append(f"a tile is {scale} pixels")

    tiles = np.where(wall, WALL, FLOOR).astype(np.uint8)
    gaps, count = scipy.ndimage.label(~wall & border(wall.shape))
    if count == 2:
        tiles[gaps == 2] = TREASURE
        entrance = places(gaps == 1)
        tiles[entrance[len(entrance) // 2]] = START
    elif find_ends:
        raise InputError(
            f"there is no start or treasure: the outer wall needs 2 gaps and has {count}; "
            "or pass --start and --goal"
        )
    return tiles, remarks
