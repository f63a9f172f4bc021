"""`solve`: one maze, by any method."""

import json
from typing import Any

from dqn.commands.flags import Parser, peek, wants_help
from dqn.games.maze.solve import RULES, Learning, Options, solve
from dqn.games.maze.table_settings import DQN_PRESETS, PRESETS
from dqn.system.siblings import load
from game.maze.grid import Maze
from game.maze.settings import MazeSettings, MazeSource


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_argument("maze", metavar="MAZE", help=MazeSource.model_fields["source"].description)
    parser.add_json()
    parser.add_settings(Options)
    parser.add_settings(Learning)
    others = MazeSettings.model_fields.keys() - {*MazeSource.model_fields, *RULES}
    parser.add_settings(MazeSettings, skip={"source", *others})
    if wants_help(arguments):
        parser.defaults |= _defaults_of_the_method(arguments)
    given = parser.read(arguments)
    as_json, method = given.pop("json"), given.get("method", "bfs")

    def show(maze: Maze, results: dict[str, Any]) -> None:
        print(json.dumps(results) if as_json else _as_text(maze, method, results), flush=True)

    solve(given.pop("maze"), given, show)


def _as_text(maze: Maze, method: str, results: dict[str, Any]) -> str:
    height, width = maze.tiles.shape
    rows = [list(row) for row in maze.rows()] if height <= 50 and width <= 80 else []
    for row, column in results["path"] if rows else ():
        rows[row][column] = rows[row][column].replace(".", "*")
    outcome = "reached the treasure" if results["solved"] else "did not reach the treasure"
    moves = f"in {results['moves']:,} moves; the fewest is {results['fewest_moves']:,}"
    return "\n".join([*map("".join, rows), f"{method} {outcome} {moves}."])


def _defaults_of_the_method(arguments: list[str]) -> dict[str, Any]:
    method, preset = ((peek(arguments, flag) or [""])[-1] for flag in ("--method", "--preset"))
    if method not in DQN_PRESETS:
        return {**PRESETS.get(preset or "default", {}), "rewards": "sparse"}
    config = load("dqn.training.configure").new_config({"preset": preset or DQN_PRESETS[method]})
    return {key.removeprefix("maze."): value for key, value in config.flat().items()}
