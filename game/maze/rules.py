"""The maze's rules."""

import random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from game.contract import Game, Outcome
from game.maze.art import maze_sheets
from game.maze.generate import generate_in_split
from game.maze.grid import FLOOR, MOVES, TRAP, TREASURE, WALL, Maze, border
from game.maze.settings import REWARDS, VIEW_PIXELS, MazeSettings
from game.rng import Stream
from game.scene import Scene, Sprites, Tiles

ZOOM = 5  # screen pixels for each pixel that an agent keeps
SCREEN = ZOOM * VIEW_PIXELS, ZOOM * VIEW_PIXELS
RIM = 2  # tiles around a stored maze: walls, if it has none of its own, then empty space
SPLIT_OF_STREAM = {
    Stream.TRAINING_GAMES: "training",
    Stream.SELECTION_GAMES: "selection",
    Stream.TEST_GAMES: "test",
}


class MazeState(NamedTuple):
    maze: Tensor  # [N] which of the pool's mazes
    place: Tensor  # [N, 2] row and column
    previous: Tensor  # [N, 2] the place one move ago
    moves: Tensor  # [N] so far in this episode


class MazeGame(Game[MazeState]):
    """A player walks a grid of tiles, one tile a move.

    A move into a wall, or off the grid, stays put. A trap or a treasure ends the episode, and so
    does the time limit, though that is no death. Training episodes start on a random floor tile;
    all others on the maze's start, and in different mazes as far as the pool allows.
    """

    actions = tuple(MOVES)
    draw_count = 2
    screen = SCREEN

    def __init__(self, settings: MazeSettings, games: int, seed: int, stream: Stream) -> None:
        super().__init__()
        self.settings, self.seed, self.split = settings, seed, SPLIT_OF_STREAM[stream]
        self.practice = stream == Stream.TRAINING_GAMES
        self.tile_size = ZOOM * settings.pixels_a_tile
        self.sheets = maze_sheets(self.tile_size)
        self.steps = nn.Buffer(torch.tensor(list(MOVES.values())), persistent=False)
        rewards = REWARDS[settings.rewards]
        by_tile = {FLOOR: rewards.step, WALL: rewards.bump, TRAP: rewards.trap}
        by_tile[TREASURE] = rewards.treasure
        self.rewards = nn.Buffer(
            torch.tensor([by_tile[t] for t in range(4)]).float(), persistent=False
        )

        rows, columns = settings.shape
        spare = settings.pool_size if self.practice else min(settings.pool_size, 64)
        size = games + spare if settings.endless else 1
        self.pool = nn.Buffer(
            torch.zeros(size, rows + 2 * RIM, columns + 2 * RIM, dtype=torch.uint8)
        )
        self.floors = nn.Buffer(torch.zeros(size, rows * columns, dtype=torch.int16))  # start first
        self.floor_counts = nn.Buffer(torch.zeros(size, dtype=torch.int64))
        self.shapes = nn.Buffer(torch.zeros(size, 2, dtype=torch.int64))  # a mix has smaller ones
        self.time_limits = nn.Buffer(torch.zeros(size, dtype=torch.int64))
        self.restocks = nn.Buffer(torch.zeros((), dtype=torch.int64))
        self._fill(list(range(size)))

    def start(self, draws: Tensor) -> MazeState:
        zero = torch.zeros_like(draws[:, 0])
        if self.practice:
            maze = draws[:, 0] % len(self.pool)
            floor = draws[:, 1] % self.floor_counts[maze]
        else:
            first = draws[:1, 0] % len(self.pool)
            maze, floor = (
                (first + torch.arange(len(zero), device=zero.device)) % len(self.pool),
                zero,
            )
        tile, columns = self.floors[maze, floor].long(), self.settings.shape[1]
        place = torch.stack([tile // columns, tile % columns], dim=1)
        return MazeState(maze, place, place, zero)

    def step(self, state: MazeState, action: Tensor, draws: Tensor) -> tuple[MazeState, Outcome]:
        ahead = state.place + self.steps[action]
        tile = self.pool[state.maze, *(ahead + RIM).T].long()
        place = torch.where(tile[:, None] == WALL, state.place, ahead)
        is_back = (ahead == state.previous).all(dim=1)
        reward = torch.where(is_back, REWARDS[self.settings.rewards].back, self.rewards[tile])
        moves, found = state.moves + 1, tile == TREASURE
        terminal = found | (tile == TRAP)
        timeout = (moves >= self.time_limits[state.maze]) & ~terminal
        outcome = Outcome(reward, found, terminal, timeout)
        return MazeState(state.maze, place, state.place.clone(), moves), outcome

    def scene(self, state: MazeState) -> Scene:
        corner = (state.place + RIM) * self.tile_size  # of the player, in the ringed maze's pixels
        pixels = self.settings.pixels_a_tile
        if self.settings.follows:
            camera_y, camera_x = (corner - (VIEW_PIXELS - pixels) // 2 * ZOOM).unbind(dim=1)
        else:
            margins = (VIEW_PIXELS - self.shapes[state.maze] * pixels) // 2
            camera_y, camera_x = ((RIM * pixels - margins) * ZOOM).unbind(dim=1)
        # Downsampling keeps the corner of each ZOOM x ZOOM square; this puts its middle there.
        camera_x, camera_y = camera_x + ZOOM // 2, camera_y + ZOOM // 2
        x, y = corner[:, 1:] - camera_x[:, None], corner[:, :1] - camera_y[:, None]
        player = Sprites("player", torch.zeros_like(x), x, y)
        return Scene((player,), Tiles("tiles", self.pool, state.maze, camera_x, camera_y))

    def restock(self, state: MazeState) -> None:
        """Replaces every endless maze that no game is in."""
        if self.settings.endless:
            self.restocks.add_(1)
            self._fill(sorted(set(range(len(self.pool))) - set(state.maze.tolist())))

    def reseed(self, seed: int) -> None:
        if self.settings.endless:
            self.seed = seed
            self.restocks.zero_()
            self._fill(list(range(len(self.pool))))

    def maze(self, slot: int) -> Maze:
        start = divmod(int(self.floors[slot, 0]), self.settings.shape[1])
        rows, columns = self.shapes[slot].tolist()
        return Maze(self.pool[slot, RIM:, RIM:][:rows, :columns].cpu().numpy(), start)

    def _fill(self, slots: list[int]) -> None:
        if self.settings.endless and (recipe := self.settings.recipe):
            rng = random.Random(f"{self.seed} {self.split} {int(self.restocks)}")
            mazes = [generate_in_split(recipe, self.split, rng) for _ in slots]
        else:
            mazes = [Maze.from_rows(self.settings.layout)]
        tiles = np.full((len(mazes), *self.settings.shape), FLOOR, np.uint8)
        rank = np.full(tiles.shape, 2, np.uint8)  # 0 for the start, and 1 for other floor tiles
        for padded, ranks, maze in zip(tiles, rank, mazes, strict=True):
            corner = tuple(map(slice, maze.tiles.shape))
            padded[corner], ranks[corner] = maze.tiles, np.where(maze.tiles == FLOOR, 1, 2)
            ranks[maze.start] = 0
        first = mazes[0].tiles  # generated mazes are all closed
        is_closed = (first[border(first.shape)] == WALL).all()
        rim = (0, 0), (1, 1), (1, 1)
        ringed = np.pad(np.pad(tiles, rim, constant_values=FLOOR if is_closed else WALL), rim)
        for stored, new in (
            (self.pool, ringed),
            (self.floors, rank.reshape(len(mazes), -1).argsort(kind="stable")),
            (self.floor_counts, (rank < 2).sum(axis=(1, 2))),
            (self.shapes, np.array([maze.tiles.shape for maze in mazes])),
            (self.time_limits, np.array([self._time_limit(maze) for maze in mazes])),
        ):
            stored[slots] = torch.from_numpy(new).to(stored)

    def _time_limit(self, maze: Maze) -> int:
        limit = self.settings.time_limit or 2 * int((maze.tiles != WALL).sum())
        return min(limit, self.settings.practice_time_limit) if self.practice else limit
