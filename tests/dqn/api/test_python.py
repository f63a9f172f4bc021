"""The Python interface."""

import gc
import json
import logging
import os
import random
import signal
import weakref
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

import dqn
from dqn.api.boundary import worded_for_python
from dqn.core.trainer import Trainer
from tests.helpers import TINY, metrics, tiny_flags
from tests.toy_game import Doors

pytestmark = pytest.mark.usefixtures("short_evaluations")


def test_keywords_train_the_same_run_as_flags(cli):
    run = dqn.train(**TINY, level="hard", seed=np.int64(3), out="a", random_action_weights=(3, 1))
    cli("train", *tiny_flags(seed=3), "--level=hard", "--random-action-weights", 3, 1, "--out=b")
    assert metrics("a") == metrics("b") and run.config == dqn.load_run(Path("b")).config
    frames, values = run.curves["train/cost"]
    assert frames.tolist() == list(range(80, 401, 40))
    assert values.tolist() == [row["train/cost"] for row in metrics("a") if "train/cost" in row]
    assert run.resume(frames=600).frames == 600 and run.test["frames"] > 0
    printed = json.loads(cli("evaluate", "a", "--frames=60", "--level=classic", "--json"))
    for agent in run, run.agent, "a":
        assert dqn.evaluate(agent, frames=6e1, level="classic") == printed


def test_every_other_command_has_its_function(cli):
    assert dqn.solve("room", method="astar")["moves"] == 8
    assert dqn.prove(gap=30, gap_tops=[0], most_crashes=1)["course"] == "crash.toml"
    assert "data:image/gif" in dqn.record("maze", "a.gif", seconds=0.1, maze="room")._repr_html_()
    assert dqn.dry_run(preset="paper", frames=1e5).warmup_frames == 10_000
    run = dqn.train(**TINY, maze="room", observation="coordinates")
    assert dqn.report(run) == run.folder / "report/report.html"


def test_a_callback_sees_each_evaluation_and_can_end_a_run_that_then_resumes_exactly():
    seen = []

    def callback(frames, logged):
        seen.append((frames, logged["skill/pipes_per_crash"]))
        return frames == 200

    run = dqn.train(**TINY, evaluate_every_frames=100, on_evaluation=callback)
    assert run.frames == 200 and run.test
    run.resume(on_evaluation=callback)
    whole = dqn.train(**TINY, evaluate_every_frames=100)
    assert metrics(run.folder) == metrics(whole.folder)
    assert seen == [*zip(*whole.curves["skill/pipes_per_crash"], strict=True)]


def test_a_function_that_makes_an_environment_is_a_game():
    def make_doors():
        return Doors(right=0.5)

    run = dqn.train(env=make_doors, **TINY)
    assert run.config.game == "make_doors"
    assert dqn.evaluate(run, env=make_doors, frames=9)["mean_return"] <= 2.5


def test_the_callers_state_is_left_as_it_was():
    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        loggers = [logging.getLogger(name) for name in ("", "dqn", "torch.onnx")]
        generators = random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()
        logs = [(logger.level, [*logger.handlers]) for logger in loggers]
        return torch.get_num_threads(), handlers, logs, generators, dict(os.environ)

    dqn.register("exploration", "coin")(lambda q, _: torch.randint(2, [len(q)]))
    torch.set_num_threads(2)
    before = state()
    with torch.no_grad():
        run = dqn.train(**TINY, exploration="coin")
    dqn.record(run, "a.mp4", seconds=0.1)
    dqn.train(**TINY, env=Doors)
    assert state() == before


def test_a_runs_replay_is_freed_when_it_ends(monkeypatch):
    replays, tick = weakref.WeakSet(), Trainer.tick
    monkeypatch.setattr(Trainer, "tick", lambda t: (tick(t), replays.add(t.replay)))
    gc.disable()
    try:
        dqn.train(**TINY)
        assert not replays
    finally:
        gc.enable()


def test_ctrl_c_saves_and_raises_the_usual_error(monkeypatch):
    tick = Trainer.tick
    monkeypatch.setattr(Trainer, "tick", lambda t: (tick(t), signal.raise_signal(signal.SIGINT)))
    with pytest.raises(KeyboardInterrupt, match=r"frame 4. Carry on with: dqn.train\(resume='a'\)"):
        dqn.train(**TINY, out="a")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dqn.train(gamma=0.9), "here it is called 'discount'"),
        (lambda: dqn.train(levle="hard"), "the nearest is 'flappy.level'"),
        (lambda: dqn.train("nowhere.toml"), "nowhere.toml: no such file"),
        (lambda: dqn.train(env="CartPole-v1"), "takes a function"),
        (lambda: dqn.evaluate("flappy", grey=True), "only the game's rules"),
        (lambda: dqn.record("flappy", "mine.gif"), "or add force=True"),
        (lambda: dqn.load_run("nowhere"), "holds no run"),
    ],
)
def test_errors_are_worded_for_python(call, message):
    Path("mine.gif").touch()
    with pytest.raises(dqn.InputError, match=message) as error:
        call()
    assert "--" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "worded"),
    [
        ("try --device cpu", "try device='cpu'"),
        ("add --no-stop-when-solved", "add stop_when_solved=False"),
        ("drop --out and --init-from", "drop `out` and `init_from`"),
        ("fit with --replay-frames 9000; a--b", "fit with replay_frames=9000; a--b"),
        ("add --import my_parts.py", "add imports='my_parts.py'"),
    ],
)
def test_flags_become_keywords(text, worded):
    assert worded_for_python(text) == worded


def test_q_values_take_the_wrappers_states_and_the_network_refuses_them():
    agent, env = dqn.load_agent(), gymnasium.make("FlappyDQN/FlappyBird-v0")
    wrapped = dqn.PipelineWrapper(gymnasium.make("FlappyDQN/FlappyBird-v0"))
    agent.act(env.reset(seed=0)[0])
    state = wrapped.reset(seed=0)[0]
    assert np.allclose(agent.q_values([state] * 40), agent.network(agent.stacks), atol=1e-5)
    for count in 1, 40:
        with pytest.raises(dqn.InputError, match=r"use agent\.q_values"):
            agent.network(torch.from_numpy(state).repeat(count, 1, 1, 1))
    with pytest.raises(dqn.InputError, match="'N', 4, 80, 80"):
        agent.q_values(state)
