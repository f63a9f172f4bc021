"""One maze, by any method. Search never waits for torch to load."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dqn.games.maze.table_settings import TableSettings
from dqn.system import outputs
from dqn.system.atomic import replacing
from dqn.system.siblings import load
from game.errors import InputError
from game.maze import files, saving, search
from game.maze.grid import Maze
from game.maze.settings import MazeSettings, MazeSource
from game.settings import Seed, Settings, Whole

LEARNERS = "q-learning", "sarsa", "dqn-coordinates", "dqn"
METHODS = *search.METHODS, *LEARNERS
RULES = {"rewards", "time_limit", "practice_time_limit", "view", "tile_pixels"}


class Options(Settings):
    """What to do."""

    method: str = "bfs"
    """bfs, dfs or astar search; or q-learning, sarsa, dqn-coordinates or dqn, which learn."""
    seed: Seed = 0
    """Decides a generated maze, and a learner's random choices."""
    picture: Path | None = None
    """Draw the path, and a learner's values, into this .png."""
    save_maze: Path | None = None
    """Write the maze as .txt, .csv, .npy or .png."""
    watch: bool = False
    """Walk the result in a window."""
    record: Path | None = None
    """Walk the result into a .gif or an .mp4."""
    force: bool = False
    """Replace files that exist."""


class Learning(TableSettings):
    """For the methods that learn."""

    preset: str | None = None
    """For a table: default or textbook. For a DQN: one of the presets of `train`."""
    device: str = "auto"
    """Where a DQN trains."""
    threads: Whole | None = None
    """CPU threads for a DQN; by default one for each core."""
    out: Path | None = None
    """The folder for its curves; by default, a new one in runs/."""


def solve(
    name: str, settings: dict[str, Any], on_result: Callable[[Maze, dict[str, Any]], None]
) -> dict[str, Any]:
    """`on_result` is called before any picture is drawn or window opened."""
    options, source = Options.take(settings), MazeSource.take({**settings, "source": name})
    settings = {key: value for key, value in settings.items() if key not in MazeSource.model_fields}
    _check(options, Path(name), settings)
    maze, shortest = source.load(options.seed)
    rules = {key: settings.pop(key) for key in RULES & settings.keys()} | source.values_with(maze)
    if options.watch or options.record:
        MazeSettings.parse(rules)
        load("dqn.tools.viewer").check_can_show(options.record)
    if options.save_maze:
        with replacing(options.save_maze) as draft:
            saving.save_maze(draft, maze)

    task = policy = values = None
    if options.method in LEARNERS:
        learners, out = load("dqn.games.maze.learners"), settings.pop("out", None)
        layer = {**settings, "maze": rules}
        task, policy = learners.train(options.method, layer, options.seed, out and Path(out))
        route = learners.greedy_walk(task, policy)[1]
        if options.picture:
            values = load("dqn.games.maze.evaluation").values_by_tile(policy, task, maze).numpy()
    else:
        route = shortest if options.method == "bfs" else search.search(maze, options.method)

    results = {
        "solved": route.solved,
        "moves": route.moves,
        "fewest_moves": shortest.moves,
        "path": route.path,
        "directions": route.directions(),
    }
    on_result(maze, results)
    if options.picture:
        with replacing(options.picture) as draft:
            if values is None and not source.recipe and files.is_picture(Path(name)):
                saving.save_path_on(Path(name), source.legend, route.path, draft)
            else:
                load("game.maze.picture").save_picture(draft, maze, route.path, values)
    if options.watch or options.record:
        load("dqn.games.maze.view").show_route(maze, route, task, policy, options.record)
    return results


def _check(options: Options, file: Path, others: dict[str, Any]) -> None:
    """Finds mistakes now, and not after minutes of training."""
    method, picture = options.method, options.picture
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    if others and method not in LEARNERS:
        raise InputError(
            f"--{next(iter(others)).replace('_', '-')} is for learners, not for {method}"
        )
    if picture and picture.suffix.lower() != ".png":
        raise InputError(f"cannot draw {picture}: the name must end in .png")
    if picture and picture.resolve() == file.resolve():
        raise InputError(f"the picture would overwrite the maze {file}; choose another name")
    if options.watch and options.record:
        raise InputError("--record opens no window; drop --watch")
    outputs.check(picture, options.save_maze, options.record, force=options.force)
