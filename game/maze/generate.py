"""Seeded maze generators. A maze of n cells a side has 2n + 1 tiles, with cells at odd places."""

import hashlib
import random
import re
from typing import NamedTuple

import numpy as np

from game.errors import InputError
from game.maze.grid import (
    FLOOR,
    MOST_TILES_A_SIDE,
    TRAP,
    TREASURE,
    WALL,
    Grid,
    Maze,
    border,
    places,
)
from game.maze.search import search

METHODS = "dfs", "prim"
SPLITS = ("test", "selection", *["training"] * 6)  # by the hash of a layout


class Recipe(NamedTuple):
    method: str  # dfs, prim or mixed
    rows: int  # of cells
    columns: int
    loops: int = 0
    traps: int = 0
    fewest_cells: int = 0  # a side, in a mix; `rows` is then the most

    @classmethod
    def named(cls, name: str, loops: int = 0, traps: int = 0) -> "Recipe | None":
        """Reads a name such as `dfs:5`, `prim:8x12` or `mixed:4-11`. None if it is no such name."""
        method, colon, size = name.partition(":")
        if not colon or method not in (*METHODS, "mixed"):
            return None
        between = "-" if method == "mixed" else "x"
        match = re.fullmatch(rf"([0-9]{{1,9}})(?:{between}([0-9]{{1,9}}))?", size)
        sides = [int(match[1]), int(match[2] or match[1])] if match else [0]
        if min(sides) < 2 or max(sides) > MOST_TILES_A_SIDE // 2:
            raise InputError(
                f"{name!r:.40} needs a size such as dfs:5, prim:8x12 or mixed:4-11, "
                f"from 2 to {MOST_TILES_A_SIDE // 2:,} cells a side"
            )
        if method == "mixed":
            return cls(method, max(sides), max(sides), loops, traps, min(sides))
        return cls(method, sides[0], sides[1], loops, traps)

    @property
    def shape(self) -> tuple[int, int]:
        return 2 * self.rows + 1, 2 * self.columns + 1

    def drawn(self, rng: random.Random) -> "Recipe":
        """The recipe of one maze. If a mix gives no loops or traps, half of its mazes get some."""
        if self.method != "mixed":
            return self
        method, cells = rng.choice(METHODS), rng.randint(self.fewest_cells, self.rows)
        if self.loops or self.traps or rng.random() < 0.5:
            return Recipe(method, cells, cells, self.loops, self.traps)
        return Recipe(method, cells, cells, rng.randrange(cells), rng.randint(0, cells // 2))


def generate(recipe: Recipe, seed: int) -> Maze:
    """A maze from the top left corner to the bottom right."""
    rng = random.Random(seed)
    recipe = recipe.drawn(rng)
    tiles = _layout(recipe, rng)
    tiles[-2, -2] = TREASURE
    return _with_traps(Maze(tiles, (1, 1)), recipe.traps, rng)


def generate_in_split(recipe: Recipe, split: str, rng: random.Random) -> Maze:
    """A maze with a random start and treasure, whose walls no other split can ever have."""
    for _ in range(1_000):
        drawn = recipe.drawn(rng)
        tiles = _layout(drawn, rng)
        if split_of(tiles) == split:
            start, treasure = rng.sample(places(tiles == FLOOR), 2)
            tiles[treasure] = TREASURE
            return _with_traps(Maze(tiles, start), drawn.traps, rng)
    raise InputError("these mazes have too few layouts to hold some out; make them larger")


def split_of(tiles: Grid) -> str:
    return SPLITS[hashlib.sha256((tiles == WALL).tobytes()).digest()[0] % len(SPLITS)]


def _layout(recipe: Recipe, rng: random.Random) -> Grid:
    """Grows a tree of corridors, one wall at a time, then opens walls to make loops.

    Taking the newest wall is depth-first backtracking, and taking any wall is Prim's method.
    """
    height, width = recipe.shape
    tiles = bytearray([WALL]) * (height * width)
    unvisited = {row * width + c for row in range(1, height, 2) for c in range(1, width, 2)}
    first = rng.randrange(1, height, 2) * width + rng.randrange(1, width, 2)
    frontier = [(first, first)]  # a wall, and the cell behind it
    while frontier:
        index = rng.randrange(len(frontier)) if recipe.method == "prim" else -1
        frontier[index], frontier[-1] = frontier[-1], frontier[index]
        wall, cell = frontier.pop()
        if cell in unvisited:
            unvisited.remove(cell)
            tiles[wall] = tiles[cell] = FLOOR
            steps = [step for step in (-width, width, -1, 1) if cell + 2 * step in unvisited]
            rng.shuffle(steps)
            frontier += [(cell + step, cell + 2 * step) for step in steps]

    grid = np.frombuffer(tiles, np.uint8).reshape(height, width)
    if recipe.loops:
        between_cells = np.indices(grid.shape).sum(axis=0) % 2 == 1
        walls = places(between_cells & (grid == WALL) & ~border(grid.shape))
        if recipe.loops > len(walls):
            raise InputError(f"a maze of this size has room for at most {len(walls):,} loops")
        for place in rng.sample(walls, recipe.loops):
            grid[place] = FLOOR
    return grid


def _with_traps(maze: Maze, count: int, rng: random.Random) -> Maze:
    """Keeps one way to the treasure clear: a depth-first one, so traps may block the shortest."""
    if count:
        free = maze.tiles == FLOOR
        free[tuple(np.transpose(search(maze, "dfs").path))] = False
        spots = places(free)
        for place in rng.sample(spots, min(count, len(spots))):
            maze.tiles[place] = TRAP
    return maze
