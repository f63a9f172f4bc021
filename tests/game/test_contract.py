"""What must hold of every game."""

import pytest
import torch

from dqn.task.task import Task
from game.draw import Painter
from game.rng import Stream
from preprocess.fast import FastFrames
from preprocess.pipeline import PygameFrames
from tests.helpers import same, snapshot

TASKS = {
    "classic": Task(),
    "hard": Task(flappy={"level": "hard"}),
    "practice": Task(flappy={"practice_variety": True, "practice_margin": 3}),
    "maze": Task(game="maze", maze={"source": "catacombs"}).completed(0),
    "open room": Task(game="maze", maze={"source": "room", "view": "whole"}).completed(0),
    "endless": Task(game="maze", maze={"source": "prim:4", "endless": True, "pool_size": 9}),
}


@pytest.fixture(params=TASKS)
def task(request):
    return TASKS[request.param]


def played(arena, steps):
    generator = torch.Generator().manual_seed(0)
    for _ in range(steps):
        yield arena.step(torch.randint(len(arena.game.actions), [arena.count], generator=generator))


def states(task, seed):
    arena = task.make_arena(16, seed, Stream.TRAINING_GAMES)
    return (torch.column_stack(arena.state) for _ in played(arena, 30))


def test_a_game_restarts_on_the_step_after_its_last_frame(task):
    arena, ended, endings = task.make_arena(8, 0, Stream.TRAINING_GAMES), torch.ones(8).bool(), 0
    for step in played(arena, 300):
        assert torch.equal(step.first, ended)
        assert not (step.first & (step.last | step.point | (step.reward != 0))).any()
        assert not (step.terminal & ~step.last).any()
        assert not arena.score[step.first].any()
        ended, endings = step.last, endings + step.last.sum()
    assert endings >= 8


def test_the_seed_decides_the_games_and_each_has_its_own_luck(task):
    interleaved = list(zip(states(task, 1), states(task, 1), states(task, 2), strict=True))
    assert all(torch.equal(one, again) for one, again, _ in interleaved)
    assert not any(torch.equal(one, other) for one, _, other in interleaved)
    assert len(interleaved[0][0].unique(dim=0)) > 4


def test_step_changes_nothing_and_keeps_to_integers(task):
    arena = task.make_arena(4, 0, Stream.TRAINING_GAMES)
    draws = arena.rng.integers(4, arena.game.draw_count)
    before = snapshot(arena)
    state, outcome = arena.game.step(arena.state, torch.ones(4, dtype=torch.int64), draws)
    assert same(before, arena.state_dict())
    assert {tensor.dtype for tensor in state} == {torch.int64}
    assert [tensor.dtype for tensor in outcome] == [torch.float32, *[torch.bool] * 3]


def test_both_paths_see_the_same_frames(task):
    arena = task.make_arena(4, 0, Stream.TRAINING_GAMES)
    fast, slow = (
        f(task.screen, arena.game.sheets, task.pipeline) for f in (FastFrames, PygameFrames)
    )
    assert all(torch.equal(fast(arena.scene()), slow(arena.scene())) for _ in played(arena, 60))


def test_frames_drawn_with_no_display_show_the_game_on_black(task):
    arena = task.make_arena(1, 0, Stream.TRAINING_GAMES)
    next(played(arena, 1))
    frame = Painter(arena.game.screen, arena.game.sheets).raw_frame(arena.scene())
    assert frame.shape == (*task.screen[::-1], 3)
    assert 0.1 < frame.any(axis=2).mean() < 0.9
