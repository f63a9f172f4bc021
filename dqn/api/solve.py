"""`solve`: one maze, by search, a table or a DQN."""

import os
from typing import Any

from dqn.api.boundary import PathLike, public
from dqn.games.maze import solve as mazes


@public
def solve(maze: PathLike, **settings: Any) -> dict[str, Any]:
    """Returns what `solve --json` prints."""
    return mazes.solve(os.fspath(maze), settings, lambda *_: None)
