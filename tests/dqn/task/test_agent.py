import contextlib
import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from dqn import InputError, load_agent
from dqn.system import tensor_file
from dqn.task.agent import SHIPPED, save_agent
from dqn.task.task import Task
from game.draw import Painter
from game.rng import Stream
from tests.helpers import damaged, same, with_odd_value

SMALL = {"hidden_units": 2}
TASKS = {
    "flappy": Task(flappy={"level": "hard"}, pipeline={"threshold": 9}, network=SMALL),
    "maze": Task(game="maze", maze={"layout": ["S.G"]}, network=SMALL),
    "coordinates": Task(
        game="maze", observation="coordinates", maze={"layout": ["S.G"]}, network=SMALL
    ),
}
PATH = Path("小鸟 agent.safetensors")


def saved(task):
    network = task.make_network(torch.bfloat16)
    save_agent(PATH, task, network, 0)
    return network


def rewrite(header=None, tensors=None):
    header = json.dumps(tensor_file.read_header(PATH, "agent") | (header or {}))
    save_file(load_file(PATH) | (tensors or {}), "new", {"flappy-dqn": header})
    Path("new").replace(PATH)


@pytest.mark.parametrize("name", TASKS)
def test_an_agent_comes_back_with_its_settings(name):
    network = saved(TASKS[name])
    agent = load_agent(str(PATH))
    assert agent.task == TASKS[name]
    assert same(agent.network.state_dict(), network.state_dict())


def test_the_shipped_agent_plays_well_and_alike_on_both_paths():
    agent = load_agent()
    arena = agent.task.make_arena(1, 0, Stream.TEST_GAMES)
    environment = agent.task.make_environment(arena)
    painter, action = Painter(arena.game.screen, arena.game.sheets), 0
    for frame in range(2_100):
        if frame == 100:
            arena.ended.fill_(True)
        step = environment.step(torch.tensor([action]))
        if step.first:
            agent.reset()
        action = agent.act(painter.raw_frame(arena.scene()))
        assert torch.equal(agent.stacks, environment.stacks)
        assert type(action) is int and action == agent.network(environment.stacks).argmax()
    assert arena.score == 54  # every pipe of the 2,000 frames


def test_the_shipped_agent_clears_a_floor(cli, device):
    path = SHIPPED / "flappy.safetensors"
    results = json.loads(cli("evaluate", path, "--frames", "1e5", "--json", "--device", device))
    assert results["pipes_per_crash_low"] > 400


BREAKAGES = {
    "no such file": PATH.unlink,
    "is empty": lambda: PATH.write_bytes(b""),
    "cut short": lambda: PATH.write_bytes(PATH.read_bytes()[:-9]),
    "not a safetensors file": lambda: PATH.write_text("Dear diary, today I flapped."),
    "is a pickle": lambda: torch.save({"weight": torch.ones(1)}, PATH),
    "some other program": lambda: save_file({"weight": torch.ones(1)}, PATH),
    "from a newer flappy-dqn": lambda: rewrite({"version": 2}),
    "'run state', not 'agent'": lambda: rewrite({"kind": "run state"}),
    "network.hidden_units": lambda: rewrite({"task": {"network": {"hidden_units": 10**11}}}),
    "the maze has no layout": lambda: rewrite({"task": {"game": "maze"}}),
    "but its settings need": lambda: rewrite(tensors={"head.bias": torch.ones(9)}),
    "not finite": lambda: rewrite(tensors={"head.bias": torch.full([3], torch.nan)}),
}


@pytest.mark.parametrize("message", BREAKAGES)
def test_a_bad_agent_file_gets_one_line(message, refusal):
    saved(TASKS["flappy"])
    BREAKAGES[message]()
    line = refusal("evaluate", PATH)
    assert message in line and str(PATH) in line


def test_an_agent_for_another_game_is_refused(refusal):
    saved(TASKS["maze"])
    for arguments in (
        ["evaluate", PATH, "--level", "hard"],
        ["play", PATH, "--game", "flappy", "--record", "a.gif"],
        ["train", "--init-from", PATH, "--game", "flappy"],
    ):
        assert "is an agent for the game maze, not flappy" in refusal(*arguments)


@pytest.mark.parametrize(
    "frame", [np.zeros((288, 512, 3), np.uint8), np.zeros((512, 288, 3)), np.zeros((80, 80)), None]
)
def test_act_names_the_frame_that_it_wants(frame):
    saved(TASKS["flappy"])
    with pytest.raises(InputError, match=r"uint8 frame of shape \(512, 288, 3\)"):
        load_agent(PATH).act(frame)


@pytest.mark.parametrize("name", TASKS)
def test_damaged_agents_give_an_agent_or_our_own_error(name):
    saved(TASKS[name])
    original, header = PATH.read_bytes(), tensor_file.read_header(PATH, "agent")
    rng, loaded = random.Random(0), 0
    for attempt in range(300):
        PATH.write_bytes(damaged(original, rng, within=2_000) if attempt % 2 else original)
        if attempt % 2 == 0:
            odd = {"task": with_odd_value(header["task"], rng)}
            rewrite(odd if attempt % 10 else with_odd_value(header, rng))
        with contextlib.suppress(InputError):
            load_agent(PATH)
            loaded += 1
    assert 5 < loaded < 250
