"""Which maze is played, for what rewards, and how it is shown."""

import logging
import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from game.maze import files
from game.maze.generate import Recipe, generate
from game.maze.grid import MOST_TILES_A_SIDE_TO_PLAY, Maze
from game.maze.search import Route, search
from game.settings import Count, Seed, Settings, Whole

VIEW_PIXELS = 80  # the side of the view, in the pixels that an agent keeps
SMALLEST_TILE_PIXELS = 4  # below this, a treasure looks almost like a wall
log = logging.getLogger(__name__)


class Rewards(NamedTuple):
    treasure: float
    trap: float
    step: float
    bump: float  # a step into a wall
    back: float  # a step that undoes the one before


REWARDS = {
    "sparse": Rewards(1, -1, 0, 0, 0),
    "costly": Rewards(100, -100, -1, -1, -1),
    "bumpy": Rewards(10, -1, 0, -0.5, -0.5),
}


def _place(value: Any) -> Any:
    """The flag may be `3,4` or `3 4`."""
    if value and isinstance(value, list) and all(isinstance(part, str) for part in value):
        value = " ".join(value)
    value = re.split(r"[,\s]+", value.strip("()[] ")) if isinstance(value, str) else value
    if isinstance(value, list | tuple) and len(value) not in (0, 2):
        raise ValueError("should be ROW,COLUMN")
    return value


Amount = Annotated[Whole, Field(ge=0, le=10**7)]


class MazeSource(Settings):
    """Where a maze comes from."""

    source: str = Field("garden", title="maze")
    """A file, a sample's name, or a generator and its size in cells, as in dfs:5 or mixed:4-11."""
    legend: tuple[str, ...] = ()
    """What a file's own symbols mean: A=start B=treasure x=wall o=floor !=trap."""
    start: Annotated[tuple[Amount, ...], BeforeValidator(_place)] = ()
    """ROW,COLUMN from 0,0, in place of a file's start."""
    goal: Annotated[tuple[Amount, ...], BeforeValidator(_place)] = ()
    """ROW,COLUMN from 0,0, in place of a file's treasures."""
    loops: Amount = 0
    """Walls that a generator opens, each making a loop."""
    traps: Amount = 0
    """Traps that a generator lays, as far as they fit beside a way to the treasure."""
    maze_seed: Seed | None = None
    """Decides a generated maze; by default, the seed does."""

    @property
    def recipe(self) -> Recipe | None:
        return Recipe.named(self.source, self.loops, self.traps)

    @model_validator(mode="after")
    def _suits_the_source(self) -> Self:
        if self.recipe and (self.legend or self.start or self.goal):
            raise ValueError("legend, start and goal are for a file, not a generated maze")
        if not self.recipe and (self.loops or self.traps or self.maze_seed is not None):
            raise ValueError("loops, traps and maze_seed are for a generated maze, such as dfs:5")
        return self

    def load(self, seed: int) -> tuple[Maze, Route]:
        """Reads or generates the maze, and reports on it. The route is a shortest one."""
        remarks: list[str] = []
        if recipe := self.recipe:
            maze = generate(recipe, seed if self.maze_seed is None else self.maze_seed)
            route = search(maze)
        else:
            start, goal = ((p[0], p[1]) if p else None for p in (self.start, self.goal))
            maze, route, remarks = files.load(files.find(self.source), self.legend, start, goal)
        size = f"{'x'.join(map(str, maze.tiles.shape))} tiles"
        facts = "; ".join([size, f"the shortest path takes {route.moves:,} moves", *remarks])
        log.info("Maze %s: %s.", self.source, facts)
        return maze, route

    def values_with(self, maze: Maze) -> dict[str, Any]:
        """These settings and the loaded maze. Agents get shared, so a file's folder is left out."""
        return {**self.model_dump(), "source": Path(self.source).name, "layout": maze.rows()}


class MazeSettings(MazeSource):
    """The maze's rules."""

    layout: tuple[str, ...] = ()
    """The maze itself, in rows of . # T G S. Filled in from its source, so files stand alone."""
    endless: bool = False
    """Draw ever new mazes from the generator, each with a random start and treasure."""
    pool_size: Whole = Field(1_024, ge=1, le=16_384)
    """Endless mazes kept ready; outside training, 64 at most."""
    rewards: Literal["sparse", "costly", "bumpy"] = "bumpy"
    """sparse, costly or bumpy; docs/mazes.md has the amounts. A table uses sparse by default."""
    time_limit: Count | None = Field(None, le=100_000)
    """Moves in an episode; by default, twice the maze's open tiles."""
    practice_time_limit: Count = 50
    """Moves in a training episode, if fewer. Each starts anywhere, so short ones roam more."""
    view: Literal["follow", "whole"] = "follow"
    """follow the player, which learns faster, or show the whole maze."""
    tile_pixels: Whole | None = Field(None, ge=SMALLEST_TILE_PIXELS, le=16)
    """A tile's side in the 80x80 frame; by default 4 when following, else the most that fits."""

    @property
    def shape(self) -> tuple[int, int]:
        if self.endless and self.recipe:
            return self.recipe.shape
        return len(self.layout), len(self.layout[0])

    @property
    def follows(self) -> bool:
        return self.view == "follow"

    @property
    def pixels_a_tile(self) -> int:
        fitting = min(max(VIEW_PIXELS // max(self.shape), SMALLEST_TILE_PIXELS), 16)
        return self.tile_pixels or (SMALLEST_TILE_PIXELS if self.follows else fitting)

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        if self.endless and (self.layout or not self.recipe or self.maze_seed is not None):
            raise ValueError("endless takes a generator, such as dfs:5, and no layout or maze_seed")
        if not (self.endless or self.layout):
            return self
        if max(self.shape) > MOST_TILES_A_SIDE_TO_PLAY:
            raise ValueError(
                f"only search takes mazes of over {MOST_TILES_A_SIDE_TO_PLAY} tiles a side"
            )
        if not self.follows and self.pixels_a_tile * max(self.shape) > VIEW_PIXELS:
            raise ValueError("the whole maze does not fit in the view; use --view follow")
        if self.layout:
            try:
                maze = Maze.from_rows(self.layout)
            except ValueError:
                raise ValueError("layout needs equal rows of . # T G, and one S") from None
            if not (route := search(maze)).solved:
                raise ValueError("layout has no path from the start to a treasure")
            if route.moves > (self.time_limit or route.moves):
                raise ValueError(f"time_limit is below the shortest path, {route.moves} moves")
        return self

    def with_layout(self, seed: int) -> Self:
        """Loads the source, if that is still to do."""
        if self.layout or self.endless:
            return self
        return self.parse(self.values_with(self.load(seed)[0]))
