import json
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from PIL import Image

from dqn.games.maze.learners import greedy_walk
from dqn.games.maze.table_settings import TableSettings
from dqn.games.maze.tabular import TableLearner
from dqn.task.agent import SHIPPED
from dqn.task.task import Task
from game.maze.grid import FLOOR, MOVES, TRAP, TREASURE, WALL, Maze, places
from game.maze.settings import REWARDS
from tests.helpers import ROOT, metrics


def table(sarsa=False, settings=None, **rules):
    task = Task(game="maze", observation="coordinates", maze=rules).completed(0)
    return task, TableLearner(task, TableSettings(**settings or {}), sarsa, seed=0)


def value_iteration(maze, rewards, discount, epsilon=0):
    """The values of the policy that is greedy but for a share epsilon of random moves."""
    tiles, q = np.pad(maze.tiles, 1, constant_values=WALL), np.zeros((*maze.tiles.shape, 4))
    for _ in range(300):
        value = (1 - epsilon) * q.max(axis=2) + epsilon * q.mean(axis=2)
        for row, column in places(maze.tiles == FLOOR):
            for action, (down, right) in enumerate(MOVES.values()):
                tile = tiles[row + down + 1, column + right + 1]
                if tile in (TRAP, TREASURE):
                    q[row, column, action] = rewards.trap if tile == TRAP else rewards.treasure
                elif tile == WALL:
                    q[row, column, action] = rewards.bump + discount * value[row, column]
                else:
                    ahead = value[row + down, column + right]
                    q[row, column, action] = rewards.step + discount * ahead
    return q


@pytest.mark.parametrize(
    ("source", "rewards"), [("room", "costly"), ("garden", "sparse"), ("dfs:11", "sparse")]
)
def test_q_learning_matches_value_iteration(source, rewards):
    task, learner = table(source=source, rewards=rewards)
    list(learner.learn())
    expected = value_iteration(Maze.from_rows(task.maze.layout), REWARDS[rewards], 0.99)
    assert np.allclose(learner.q, expected, rtol=0, atol=1e-6)


def test_sarsa_learns_the_values_of_its_own_exploring_policy():
    settings = {"epsilon_start": 0.5, "epsilon_end": 0.5, "learning_rate": 0.05, "discount": 0.9}
    settings |= {"games": 4_000, "frames": 4_000_000}
    task, learner = table(True, settings, layout=["S..", ".TG"], rewards="sparse")
    list(learner.learn())
    maze = Maze.from_rows(task.maze.layout)
    assert np.allclose(learner.q, value_iteration(maze, REWARDS["sparse"], 0.9, 0.5), atol=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_sarsa_dares_to_pass_between_traps(seed):
    rules = {"source": "prim:4", "loops": 9, "traps": 12, "maze_seed": seed, "rewards": "sparse"}
    task, learner = table(sarsa=True, **rules)
    list(learner.learn())
    assert greedy_walk(task, learner.policy)[1].solved


def test_ties_are_broken_at_random():
    choices = table(source="room")[1].choose(torch.tensor([[1.0, 0, 1, 1]]).expand(9_000, 4), 0)
    assert choices.bincount().tolist() == pytest.approx([3_000, 0, 3_000, 3_000], abs=200)


@pytest.mark.parametrize(
    "method", ["bfs", "astar", "q-learning", "sarsa", "q-learning --preset textbook"]
)
def test_the_room_is_solved(method, cli):
    results = json.loads(cli("solve", "room", "--json", "--method", *method.split()))
    assert (results["solved"], results["moves"], len(results["directions"])) == (True, 8, 8)
    assert (results["path"][0], results["path"][-1]) == ([0, 0], [4, 4])


@pytest.mark.parametrize("method", ["q-learning", "dqn-coordinates", "dqn"])
def test_a_learner_finds_a_shortest_path_logs_it_and_draws_its_values(method, cli):
    flags = "--method", method, "--json", "--out", "run", "--picture", "values.png"
    results = json.loads(cli("solve", "dfs:3", *flags))
    assert results["solved"] and results["moves"] == results["fewest_moves"]
    last = metrics("run")[-1]
    assert (last["skill/success_rate"], last["skill/moves_over_optimum"]) == (1, 1)
    cli("solve", "dfs:3", "--picture", "plain.png")
    assert (np.array(Image.open("values.png")) != np.array(Image.open("plain.png"))).mean() > 0.1


def test_a_generated_maze_can_be_saved_and_its_route_recorded(cli):
    flags = "--loops=2", "--traps=2", "--seed=3", "--save-maze=m.txt", "--record=walk.mp4"
    generated = cli("solve", "prim:3x4", "--json", *flags)
    assert cli("solve", "m.txt", "--json") == generated
    with av.open("walk.mp4") as video:
        assert video.streams.video[0].frames == 5 * json.loads(generated)["moves"] + 24


def test_search_does_not_load_torch():
    code = "import sys; from dqn.commands import main; main(['solve', 'room', '--picture=a.png'])"
    check = f"import sys; sys.path.insert(0, {str(ROOT)!r}); {code}; exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
    assert Path("a.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere.txt", "no such file; a maze can also be a sample (catacombs"),
        ("room --frames 9", "--frames is for learners, not for bfs"),
        ("room --start 1", "start: should be ROW,COLUMN"),
        ("room --picture a.jpg", "must end in .png"),
        ("room --save-maze .", "is a folder"),
        ("room --method dqn --watch", "no display"),
        ("room --method dqn --record a.avi", "must end in .gif or .mp4"),
        ("room --method sarsa --preset paper", "choose from default, textbook"),
        ("dfs:60 --method sarsa", "only search takes mazes of over 101"),
        ("dfs:2 --loops 9", "at most 1 loops"),
    ],
)
def test_a_mistake_gets_one_line_before_any_training(arguments, message, refusal):
    assert message in refusal("solve", *arguments.split())
    assert not list(Path().iterdir())


@pytest.mark.parametrize("maze", ["dfs:11", "prim:7 --loops=4 --traps=2"])
def test_the_shipped_agent_solves_unseen_mazes(maze, cli, device):
    flags = f"--maze={maze} --endless --frames=6e3 --json --device={device}".split()
    results = json.loads(cli("evaluate", SHIPPED / "maze.safetensors", *flags))
    assert results["mazes"] == 60 and results["success_rate"] >= 0.95
