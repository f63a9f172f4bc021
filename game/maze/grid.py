"""A maze, as a grid of tiles. A place is (row, column), counted from 0 at the top left."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FLOOR, WALL, TRAP, TREASURE, START = range(5)  # START marks a floor tile, in files only
SYMBOLS = ".#TGS"
MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
MOST_TILES_A_SIDE = 2_001
TOO_LARGE = f"it is larger than the limit of {MOST_TILES_A_SIDE:,} tiles a side"
MOST_TILES_A_SIDE_TO_PLAY = 101  # for learners and windows

Place = tuple[int, int]
Grid = NDArray[np.uint8]  # [rows, columns]


class Maze(NamedTuple):
    tiles: Grid
    start: Place

    @classmethod
    def from_rows(cls, rows: Sequence[str]) -> "Maze":
        """Reads what `rows` wrote. `files.load` reads what people write."""
        tiles = np.array([[SYMBOLS.index(symbol) for symbol in row] for row in rows], np.uint8)
        (start,) = places(tiles == START)
        tiles[start] = FLOOR
        return cls(tiles, start)

    def rows(self) -> tuple[str, ...]:
        symbols = np.frombuffer(SYMBOLS.encode(), np.uint8)[self.tiles]
        symbols[self.start] = ord(SYMBOLS[START])
        return tuple(row.tobytes().decode() for row in symbols)


def places(mask: NDArray[np.bool_]) -> list[Place]:
    return [(row, column) for row, column in np.argwhere(mask).tolist()]


def border(shape: tuple[int, ...]) -> NDArray[np.bool_]:
    mask = np.ones(shape, bool)
    mask[1:-1, 1:-1] = False
    return mask
