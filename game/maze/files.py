"""Loads a user's maze, checks that it can be solved, and says how it was understood."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import assets
from game.errors import InputError
from game.maze import picture_file, text_file
from game.maze.grid import (
    FLOOR,
    MOST_TILES_A_SIDE,
    START,
    TRAP,
    TREASURE,
    WALL,
    Grid,
    Maze,
    Place,
    places,
)
from game.maze.search import Route, search
from game.text import read_text

SAMPLES = assets.FOLDER / "mazes"
MOST_TEXT_BYTES = 32 * 2**20


def find(name: str) -> Path:
    """A user's file, or else the sample of that name."""
    samples = {path.stem: path for path in sorted(SAMPLES.glob("*.txt"))}
    if Path(name).is_file():
        return Path(name)
    if name not in samples:
        raise InputError(
            f"{name}: no such file; a maze can also be a sample ({', '.join(samples)}) "
            "or be generated (dfs:5, prim:8x12)"
        )
    return samples[name]


def load(
    path: Path, legend: Sequence[str] = (), start: Place | None = None, goal: Place | None = None
) -> tuple[Maze, Route, list[str]]:
    """The maze, a shortest route through it, and remarks on how its file was read."""
    symbols = text_file.parse_legend(legend)
    text = None if path.suffix.lower() == ".png" else read_text(path, MOST_TEXT_BYTES)
    try:
        if text is not None:
            readings, remarks = text_file.read(text, symbols, has_goal=goal is not None)
        elif symbols:
            raise InputError("a picture has no symbols, so it takes no legend")
        else:
            tiles, remarks = picture_file.read(path, find_ends=not (start and goal))
            readings = [tiles]
        if max(readings[0].shape) > MOST_TILES_A_SIDE:
            raise InputError(f"it is larger than the limit of {MOST_TILES_A_SIDE:,} tiles a side")
        maze = _with_ends(readings[0], start, goal)
        route = search(maze)
        if len(readings) > 1 and not (start or goal):
            other = search(_with_ends(readings[1], None, None))
            if other.moves != route.moves:
                raise InputError(
                    "the blanks around the maze may be floor or a margin, and the shortest path "
                    "depends on which; delete them, or write floor as '.'"
                )
        if not route.solved:
            raise InputError("there is no path from the start to a treasure")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return maze, route, remarks


def _with_ends(tiles: Grid, start: Place | None, goal: Place | None) -> Maze:
    """Takes the start and the treasures from the marks, unless the user has placed them."""
    for flag, place, kind in ("--goal", goal, TREASURE), ("--start", start, START):
        if place:
            where = f"{flag} {place[0]},{place[1]}"
            if not (np.array(place) < tiles.shape).all():
                size = "x".join(map(str, tiles.shape))
                raise InputError(f"{where} is outside the {size} maze; places count from 0,0")
            if tiles[place] in (WALL, TRAP):
                raise InputError(f"{where} is a wall or a trap; a place is ROW,COLUMN from 0,0")
            tiles[tiles == kind], tiles[place] = FLOOR, kind
    starts = places(tiles == START)
    if not starts:
        raise InputError("there is no start; mark it S, or pass --start ROW,COLUMN")
    if len(starts) > 1:
        raise InputError(f"there are {len(starts)} starts; keep one, or pass --start ROW,COLUMN")
    if not (tiles == TREASURE).any():
        raise InputError("there is no treasure; mark it G, or pass --goal ROW,COLUMN")
    tiles[starts[0]] = FLOOR
    return Maze(tiles, starts[0])
