import numpy as np
import pygame
import pytest
import torch

import assets
from dqn.task.task import Task
from game.flappy.rules import Flappy
from game.flappy.settings import FlappySettings
from game.rng import Stream
from tests.helpers import steer


def masks(name, count):
    sheet = pygame.image.load(assets.FOLDER / "sprites" / f"{name}.png")
    width = sheet.width // count
    images = (sheet.subsurface(i * width, 0, width, sheet.height) for i in range(count))
    return [pygame.mask.from_surface(image) for image in images]


class PlainFlappy:
    """One game in plain Python, with the classic numbers written out."""

    birds, (upper, lower) = masks("bird", 3), masks("pipe", 2)

    def __init__(self, gap, tops, draws):
        self.gap, self.tops, self.y, self.speed, self.frame = gap, tops, 244, 0, 0
        self.pipes = [[288 + 144 * i, tops[draw % 8]] for i, draw in enumerate(draws)]

    def step(self, flap, draw):
        self.frame += 1
        self.speed = -9 if flap else min(self.speed + 1, 10)
        self.y = max(self.y + self.speed, 0)
        for pipe in self.pipes:
            pipe[0] -= 4
        if self.pipes[0][0] + 52 <= 0:
            self.pipes = [*self.pipes[1:], [self.pipes[-1][0] + 144, self.tops[draw % 8]]]
        bird = self.birds[(0, 1, 2, 1)[self.frame // 3 % 4]]
        for x, top in self.pipes:
            if bird.overlap(self.upper, (x - 57, top - 404 - self.y)):
                return -1
            if bird.overlap(self.lower, (x - 57, top + self.gap - self.y)):
                return -1
        if self.y + 24 >= 404:
            return -1
        return 1 if any(x + 26 <= 57 + 17 < x + 26 + 4 for x, _ in self.pipes) else 0.1


@pytest.mark.parametrize(
    ("level", "gap", "tops"),
    [("classic", 100, range(100, 171, 10)), ("hard", 85, range(80, 221, 20))],
)
def test_batched_rules_equal_a_plain_game(level, gap, tops, device):
    arena = Task(flappy={"level": level}).make_arena(24, 1, Stream.TEST_GAMES).to(device)
    twin_dice = Task().make_arena(24, 1, Stream.TEST_GAMES).rng
    generator, games, rewards = torch.Generator().manual_seed(0), [None] * 24, []
    for _ in range(800):
        action = steer(arena, generator, blunders=torch.linspace(0, 0.3, 24) ** 2)
        step = arena.step(action)
        seen = zip(*(t.tolist() for t in (action, *step[:3], *arena.state[:4])), strict=True)
        for i, (draws, row) in enumerate(
            zip(twin_dice.integers(24, 3).tolist(), seen, strict=True)
        ):
            flap, reward, point, terminal, y, speed, pipe_x, gap_tops = row
            if games[i] is None:
                games[i], expected = PlainFlappy(gap, tops, draws), 0
            else:
                expected = games[i].step(flap, draws[0])
            game = games[i]
            assert (round(reward, 5), point, terminal) == (expected, expected == 1, expected == -1)
            assert (y, speed, pipe_x) == (game.y, game.speed, game.pipes[0][0])
            assert gap_tops == [top for _, top in game.pipes]
            games[i] = None if terminal else game
            rewards.append(expected)
    assert rewards.count(1) > 50 and rewards.count(-1) > 50


def test_every_offset_collides_as_pygame_masks_do():
    table = Flappy(FlappySettings()).overlaps.numpy()
    for half, pipe in enumerate((PlainFlappy.upper, PlainFlappy.lower)):
        for wing, bird in enumerate(PlainFlappy.birds):
            expected = [
                [pipe.overlap(bird, (dx, dy)) is not None for dx in range(-34, 53)]
                for dy in range(-24, 405)
            ]
            assert np.array_equal(table[half, wing], expected)


@pytest.mark.parametrize("level", ["classic", "hard"])
@pytest.mark.parametrize("action", [0, 1])
def test_always_flapping_and_never_flapping_score_nothing(level, action):
    arena = Task(flappy={"level": level}).make_arena(64, 0, Stream.TEST_GAMES)
    steps = [arena.step(torch.full((64,), action)) for _ in range(200)]
    assert not any(step.point.any() for step in steps)
    assert (sum(step.terminal.long() for step in steps) >= 3).all()


def test_a_crash_beats_a_point():
    game, draws = Flappy(FlappySettings()), torch.zeros(2, 3, dtype=torch.int64)
    state = game.start(draws)._replace(bird_y=torch.tensor([140, 190]), pipe_x=torch.full((2,), 52))
    _, outcome = game.step(state, torch.zeros(2), draws)
    assert outcome.reward.tolist() == [1, -1]
    assert outcome.point.tolist() == [True, False]


@pytest.mark.parametrize(("spacing", "speed"), [(144, 4), (145, 7), (400, 5), (100, 3)])
def test_each_pipe_scores_once_at_any_speed(spacing, speed):
    game = Flappy(FlappySettings(pipe_spacing=spacing, pipe_speed=speed, gap=404, gap_tops=[0]))
    draws = torch.zeros(1, game.draw_count, dtype=torch.int64)
    state, points = game.start(draws), 0
    for _ in range(500):
        state, outcome = game.step(state, torch.ones(1), draws)
        points += int(outcome.point)
    assert points == (500 * speed - 240) // spacing + 1


def plain_nearness(state, game, bird, margin):
    """From how far the bird could be moved up or down before it hit a pipe."""
    x, y, top = 57 - int(state.pipe_x[game]), int(state.bird_y[game]), int(state.gap_tops[game, 0])
    for room in range(margin + 1):
        for moved in y - room - top, y + room - top:
            halves = (PlainFlappy.upper, moved + 404), (PlainFlappy.lower, moved - 100)
            if any(half.overlap(bird, (x, dy)) for half, dy in halves):
                return (1 - room / (margin + 1)) ** 3
    return 0


@pytest.mark.parametrize("margin", [1, 14])
def test_coming_nearer_to_a_pipe_costs_in_training_only(margin):
    task = Task(flappy={"practice_margin": margin, "practice_variety": True})
    game, rng = task.make_arena(1, 0, Stream.TRAINING_GAMES).game, np.random.default_rng(margin)
    y, speed, x, action = (
        torch.from_numpy(rng.integers(*span, 600))
        for span in ((90, 190), (-9, 11), (0, 100), (0, 2))
    )
    draws = torch.zeros(600, 3, dtype=torch.int64)
    before = game.start(draws)._replace(bird_y=y, speed=speed, pipe_x=x)
    after, outcome = game.step(before, action, draws)
    real = task.make_arena(1, 0, Stream.TEST_GAMES).game.step(before, action, draws)[1]
    assert torch.equal(real.terminal, outcome.terminal) and len(real.reward.unique()) == 3
    costs = (real.reward - outcome.reward).tolist()
    for index, cost in enumerate(costs):
        bird = pygame.Mask((34, 24), fill=True) if index % 2 else PlainFlappy.birds[0]
        was, now = (plain_nearness(state, index, bird, margin) for state in (before, after))
        assert cost == pytest.approx(4 * max(now - was, 0), abs=1e-5)
    assert any(0 < cost < 1 for cost in costs) and max(costs) == pytest.approx(4)


def test_practice_variety_changes_only_every_other_training_game():
    def stacks(task, stream):
        environment = task.make_environment(task.make_arena(8, 0, stream))
        for _ in range(9):
            environment.step(torch.zeros(8, dtype=torch.int64))
        return environment.stacks.flatten(1)

    varied = Task(flappy={"practice_variety": True})
    differs = stacks(varied, Stream.TRAINING_GAMES) != stacks(Task(), Stream.TRAINING_GAMES)
    assert differs.any(dim=1).tolist() == [False, True] * 4
    assert torch.equal(stacks(varied, Stream.TEST_GAMES), stacks(Task(), Stream.TEST_GAMES))


def test_practice_draws_the_extreme_gaps_more_often_in_training_only():
    task = Task(flappy={"practice_extremes": 3, "gap_tops": [120, 100, 140]})
    for stream, counts in (Stream.TRAINING_GAMES, [9, 3, 9]), (Stream.TEST_GAMES, [7, 7, 7]):
        state = task.make_arena(1, 0, stream).game.start(torch.arange(21).view(7, 3))
        assert state.gap_tops.unique(return_counts=True)[1].tolist() == counts
