"""Loads a user's maze, checks that it can be solved, and says how it was understood."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import assets
from game.errors import InputError
from game.maze import picture_file, text_file, text_forms
from game.maze.grid import (
    FLOOR,
    MOST_TILES_A_SIDE,
    START,
    TOO_LARGE,
    TRAP,
    TREASURE,
    WALL,
    Grid,
    Maze,
    Place,
    border,
    places,
)
from game.maze.lattice import Lattice
from game.maze.search import Route, search
from game.text import read_text

SAMPLES = assets.FOLDER / "mazes"
MOST_TEXT_BYTES = 32 * 2**20
Legend = dict[str, int]
Loaded = tuple[Maze, Route, list[str]]
Reader = Callable[[Legend], Loaded]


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


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in picture_file.FORMATS


def load(
    path: Path, legend: Sequence[str] = (), start: Place | None = None, goal: Place | None = None
) -> tuple[Maze, Route, list[str]]:
    """The maze, a shortest route through it, and remarks on how its file was read."""
    symbols = text_file.parse_legend(legend)
    try:
        read = _reader(path, start, goal)
        pair = ("black", "white") if is_picture(path) else ("1", "0")
        if is_picture(path) and (symbols.keys() - {*pair} or {*symbols.values()} - {WALL, FLOOR}):
            raise InputError("a picture's legend can only be white=wall or black=wall")
        if symbols.keys() & {*pair}:
            is_swapped = symbols.get(pair[0]) == FLOOR or symbols.get(pair[1]) == WALL
            return read((_swapped(pair) if is_swapped else {}) | symbols)
        return _with_either_as_wall(read, symbols, pair)
    except InputError as error:
        raise InputError(
            str(error) if str(error).startswith(str(path)) else f"{path}: {error}"
        ) from None


def bounds_in_picture(pixels: picture_file.Pixels, legend: Sequence[str]) -> Lattice:
    white_walls = _has_white_walls(text_file.parse_legend(legend))
    return picture_file.read(pixels, white_walls, find_ends=False).bounds


def _has_white_walls(legend: Legend) -> bool:
    return legend.get("white") == WALL or legend.get("black") == FLOOR


def _swapped(pair: tuple[str, str]) -> Legend:
    return {pair[0]: FLOOR, pair[1]: WALL}


def _with_either_as_wall(read: Reader, legend: Legend, pair: tuple[str, str]) -> Loaded:
    """The usual reading stands if it has walls around it, or if the other one gives no maze."""
    try:
        usual: Loaded | InputError = read(legend)
    except InputError as error:
        usual = error
    if not isinstance(usual, InputError) and _enclosure(usual[0]) >= 0.6:
        return usual
    try:
        other, route, _ = read(legend | _swapped(pair))
    except InputError:
        other = None
    if other and isinstance(usual, InputError):
        raise InputError(f"{usual}; if {pair[1]} is wall, add --legend {pair[1]}=wall")
    if isinstance(usual, InputError):
        raise usual
    is_closed = other and np.count_nonzero(other.tiles[border(other.tiles.shape)] != WALL) <= 2
    if other and is_closed and not np.array_equal(other.tiles, usual[0].tiles):
        raise InputError(
            f"{pair[0]} may be wall ({usual[1].moves:,} moves) or floor ({route.moves:,} moves); "
            f"add --legend {pair[0]}=wall or --legend {pair[0]}=floor"
        )
    return usual


def _enclosure(maze: Maze) -> float:
    """The share of the outermost tiles that are walls."""
    return float((maze.tiles[border(maze.tiles.shape)] == WALL).mean())


def _reader(path: Path, start: Place | None, goal: Place | None) -> Reader:
    """Opens the file once, for any legend."""
    pixels = picture_file.pixels_of(path) if is_picture(path) else None
    if path.suffix.lower() == ".npy":
        text = text_forms.from_array(path)
    elif pixels is None:
        text_forms.refuse_other_files(path)
        text = read_text(path, MOST_TEXT_BYTES)

    def read(legend: Legend) -> Loaded:
        if pixels is None:
            readings, remarks = text_file.read(text, legend, has_goal=goal is not None)
        else:
            found = picture_file.read(pixels, _has_white_walls(legend), not (start and goal))
            readings, remarks = [found.tiles], found.remarks
        return *_solved(readings, start, goal), remarks

    return read


def _solved(readings: list[Grid], start: Place | None, goal: Place | None) -> tuple[Maze, Route]:
    if max(readings[0].shape) > MOST_TILES_A_SIDE:
        raise InputError(TOO_LARGE)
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
    return maze, route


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
