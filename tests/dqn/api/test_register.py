"""Users' own parts and games, and the examples of them."""

import inspect
import json
import shutil
import sys
import tomllib
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tomli_w
import torch
from safetensors.torch import load_file, save_file
from torch import nn

import dqn
from dqn.system import tensor_file, user_code
from dqn.task import registry
from tests.helpers import ROOT, TINY, metrics, same, tiny_flags, tiny_trainer
from tests.toy_game import Doors

pytestmark = pytest.mark.usefixtures("short_evaluations")
ALL_FOUR = "--features=small", "--target=mellowmax", "--exploration=softmax", "--reward=flap-cost"


@pytest.fixture(autouse=True)
def examples():
    shutil.copytree(ROOT / "examples", "examples")
    yield
    forget_the_users_code()


def forget_the_users_code():
    """As in a new process."""
    for name in "my_parts", "catch":
        sys.modules.pop(name, None)
    user_code.named.clear()
    for key in [key for key, part in registry._parts.items() if part.origin]:
        del registry._parts[key]


def resumes_exactly(**settings):
    settings = {**TINY, "evaluate_every_frames": 140, **settings}
    whole = dqn.train(**settings)
    broken = dqn.train(**settings, on_evaluation=lambda *_: True).resume()
    assert metrics(whole.folder) == metrics(broken.folder)
    assert same(*(load_file(run.folder / "state.safetensors") for run in (whole, broken)))
    return whole


def test_the_example_parts_are_recorded_and_honoured_by_every_command(cli, refusal):
    mine = "--import", "examples/my_parts.py"
    output = cli("train", *tiny_flags(), *mine, *ALL_FOUR, "--channels=3", "--omega=9", "--out=a")
    assert output.count("--import examples/my_parts.py") == 2
    assert all(
        len(inspect.getsourcelines(p.make)[0]) < 25 for p in registry._parts.values() if p.origin
    )
    stored = tomllib.loads(Path("a/config.toml").read_text())
    assert (stored["channels"], stored["omega"], stored["temperature"]) == (3, 9, 0.02)
    assert 0 < metrics("a")[-1]["train/entropy"] < 0.7
    assert metrics("a")[-1]["train/mean_reward"] < 0.1 - 0.04 * metrics("a")[-1]["train/flap_share"]
    for line in (
        "train --resume a --frames=500",
        "evaluate a --frames=9",
        "play a --record=a.gif --seconds=0.1",
        "export a",
        "prove a --most-crashes=1",
    ):
        forget_the_users_code()
        assert refusal(*line.split()).endswith("add --import examples/my_parts.py")
        cli(*line.split(), *mine, exits_with=line.startswith("prove"))
    assert dqn.load_agent("a").network.features[0].out_channels == 3

    forget_the_users_code()
    cli("report", "a")
    assert "add --import examples/my_parts.py" in Path("a/report/report.html").read_text()
    assert "my_parts" not in sys.modules
    assert "omega = 2" in cli("train", "--config=a/config.toml", "--omega=2", "--dry-run")
    assert "for the target mellowmax" in refusal("train", "--omega=2", *mine)


def test_a_run_holds_no_full_path_of_the_users_code(monkeypatch):
    file = Path("examples/my_parts.py").resolve()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    run = dqn.train(**TINY, imports=file, reward="flap-cost")
    assert run.config.imports == ("my_parts.py",)
    assert dqn.dry_run(run.folder / "config.toml") == run.config


def test_the_example_parts_resume_exactly():
    parts = dict(flag.removeprefix("--").split("=") for flag in ALL_FOUR)
    resumes_exactly(imports="examples/my_parts.py", **parts)


def test_the_example_sweep_compares_a_part_with_the_baseline(cli):
    sweep = tomllib.loads(Path("examples/compare.toml").read_text())
    Path("compare.toml").write_text(tomli_w.dumps(sweep | {"seeds": [1], "common": TINY}))
    assert dqn.sweep("compare.toml")["finished"] == ["baseline/seed-1", "mellowmax/seed-1"]
    forget_the_users_code()
    cli("report", "runs/compare")
    assert "mellowmax,mellowmax" in Path("runs/compare/report/differences.csv").read_text()


def test_the_example_game_learns_on_the_fast_path_and_resumes_exactly(cli):
    game = {
        "imports": "examples/catch.py",
        "game": "catch",
        "loss": "histogram",
        "rewind_chance": 0.5,
    }
    resumes_exactly(**game, most_balls=2)
    assert not tiny_trainer(game="catch").environment.needs_host
    sizes = {"frames": 24_000, "games": 32, "frames_per_update": 32, "batch_size": 32}
    run = dqn.train(**game, **sizes, device="cpu", threads=1, evaluation_frames=300, most_balls=2)
    assert run.test["mean_return"] > 1  # random play gets -0.8, and the best 2
    dqn.record(run, "a.gif", seconds=0.1)
    assert "saliency" in dqn.report(run).read_text()
    forget_the_users_code()
    assert "mean return" in dqn.report(run).read_text()


