"""`solve`: one maze, by any method. Search never waits for torch to load."""

import json
from pathlib import Path
from typing import Any

from dqn.commands.flags import Parser
from dqn.solvers.table_settings import DQN_PRESETS, PRESETS, TableSettings
from dqn.storage import outputs
from dqn.storage.atomic import replacing
from game.maze import search
from game.maze.grid import Maze
from game.maze.settings import MazeSettings, MazeSource
from game.settings import Seed, Settings

LEARNERS = "q-learning", "sarsa", "dqn-coordinates", "dqn"
RULES = {"rewards", "time_limit", "practice_time_limit", "view", "tile_pixels"}


class Options(Settings):
    seed: Seed = 0
    """Decides a generated maze, and a learner's luck."""


class Learning(TableSettings):
    preset: str | None = None
    """For a table, default or textbook. For a DQN, one of `train`'s."""
    device: str = "auto"
    """Where a DQN trains."""


def main(parser: Parser, arguments: list[str]) -> None:
    add = parser.add_argument
    add("maze", metavar="MAZE", help=MazeSource.model_fields["source"].description)
    add("--method", choices=(*search.METHODS, *LEARNERS), default="bfs", help="[bfs]")
    parser.add_json()
    add("--picture", type=Path, metavar="FILE.png", help="Draw the path, and a learner's values.")
    add("--save-maze", type=Path, metavar="FILE", help="Write the maze as text.")
    add("--watch", action="store_true", help="Walk the result in a window.")
    add("--record", type=Path, metavar="FILE", help="Walk the result into a .gif or an .mp4.")
    add("--out", type=Path, metavar="DIR", help="A learner's folder; by default, new in runs/.")
    parser.add_force()
    parser.add_settings(Options)
    parser.add_settings(Learning)
    maze_keys = {*MazeSource.model_fields, *RULES} - {"source"}
    parser.add_settings(MazeSettings, only=maze_keys)
    if {"-h", "--help"} & {*arguments}:
        parser.defaults |= _defaults_of_the_method(arguments)
    given, flags = parser.read(arguments)
    seed = Options.take(flags).seed
    flags["source"] = given.maze
    source = MazeSource.take(flags)
    _check(parser, given, flags)

    maze, shortest = source.load(seed)
    rules = {key: flags.pop(key) for key in RULES & flags.keys()} | source.values_with(maze)
    if given.watch or given.record:
        from dqn.viewer import check_can_show

        MazeSettings.parse(rules)
        check_can_show(given.record)
    if given.save_maze:
        with replacing(given.save_maze) as draft:
            draft.write_text("\n".join(maze.rows()) + "\n")

    task = policy = values = None
    if given.method in LEARNERS:
        from dqn.evaluation.maze import values_by_tile
        from dqn.solvers import learners

        task, policy = learners.train(given.method, {**flags, "maze": rules}, seed, given.out)
        route = learners.greedy_walk(task, policy)[1]
        values = values_by_tile(policy, task, maze).numpy() if given.picture else None
    else:
        route = shortest if given.method == "bfs" else search.search(maze, given.method)

    _report(given, maze, route, shortest.moves)
    if given.picture:
        from game.maze.picture import save_picture

        with replacing(given.picture) as draft:
            save_picture(draft, maze, route.path, values)
    if given.watch or given.record:
        from dqn.viewer import show_route

        show_route(maze, route, task, policy, given.record)


def _defaults_of_the_method(arguments: list[str]) -> dict[str, Any]:
    early = Parser("", add_help=False)
    early.add_argument("--method")
    early.add_argument("--preset")
    given = early.parse_known_args(arguments)[0]
    if given.method not in DQN_PRESETS:
        preset = given.preset or "default"
        return {**PRESETS.get(preset, {}), "preset": preset, "rewards": "sparse"}
    from dqn.configure import new_config

    config = new_config({"preset": given.preset or DQN_PRESETS[given.method]})
    return {key.removeprefix("maze."): value for key, value in config.flat().items()}


def _check(parser: Parser, given: Any, flags: dict[str, Any]) -> None:
    """Finds mistakes now, and not after minutes of training."""
    if given.method not in LEARNERS:
        for key in [*flags, *["out"] * bool(given.out)]:
            parser.error(f"--{key.replace('_', '-')} is for learners, not for {given.method}")
    if given.picture and given.picture.suffix.lower() != ".png":
        parser.error(f"cannot draw {given.picture}: the name must end in .png")
    if given.picture and given.picture.resolve() == Path(given.maze).resolve():
        parser.error(f"the picture would overwrite the maze {given.maze}; choose another name")
    if given.watch and given.record:
        parser.error("--record opens no window; drop --watch")
    outputs.check(given.picture, given.save_maze, given.record, force=given.force)


def _report(given: Any, maze: Maze, route: search.Route, fewest_moves: int) -> None:
    if given.json:
        results = {
            "solved": route.solved,
            "moves": route.moves,
            "fewest_moves": fewest_moves,
            "path": route.path,
            "directions": route.directions(),
        }
        print(json.dumps(results))
        return
    rows = [list(row) for row in maze.rows()]
    if len(rows[0]) <= 80 and len(rows) <= 50:
        for row, column in route.path:
            rows[row][column] = rows[row][column].replace(".", "*")
        print("\n".join(map("".join, rows)))
    outcome = "reached the treasure" if route.solved else "did not reach the treasure"
    print(f"{given.method} {outcome} in {route.moves:,} moves; the fewest is {fewest_moves:,}.")
