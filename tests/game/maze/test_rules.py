import itertools

import pytest
import torch

from dqn.task.task import Task
from game.maze.generate import split_of
from game.maze.grid import FLOOR
from game.rng import Stream
from preprocess.bits import unpack

UP, DOWN, LEFT, RIGHT = range(4)
ROOM = ["S.T", "#.G"]


def maze_task(**rules):
    return Task(game="maze", maze=rules).completed(0)


def walked(actions, **rules):
    arena = maze_task(layout=ROOM, **rules).make_arena(1, 0, Stream.TEST_GAMES)
    arena.step(torch.tensor([0]))
    for action in actions:
        step = arena.step(torch.tensor([action]))
        ending = "terminal" if step.terminal else "timeout" if step.last else ""
        yield tuple(arena.state.place[0].tolist()), float(step.reward), bool(step.point), ending


@pytest.mark.parametrize(
    ("scheme", "treasure", "trap", "step", "bump", "back"),
    [
        ("sparse", 1, -1, 0, 0, 0),
        ("costly", 100, -100, -1, -1, -1),
        ("bumpy", 10, -1, 0, -0.5, -0.5),
    ],
)
def test_moves_rewards_and_endings(scheme, treasure, trap, step, bump, back):
    assert list(walked([UP, LEFT, DOWN, RIGHT, DOWN, RIGHT], rewards=scheme)) == [
        *[((0, 0), bump, False, "")] * 3,  # off the grid twice, then into a wall
        ((0, 1), step, False, ""),
        ((1, 1), step, False, ""),
        ((1, 2), treasure, True, "terminal"),
    ]
    assert list(walked([RIGHT, RIGHT], rewards=scheme))[1] == ((0, 2), trap, False, "terminal")
    assert list(walked([RIGHT, LEFT], rewards=scheme))[1] == ((0, 0), back, False, "")


def test_a_time_limit_is_not_a_death():
    assert [last for *_, last in walked([RIGHT, LEFT, RIGHT], time_limit=3)] == ["", "", "timeout"]
    assert list(walked([RIGHT, DOWN, RIGHT], time_limit=3))[2][2:] == (True, "terminal")


def test_training_starts_on_every_floor_tile_and_no_other():
    arena = maze_task(layout=ROOM).make_arena(99, 0, Stream.TRAINING_GAMES)
    arena.step(torch.zeros(99, dtype=torch.int64))
    assert arena.state.place.unique(dim=0).tolist() == [[0, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize("pixels", range(4, 17))
@pytest.mark.parametrize("view", ["whole", "follow"])
def test_every_kind_of_tile_is_distinct_after_binarising(pixels, view):
    task = maze_task(layout=[".TS.G", "#...."], view=view, tile_pixels=pixels)
    environment = task.make_environment(task.make_arena(1, 0, Stream.TEST_GAMES))
    frame = unpack(environment.frames[0].numpy())
    left = (80 - 5 * pixels) // 2
    top = (80 - (2 if view == "whole" else 1) * pixels) // 2
    corners = [(top, left + i * pixels) for i in (0, 1, 2, 4)] + [(top + pixels, left)]
    tiles = [frame[y : y + pixels, x : x + pixels] for y, x in corners]
    assert not tiles[0].any() and tiles[-1].all()
    assert all((a != b).sum() >= 3 for a, b in itertools.combinations(tiles, 2))


def test_restocking_replaces_only_idle_mazes_and_keeps_to_the_split():
    task = maze_task(source="dfs:5", endless=True, pool_size=30)
    arena = task.make_arena(8, 0, Stream.TRAINING_GAMES)
    arena.step(torch.zeros(8, dtype=torch.int64))
    before = arena.game.pool.clone()
    arena.game.restock(arena.state)
    kept = (arena.game.pool == before).flatten(1).all(dim=1).nonzero().flatten()
    assert kept.tolist() == arena.state.maze.unique().tolist()
    assert {split_of(arena.game.maze(slot).tiles) for slot in range(38)} == {"training"}

    exam = task.make_arena(20, 0, Stream.TEST_GAMES)
    exam.step(torch.zeros(20, dtype=torch.int64))
    assert len(exam.state.maze.unique()) == 20
    assert {split_of(exam.game.maze(slot).tiles) for slot in exam.state.maze} == {"test"}


@pytest.mark.parametrize("view", ["whole", "follow"])
def test_a_maze_of_a_mix_looks_and_plays_as_it_does_alone(view):
    rules = {"view": view, "tile_pixels": 4}
    task = maze_task(source="mixed:3-6", endless=True, **rules)
    mix = task.make_environment(task.make_arena(12, 0, Stream.TEST_GAMES))
    mix.step(torch.zeros(12, dtype=torch.int64))
    mazes = [mix.arena.game.maze(slot) for slot in mix.arena.state.maze]
    assert len({maze.tiles.shape for maze in mazes}) > 2
    assert {split_of(maze.tiles) for maze in mazes} == {"test"}
    tasks = [maze_task(layout=maze.rows(), **rules) for maze in mazes]
    singles = [each.make_environment(each.make_arena(1, 0, Stream.TEST_GAMES)) for each in tasks]
    for single in singles:
        single.step(torch.tensor([0]))

    playing = set(range(12))
    while playing:
        action = torch.randint(4, (12,))
        step = mix.step(action)
        for game in sorted(playing):
            alone = singles[game].step(action[game, None])
            assert [part[game] for part in step] == [part[0] for part in alone]
            assert torch.equal(mix.frames[game], singles[game].frames[0])
            if alone.last:
                playing.remove(game)


def test_training_in_a_mix_starts_inside_the_maze():
    task = maze_task(source="mixed:3-8", endless=True, pool_size=20)
    arena = task.make_arena(200, 0, Stream.TRAINING_GAMES)
    arena.step(torch.zeros(200, dtype=torch.int64))
    for slot, place in zip(arena.state.maze, arena.state.place.tolist(), strict=True):
        assert arena.game.maze(slot).tiles[*place] == FLOOR
