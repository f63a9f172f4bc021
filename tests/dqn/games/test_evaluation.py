from pathlib import Path

import pytest
import torch

from dqn import load_agent
from dqn.games.flappy import evaluation as flappy
from dqn.games.maze import evaluation as maze
from dqn.games.maze.evaluation import walk
from dqn.games.maze.learners import greedy_walk
from dqn.task.task import Task
from game.maze.grid import Maze
from game.maze.search import Route
from game.rng import Stream


def always(task, action):
    network = task.make_network().requires_grad_(False)
    network.head.weight.zero_()
    network.head.bias.copy_(torch.eye(len(task.actions) + 1)[action + 1])
    return network


def test_it_ends_though_the_agent_never_dies_and_no_game_is_short():
    task = Task(flappy={"gap": 404, "gap_tops": [0]}, network={"hidden_units": 1})
    results = task.evaluate(always(task, 1), 2_500, 0, Stream.TEST_GAMES).results
    # Two games of 1,250 frames: the first pipe takes 60, and each later one 36.
    assert (results["pipes"], results["crashes"], results["pipes_per_crash"]) == (68, 0, None)
    assert results["pipes_per_crash_low"] == pytest.approx(68 / 2.9957, rel=1e-4)


def test_every_crash_counts():
    task = Task(network={"hidden_units": 1})
    results = task.evaluate(always(task, 0), 1, 0, Stream.TEST_GAMES).results
    assert (results["frames"], results["crashes"], results["pipes_per_crash"]) == (1_000, 50, 0)


def test_the_lower_bound_is_poissons():
    skill = flappy.skill_of(pipes=1_000, crashes=10, frames=0)
    assert skill.estimate == 100
    assert skill.floor == pytest.approx(1_000 / 16.962, rel=1e-4)  # half of chi-squared(22) at 95%


@pytest.mark.parametrize(("layout", "solved"), [("S..G", 1), ("S.TG\n....", 0), ("GS.#", 0)])
def test_a_maze_is_solved_only_at_a_treasure(layout, solved):
    task = Task(game="maze", maze={"layout": layout.split()}, network={"hidden_units": 1})
    skill = task.evaluate(always(task, 3), 1, 0, Stream.TEST_GAMES)
    assert (skill.results["solved"], skill.perfect) == (solved, bool(solved))


def test_moves_are_compared_with_the_optimum_where_solved():
    room = Maze.from_rows(["S.G"])
    detour = Route([(0, 0), (0, 0), (0, 1), (0, 2)], True)
    results = maze.skill_of([(room, detour), (room, Route([(0, 0)] * 9, False))], True).results
    assert (results["success_rate"], results["moves_over_optimum"]) == (0.5, 1.5)
    assert results["success_rate_low"] == pytest.approx(1 - 0.95**0.5)


def test_each_walk_among_many_is_the_one_that_its_maze_gets_alone():
    agent = load_agent("maze")
    rules = {"maze": {"source": "mixed:3-7", "endless": True}}
    task = agent.task.with_rules(rules, Path("maze"), 0)
    games = task.make_environment(task.make_arena(24, 0, Stream.TEST_GAMES))
    walks = walk(agent.network.policy, task, games)
    assert len({route.moves for _, route in walks}) > 8
    for drawn, route in walks:
        single = Task.parse(task.task_values() | {"maze": {"layout": drawn.rows()}})
        assert route == greedy_walk(single, agent.network.policy)[1]
