"""Breadth-first, depth-first and A* search. They differ only in which tile they try next."""

import heapq
import itertools
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from game.maze.grid import MOVES, TRAP, TREASURE, WALL, Maze, Place

METHODS = "bfs", "dfs", "astar"


class Route(NamedTuple):
    path: list[Place]  # from the start, with one more place for each move
    solved: bool

    @property
    def moves(self) -> int:
        return len(self.path) - 1

    def directions(self) -> list[str]:
        """The name of each move, or "bump" for one into a wall."""
        names = {step: name for name, step in MOVES.items()}
        pairs = itertools.pairwise(self.path)
        return [names.get((new[0] - old[0], new[1] - old[1]), "bump") for old, new in pairs]


def search(maze: Maze, method: str = "bfs") -> Route:
    """A way to a treasure that avoids the traps: a shortest one, unless the method is dfs."""
    # Tiles are numbered row by row, inside a ring of walls that saves checking for the edge.
    tiles = np.pad(maze.tiles, 1, constant_values=WALL)
    width = tiles.shape[1]
    steps = [down * width + right for down, right in MOVES.values()]
    closed = bytearray(np.isin(tiles, (WALL, TRAP)).tobytes())
    is_treasure = (tiles == TREASURE).tobytes()

    priority: Callable[[int, int], int]  # of a tile, reached in so many moves; the lowest is next
    if method == "astar":
        others = (tiles != TREASURE).astype(np.uint8)
        without_walls = cv2.distanceTransform(others, cv2.DIST_L1, 3).clip(max=tiles.size)
        at_least = without_walls.astype(int).ravel().tolist()
        priority = lambda tile, moves: moves + at_least[tile]  # noqa: E731
    else:
        sign = {"bfs": 1, "dfs": -1}[method]
        priority = lambda tile, moves: sign * moves  # noqa: E731

    came_from = [0] * tiles.size
    frontier = [(0, 0, (maze.start[0] + 1) * width + maze.start[1] + 1, 0)]
    while frontier:
        _, minus_moves, tile, previous = heapq.heappop(frontier)  # ties go to the furthest along
        if closed[tile]:
            continue
        closed[tile], came_from[tile] = True, previous
        if is_treasure[tile]:
            path = []
            while tile:
                path.append((tile // width - 1, tile % width - 1))
                tile = came_from[tile]
            return Route(path[::-1], solved=True)
        moves = 1 - minus_moves
        for step in steps:
            if not closed[near := tile + step]:
                heapq.heappush(frontier, (priority(near, moves), -moves, near, tile))
    return Route([maze.start], solved=False)
