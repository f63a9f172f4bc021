import json
import warnings

import gymnasium
import numpy as np
import pygame
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import A2C

from dqn import InputError, PipelineWrapper, SB3VecEnv, load_agent
from dqn.task.agent import save_agent
from dqn.task.task import Task
from game.rng import Stream
from preprocess.bits import images_of
from tests.toy_game import Doors

FLAPPY, MAZE = "game:FlappyDQN/FlappyBird-v0", "game:FlappyDQN/Maze-v0"
GAMES = [
    (FLAPPY, {"level": "hard"}),
    (MAZE, {"time_limit": 40}),
    (MAZE, {"source": "dfs:3", "endless": True, "pool_size": 5}),  # the two defaults differ
]


@pytest.mark.parametrize(("name", "rules"), GAMES)
def test_the_games_pass_gymnasiums_checks(name, rules, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make(name, **rules).unwrapped)


def test_an_endless_maze_is_new_at_each_reset_and_repeats_with_its_seed():
    env = gymnasium.make(MAZE, source="dfs:7", endless=True, view="whole")
    first, again = ([env.reset(seed=s)[0].tobytes() for s in [3] + [None] * 19] for _ in range(2))
    assert first == again and len(set(first)) == 20


def test_a_window_shows_the_observation_and_needs_a_display(monkeypatch):
    with pytest.raises(InputError, match="no display"):
        gymnasium.make(FLAPPY, render_mode="human").reset()
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with gymnasium.make(FLAPPY, render_mode="human") as env:
        frame, _ = env.reset()
        assert np.array_equal(
            pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), frame
        )


def test_the_shipped_agent_scores_through_gymnasium():
    env, agent = gymnasium.make(FLAPPY), load_agent()
    frame, total = env.reset(seed=0)[0], 0
    for _ in range(200):
        frame, reward, terminal, truncated, info = env.step(agent.act(frame))
        total += reward
        assert not (terminal or truncated)
    assert info["score"] == 4 and total == pytest.approx(4 + 19.6)
    with pytest.raises(InputError, match="action should be"):
        env.step(2)


@pytest.mark.parametrize(("name", "rules"), [*GAMES, (FLAPPY, {"max_episode_steps": 9})])
def test_the_vector_environment_equals_a_wrapped_single_one(name, rules):
    fast = gymnasium.make_vec(name, 1, **rules)
    slow = gymnasium.make_vec(name, 1, "sync", wrappers=[PipelineWrapper], **rules)
    assert type(fast).__name__ == "VectorGameEnv"
    assert fast.observation_space == slow.observation_space
    fast.action_space.seed(0)
    for seed in range(3):
        assert np.array_equal(fast.reset(seed=seed)[0], slow.reset(seed=seed)[0])
        ended = False
        while not ended:
            actions = fast.action_space.sample()
            *found, _ = fast.step(actions)
            assert all(map(np.array_equal, found, slow.step(actions)))
            ended = found[2] | found[3]
        states, reward, terminal, truncated, _ = fast.step(actions)  # the next episode begins
        assert (states == states[:, :1]).all() and not (reward or terminal or truncated)


def test_tensors_stay_on_their_device_and_results_are_never_overwritten(device):
    games = gymnasium.make_vec(FLAPPY, 3, device=device)
    states, _ = games.reset(seed=0)
    kept = states.clone()
    results = games.step(torch.ones(3).long())[:4]
    assert all(part.device.type == device.type and not part.is_inference() for part in results)
    assert torch.equal(states, kept) and states.unique().tolist() == [0, 255]


@pytest.mark.parametrize("actions", [[0], [0, 2], [0, -1], [0.5, 1]])
def test_bad_actions_are_refused(actions):
    games = gymnasium.make_vec(FLAPPY, 2)
    games.reset()
    with pytest.raises(InputError, match="2 whole numbers from 0 to 1"):
        games.step(actions)


def test_a_limit_of_minus_one_is_none_and_a_seed_counts_with_a_mask():
    games, mask = gymnasium.make_vec(FLAPPY, 8, max_episode_steps=-1), np.arange(8) > 0
    games.reset()
    assert not games.step([0] * 8)[3].any()
    gaps = []
    for seed in 1, 1, 2:
        games.reset(seed=seed, options={"reset_mask": mask})
        gaps.append(games.arena.gap_tops.tolist())
    assert gaps[0] == gaps[1] != gaps[2] and gaps[0][0] == gaps[2][0]


def test_the_wrapper_takes_a_rendered_picture():
    env = PipelineWrapper(Doors(observed=False, render_mode="rgb_array"), grey=True)
    assert np.unique(env.reset(seed=0)[0]).tolist() == [0, 90]
    with pytest.raises(InputError, match="rgb_array"):
        PipelineWrapper(Doors(observed=False)).reset()


def test_stable_baselines_sees_each_restart_in_the_step_that_ends_a_game():
    games = SB3VecEnv(gymnasium.make_vec(FLAPPY, 2))
    start = games.reset()
    for _ in range(19):
        states, rewards, ended, infos = games.step(np.array([0, 1]))
    assert ended.tolist() == [True, False] and rewards[0] == -1
    assert np.array_equal(states[0], start[0]) and not np.array_equal(states[1], start[1])
    assert not np.array_equal(infos[0]["terminal_observation"], start[0])
    assert (infos[0]["episode"]["r"], infos[0]["episode"]["l"]) == (pytest.approx(0.8), 19)
    assert games.step(np.array([0, 1]))[1][0] > 0  # no idle step follows
    assert A2C("CnnPolicy", games, device="cpu").learn(20).num_timesteps == 20


@pytest.mark.parametrize("grey", [False, True])
def test_an_exported_agent_gives_the_same_values_in_onnxruntime(grey, cli, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")  # it has no build for the newest Python
    task = Task(pipeline={"grey": grey}, network={"lit_value": 2})
    save_agent(tmp_path / "agent.safetensors", task, load_agent().network, 0)
    cli("export", "agent.safetensors")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["agent.onnx", "agent.safetensors"]
    assert b"site-packages" not in (tmp_path / "agent.onnx").read_bytes()
    model, network = (
        onnxruntime.InferenceSession("agent.onnx"),
        load_agent("agent.safetensors").network,
    )
    assert json.loads(model.get_modelmeta().custom_metadata_map["actions"]) == ["glide", "flap"]
    environment = task.make_environment(task.make_arena(5, 0, Stream.TEST_GAMES))
    for step in range(60):
        environment.step(network(environment.stacks).argmax(dim=1))
        stacks = environment.stacks[: 1 + step % 5]
        states = images_of(stacks).numpy()
        for given in [states] if grey else [states, states // 255]:
            assert np.allclose(model.run(["q"], {"states": given})[0], network(stacks), atol=1e-4)


def test_export_never_writes_over_an_agent(refusal):
    assert "must end in .onnx" in refusal("export", "flappy", "--out=mine.safetensors")
