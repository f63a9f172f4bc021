"""Runs the learners with default settings on five mazes of each size, two of them with loops."""

import argparse
import json
import tempfile

from benchmarks import print_row, timed
from dqn.games.maze.solve import LEARNERS

# A generator, a seed, and whether it has loops.
MAZES = (
    ("dfs", 1, False),
    ("dfs", 2, False),
    ("prim", 3, False),
    ("dfs", 4, True),
    ("prim", 5, True),
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", nargs="+", type=int, default=[3, 5, 11])
    parser.add_argument("--methods", nargs="+", default=LEARNERS)
    options = parser.parse_args()
    print_row("Maze", "Fewest moves", *options.methods, head=True)
    for cells in options.cells:
        for generator, seed, has_loops in MAZES:
            maze = [f"{generator}:{cells}", f"--seed={seed}", *[f"--loops={cells - 1}"] * has_loops]
            row = [f"`{' '.join(maze)}`", json.loads(timed("solve", *maze, "--json")[0])["moves"]]
            for method in options.methods:
                with tempfile.TemporaryDirectory() as folder:
                    text, seconds = timed(
                        "solve", *maze, "--method", method, "--out", folder, "--json"
                    )
                result = json.loads(text)
                row.append(f"{result['moves'] if result['solved'] else 'failed'}, {seconds:.1f} s")
            print_row(*map(str, row))
