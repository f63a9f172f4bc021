import itertools
import random

import numpy as np
import pytest
from scipy import ndimage

from game.errors import InputError
from game.maze.generate import Recipe, generate, generate_in_split
from game.maze.grid import FLOOR, TRAP, TREASURE, WALL, Maze
from game.maze.search import METHODS, search


def flood_moves(maze):
    reached = np.zeros(maze.tiles.shape, bool)
    reached[maze.start] = True
    for moves in range(maze.tiles.size):
        if (maze.tiles[reached] == TREASURE).any():
            return moves
        reached = ndimage.binary_dilation(reached) & np.isin(maze.tiles, (FLOOR, TREASURE))
    return None


@pytest.mark.parametrize("method", ["dfs", "prim"])
@pytest.mark.parametrize("seed", range(10))
def test_a_generated_maze_is_a_tree_plus_its_loops_and_stays_solvable(method, seed):
    recipe = Recipe(method, 4 + seed, 9, loops=seed % 4, traps=seed % 3 * 3)
    maze = generate(recipe, seed)
    is_open = maze.tiles != WALL
    assert is_open.shape == recipe.shape and is_open[1::2, 1::2].all()
    assert not (is_open[::2, ::2].any() or is_open[[0, -1]].any() or is_open[:, [0, -1]].any())
    assert ndimage.label(is_open)[1] == 1
    assert is_open.sum() == 2 * recipe.rows * recipe.columns - 1 + recipe.loops
    assert (maze.tiles == TRAP).sum() == recipe.traps
    assert flood_moves(maze)
    assert maze.rows() == generate(recipe, seed).rows() != generate(recipe, seed + 1).rows()


def test_backtracking_makes_long_corridors_and_prim_many_dead_ends():
    def dead_ends(method):
        is_open = (generate(Recipe(method, 30, 30), 0).tiles != WALL).astype(int)
        exits = ndimage.convolve(is_open, [[0, 1, 0], [1, 0, 1], [0, 1, 0]])
        return (exits[1::2, 1::2] == 1).mean()

    assert dead_ends("dfs") < 0.15 and dead_ends("prim") > 0.25


def test_a_mix_has_every_size_and_plain_mazes_beside_those_with_loops_and_traps():
    mix, rng = Recipe.named("mixed:2-6"), random.Random(0)
    drawn = [mix.drawn(rng) for _ in range(2_000)]
    methods, rows, columns, loops, traps, _ = zip(*drawn, strict=True)
    assert set(methods) == {"dfs", "prim"} and rows == columns and set(rows) == {*range(2, 7)}
    assert set(loops) == {*range(6)} and set(traps) == {*range(4)}
    assert 0.5 < sum(not (each.loops or each.traps) for each in drawn) / len(drawn) < 0.65
    assert Recipe.named("mixed:4-6", loops=2).drawn(rng)[3:5] == (2, 0)
    for seed in range(50):
        assert flood_moves(generate(mix, seed))
        assert flood_moves(generate_in_split(mix, "test", rng))


def test_no_layout_is_in_two_splits():
    def layouts(split):
        rng = random.Random(0)
        mazes = (generate_in_split(Recipe("dfs", 3, 3), split, rng) for _ in range(300))
        return {(maze.tiles == WALL).tobytes() for maze in mazes}

    splits = [layouts(split) for split in ("training", "selection", "test")]
    assert all(len(a) > 3 and not a & b for a, b in itertools.permutations(splits, 2))


@pytest.mark.parametrize("name", ["dfs:", "dfs:1", "prim:5x", "dfs:1001", "dfs:-3", "mixed:3x4"])
def test_a_bad_size_is_refused(name):
    with pytest.raises(InputError, match="from 2 to 1,000 cells"):
        Recipe.named(name)


@pytest.mark.parametrize("method", METHODS)
def test_search_agrees_with_a_flood_on_random_rooms(method):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        tiles = rng.choice(4, rng.integers(1, 14, 2), p=[0.7, 0.22, 0.05, 0.03])
        tiles[0, 0] = FLOOR
        maze = Maze(tiles.astype(np.uint8), (0, 0))
        route, fewest = search(maze, method), flood_moves(maze)
        assert route.solved == (fewest is not None)
        if route.solved:
            assert route.path[0] == (0, 0) and "bump" not in route.directions()
            assert [tiles[place] for place in route.path] == [FLOOR] * route.moves + [TREASURE]
            assert route.moves == fewest or method == "dfs"


@pytest.mark.parametrize("method", METHODS)
def test_a_path_far_longer_than_the_recursion_limit(method):
    assert search(generate(Recipe("dfs", 150, 150), 0), method).moves > 3_000