def test_parts_with_state_resume_exactly_and_norm_layers_act_as_in_evaluation():
    @dqn.register("features", "normed")
    def normed(shape):
        return nn.Sequential(nn.Conv2d(shape[0], 2, 16, 16), nn.BatchNorm2d(2), nn.Dropout())

    @dqn.register("optimiser", "rmsprop")
    def rmsprop(parameters, learning_rate, *, momentum=0.5):
        return torch.optim.RMSprop(parameters, learning_rate, momentum=momentum)

    @dqn.register("reward", "centred")
    class Centred(nn.Module):
        def __init__(self, *, discount):
            super().__init__()
            self.mean, self.decay = nn.Buffer(torch.zeros(())), discount

        def forward(self, step, action):
            return step.reward - self.mean.lerp_(step.reward.mean(), 1 - self.decay)

    dqn.register("loss", "absolute")(lambda q, targets: (q - targets).abs())
    dqn.register("exploration", "noisy")(lambda q, _, *, rng: (q + rng.uniform(*q.shape)).argmax(1))
    names = {"features": "normed", "optimiser": "rmsprop", "reward": "centred", "loss": "absolute"}
    agent = resumes_exactly(**names, exploration="noisy").agent
    assert agent.network.features[1].running_mean.any()
    states = np.random.default_rng(0).integers(0, 2, (3, 4, 80, 80), np.uint8)
    assert np.allclose(agent.q_values(states)[:1], agent.q_values(states[:1]), atol=1e-5)


def test_a_wrapper_travels_with_the_agent():
    @dqn.register("wrapper", "bonus")
    def bonus(env, *, amount=0.0):
        return gymnasium.wrappers.TransformReward(env, lambda reward: reward + amount)

    run = dqn.train(env=Doors, wrapper="bonus", amount=10, **TINY)
    assert dqn.evaluate(run, frames=9)["mean_return"] >= 45


def test_a_part_runs_eagerly_unless_it_says_that_it_can_be_captured():
    user_code.import_all(["examples/my_parts.py"])
    assert tiny_trainer(target="mellowmax").capturable
    assert not tiny_trainer(exploration="softmax").capturable


def test_histograms_and_rewinds_work_in_a_maze():
    resumes_exactly(maze="room", loss="histogram", rewind_chance=0.5, stop_when_solved=False)


def test_mistakes_in_a_part_get_one_line():
    dqn.register("target", "column")(lambda batch, q, networks: batch.reward[:, None])
    dqn.register("target", "huge")(lambda batch, q, networks: batch.reward + 100)
    dqn.register("target", "curious")(lambda batch, q, networks, *, weather: q)
    for name, cause in (
        ("column", r"shape \[8\], not \[8, 1\]"),
        ("huge", "do not fit the bins"),
        ("curious", "asks for 'weather'"),
    ):
        with pytest.raises(dqn.InputError, match=cause):
            dqn.train(**TINY, target=name)
    with pytest.raises(dqn.InputError, match="double would have no effect"):
        dqn.train(**TINY, target="huge", double=True)
    for kind, name, code, cause in (
        ("loss", "huber", lambda q, t: q, "built in"),
        ("network", "mine", lambda shape: None, "no kind of part"),
        ("loss", "mine", lambda q, t, *, discount=0.5: q, "already a setting"),
    ):
        with pytest.raises(dqn.InputError, match=cause):
            dqn.register(kind, name)(code)


def test_runs_of_a_part_whose_code_has_changed_are_not_alike():
    def first(q, targets):
        return (q - targets).abs()

    def second(q, targets):
        return (q - targets) ** 4

    for seed, code in enumerate((first, second)):
        dqn.register("loss", "mine")(code)
        dqn.train(**TINY, loss="mine", seed=seed, out=f"all/{seed}")
    assert "code.mine" in dqn.report("all").read_text()


def test_a_stored_file_never_causes_an_import(cli, refusal):
    Path("trap.py").write_text("raise SystemExit('imported')")
    sys.path.insert(0, str(Path.cwd()))
    shutil.copytree(ROOT / "tests/stored/version-1/outside", "a")
    for name, kind in ("best", "agent"), ("state", "run state"):
        path = Path(f"a/{name}.safetensors")
        header = json.dumps(tensor_file.read_header(path, kind))
        header = header.replace("tests.toy_game:Doors", "trap:trap:Trap")
        header = header.replace(
            '"hidden_units"', '"newer": 1, "hidden_units"' if name == "state" else '"hidden_units"'
        )
        save_file({k: v.clone() for k, v in load_file(path).items()}, path, {"flappy-dqn": header})
    for line in "play a --record=a.gif", "evaluate a", "train --init-from a":
        assert "--import trap" in refusal(*line.split())
    assert "network.newer" in refusal("train", "--resume=a")
    cli("report", "a")
    assert "network.newer" in Path("a/report/settings.csv").read_text()
