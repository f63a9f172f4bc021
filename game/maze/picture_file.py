"""Reads a maze from a picture: dark walls on light paper, whatever their width."""

import math
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy  # which loads its slow parts only when they are used
from numpy.typing import NDArray
from PIL import Image, ImageOps

from game.errors import InputError
from game.maze import lattice
from game.maze.grid import FLOOR, START, TREASURE, WALL, Grid, border, places

MOST_PIXELS = 25_000_000
FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".gif": "GIF", ".bmp": "BMP"}
FORMATS |= {".webp": "WEBP"}
MARKS = {START: ("green", 1), TREASURE: ("red", 0)}  # each colour, and its channel
Pixels = NDArray[np.uint8]  # [height, width, RGB]


class Reading(NamedTuple):
    tiles: Grid
    remarks: list[str]
    bounds: lattice.Lattice  # in the whole picture


def pixels_of(path: Path) -> Pixels:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file, formats=[*FORMATS.values()])
            if math.prod(image.size) > MOST_PIXELS:
                raise Image.DecompressionBombError
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I"):  # 16 bits
                upright = upright.point(lambda value: value / 257)
            paper = Image.new("RGBA", upright.size, "white")
            return np.array(Image.alpha_composite(paper, upright.convert("RGBA")).convert("RGB"))
        except Image.DecompressionBombError:
            raise InputError(f"it is larger than the limit of {MOST_PIXELS:,} pixels") from None
        except (OSError, SyntaxError, ValueError):
            raise InputError(f"it is not a whole {FORMATS[path.suffix.lower()]} picture") from None


def read(pixels: Pixels, white_walls: bool, find_ends: bool) -> Reading:
    """The ends are a green and a red mark, or else the two gaps in the outer wall."""
    wall, is_sharp = _walls(pixels, white_walls)
    if not wall.any():
        raise InputError("it has no walls")
    (top, *_, bottom), (left, *_, right) = (np.flatnonzero(wall.any(a)).repeat(2) for a in (1, 0))
    inside = wall[top : bottom + 1, left : right + 1]
    remarks = ["the margin is left out"] if inside.shape != wall.shape else []
    found = _lattice(inside, is_sharp)
    tiles = np.where(found.sample(inside), WALL, FLOOR).astype(np.uint8)
    if tiles.shape != inside.shape:
        remarks.append("its {} x {} pixels are read as tiles".format(*pixels.shape[1::-1]))
    bounds = lattice.Lattice(found.ys + top, found.xs + left)
    if marks := _marks(pixels, bounds):
        remarks += [
            f"{MARKS[kind][0]} marks the {'start' if kind == START else 'treasure'}"
            for kind in marks
        ]
        for kind, place in marks.items():
            tiles[place] = kind
    if len(marks) < 2:
        _mark_gaps(tiles, marks, find_ends)
    return Reading(tiles, remarks, bounds)


def _walls(pixels: Pixels, white: bool) -> tuple[lattice.Walls, bool]:
    """The pixels that are wall, and whether the picture is sharp.

    Bright colours are floor, unless nothing is darker.
    """
    red, green, blue = np.moveaxis(pixels, 2, 0)
    light = np.maximum(np.maximum(red, green), blue)
    if white or light.min() > 110:
        light = np.minimum(np.minimum(red, green), blue)
    low, high = int(light.min()), int(light.max())
    wall = light > high - 0.6 * (high - low) if white else light < low + 0.6 * (high - low)
    shades = np.count_nonzero(Image.fromarray(light).histogram())
    return wall | (high == 0 and not white), bool(shades <= 4)


def _lattice(walls: lattice.Walls, is_sharp: bool) -> lattice.Lattice:
    """Exact fits come first. Scaling and compression move edges by a pixel."""
    if cells := lattice.of_cells(walls, fewest=2):
        return cells
    exact = lattice.of_squares(walls)
    assert exact
    if len(exact.ys) <= len(walls) or min(walls.shape) < 4:  # a tile is several pixels
        return exact
    rough = lattice.of_cells(walls, 1, fewest=2) or lattice.of_cells(walls, 2, fewest=2)
    if rough := rough or lattice.of_squares(walls, 1):
        return rough
    has_single_pixels = (inner := walls[1:-1]) != walls[2:]
    has_single_pixels &= inner != walls[:-2]
    if not (is_sharp and has_single_pixels.any()):
        raise InputError(
            "its walls lie on no even grid; crop it to the maze alone, upright, or draw it larger"
        )
    return exact


def _marks(pixels: Pixels, bounds: lattice.Lattice) -> dict[int, tuple[int, int]]:
    """A mark is about as large as a cell. Anything larger, such as a drawn path, is none."""
    found, channels = {}, np.moveaxis(pixels, 2, 0)
    cell = 1.5 * max(np.diff(bounds.ys).max(), np.diff(bounds.xs).max()) + 2
    for kind, (_, own) in MARKS.items():
        others = np.maximum(*(channels[other] for other in range(3) if other != own))
        coloured = (channels[own] > others) & (channels[own] - others > 70)
        ys, xs = (np.flatnonzero(coloured.any(axis)) for axis in (1, 0))
        if len(ys) and max(np.ptp(ys), np.ptp(xs)) < cell:
            found[kind] = bounds.tile_at((ys[0] + ys[-1] + 1) / 2, (xs[0] + xs[-1] + 1) / 2)
    return found


def _mark_gaps(tiles: Grid, marks: dict[int, tuple[int, int]], needed: bool) -> None:
    gaps, count = scipy.ndimage.label((tiles != WALL) & border(tiles.shape))
    if count == 2 and not marks:
        tiles[gaps == 2] = TREASURE
        entrance = places(gaps == 1)
        tiles[entrance[len(entrance) // 2]] = START
    elif needed and not marks:
        raise InputError(
            f"there is no start or treasure: the outer wall needs 2 gaps and has {count}; "
            "mark them green and red, or pass --start and --goal"
        )
