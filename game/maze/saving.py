"""Writes a maze in the form that its file's name asks for, and a path onto a user's picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from game.errors import InputError
from game.maze import files, picture_file
from game.maze.grid import START, Maze, Place

COLOURS = np.array([(255, 255, 255), (0, 0, 0), (0, 0, 0), (230, 0, 0), (0, 200, 0)], np.uint8)
PATH_COLOUR, SMALLEST_SIDE = (40, 100, 255), 600


def save_maze(path: Path, maze: Maze) -> None:
    suffix = path.suffix.lower()
    if suffix == ".png":
        tiles, scale = maze.tiles.copy(), max(SMALLEST_SIDE // max(maze.tiles.shape), 1)
        tiles[maze.start] = START
        Image.fromarray(COLOURS[tiles].repeat(scale, axis=0).repeat(scale, axis=1)).save(path)
        if not _reads_as(path, maze):
            raise InputError(
                "a picture cannot hold traps, several treasures or an open edge; "
                "save this maze as .txt"
            )
    elif suffix == ".npy":
        np.save(path, np.array([[*row] for row in maze.rows()]))
    elif files.is_picture(path):
        raise InputError(f"a maze is not saved as {suffix}; use .png, .txt, .csv or .npy")
    else:
        between = "," if suffix == ".csv" else ""
        path.write_text("".join(f"{between.join(row)}\n" for row in maze.rows()))


def _reads_as(path: Path, maze: Maze) -> bool:
    try:
        return files.load(path)[0].rows() == maze.rows()
    except InputError:
        return False


def save_path_on(source: Path, legend: Sequence[str], path: Sequence[Place], file: Path) -> None:
    """A small picture is enlarged, so that the line fits between its walls."""
    pixels = picture_file.pixels_of(source)
    image, bounds = Image.fromarray(pixels), files.bounds_in_picture(pixels, legend)
    scale = max(SMALLEST_SIDE // max(image.size), 1)
    image = image.resize((scale * image.width, scale * image.height), Image.Resampling.NEAREST)
    ys, xs = (scale * (each[1:] + each[:-1]) / 2 - 0.5 for each in bounds)
    width = max(round(scale * np.diff(bounds.xs).max() / 4), 1)
    points = [(round(xs[column]), round(ys[row])) for row, column in path]
    ImageDraw.Draw(image).line(points, PATH_COLOUR, width, joint="curve")
    image.save(file, "PNG")
