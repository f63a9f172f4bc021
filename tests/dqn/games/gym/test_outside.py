import json
import os
import sys
from pathlib import Path

import av
import gymnasium
import numpy as np
import pygame
import pytest
import torch

import dqn
from dqn import load_agent
from dqn.games.gym.settings import GymSettings
from dqn.task.returns import skill_of
from dqn.task.task import Task
from game.rng import Stream
from tests.helpers import TINY, same, snapshot, ticked, tiny_flags, tiny_trainer
from tests.toy_game import FORMS, Doors, doors_as

pytestmark = pytest.mark.usefixtures("short_evaluations")
DOORS = "gym:tests.toy_game:Doors-v0"
LEARNING = {"frames": 1_200, "replay_frames": 1_200, "n_step": 1, "discount": 0}
LEARNING |= {"learning_rate": 2e-3, "average_decay": 0}
LEARNS = {**TINY, **LEARNING, "test_frames": 1}


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--gym-options", "observed=false", "background=200", "--threshold=150"],
        ["--gym-options", "background=200", "--grey", "--crop", "0", "10", "60", "20"],
    ],
    ids=["observed", "rendered", "grey"],
)
def test_an_outside_game_is_learned_and_its_agent_works_everywhere(flags, cli):
    recipe = tiny_flags(frames=1200, replay_frames=1200, n_step=1, discount=0, learning_rate=2e-3)
    cli("train", f"--game={DOORS}", *recipe, "--average-decay=0", *flags, "--out=run")
    skill = json.loads(cli("evaluate", "run", "--frames=120", "--json"))
    assert -0.3 < skill["mean_return"] <= 0  # chance gets -3.3
    assert skill["episodes"] == 20 and skill["unfinished"] == 0

    agent, game = load_agent("run"), Doors(background=200 * bool(flags))
    picture, _ = game.reset(seed=1)
    assert agent.act(picture) == game.door
    cli("play", "run", "--record=doors.gif", "--seconds=0.2")
    with av.open("doors.gif") as video:
        assert len(list(video.decode())) == 6


def test_the_best_agent_is_kept_though_every_return_is_negative(cli):
    cli("train", f"--game={DOORS}", "--gym-options=right=-0.5", *tiny_flags(), "--out=run")
    assert json.loads(Path("run/test.json").read_text())["score"] < 0
    assert load_agent("run").task.gym.options == ("right=-0.5",)


def test_frame_skip_repeats_the_action_adds_rewards_and_stops_at_the_end():
    task = Task(game=DOORS, gym={"frame_skip": 3, "options": ["right=-1"]}).completed(0)
    arena = task.make_arena(1, 0, Stream.TEST_GAMES)
    task.make_environment(arena)
    steps = [arena.step(torch.zeros(1, dtype=torch.int64)) for _ in range(4)]
    assert [(s.reward.item(), s.terminal.item(), s.first.item()) for s in steps] == [
        (0, False, True),
        (-3, False, False),
        (-2, True, False),
        (0, False, True),
    ]


def test_a_resume_starts_new_episodes_and_no_transition_spans_the_break():
    first, resumed = ticked(tiny_trainer(game=DOORS), 15), tiny_trainer(game=DOORS)
    assert not first.replay.last[14].any()
    resumed.load_state_dict(snapshot(first))
    replay = ticked(resumed, 10).replay
    assert not replay.age[15].any() and not replay.sampler.weights[14].any()
    assert not torch.equal(replay.frames[15:20], replay.frames[:5])  # not the first games again
    batch = replay.transitions(torch.tensor([13]), torch.tensor([0]))
    assert batch.discount.item() == pytest.approx(0.98)  # cut off, which is no death
    assert torch.equal(batch.next_stack[0], first.environment.stacks[0])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_observation_is_learned_with_no_flag(form, cli):
    run = dqn.train(env=lambda: doors_as(form), **LEARNS)
    is_picture = [*FORMS].index(form) <= [*FORMS].index("dict")
    assert run.config.observation == ("pixels" if is_picture else "numbers")
    assert (run.folder / "network-view.png").exists() == is_picture
    env, agent = doors_as(form), run.agent
    for seed in range(6):
        agent.reset()
        assert agent.act(env.reset(seed=seed)[0]) == env.unwrapped.door


@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_any_scale_of_reward_is_learned_and_valued(scale):
    def make():
        return gymnasium.wrappers.TransformReward(doors_as("vector", right=1), lambda r: r * scale)

    agent, env = dqn.train(env=make, **LEARNS, epsilon_start=1, epsilon_end=1).agent, make()
    q = agent.q_values([env.reset(seed=0)[0]])[0] / scale
    assert q.tolist() == pytest.approx(
        [1 if d == env.unwrapped.door else -1 for d in (-1, 0, 1)], abs=0.15
    )


def test_copies_of_a_pygame_game_keep_their_own_pictures_and_outlive_each_other(cli):
    game = "--game=gym:tests.toy_game:PygameDoors-v0", "--observation=pixels"
    cli("train", *tiny_flags(**LEARNING, evaluate_every_frames=400), *game, "--out=a")
    assert json.loads(cli("evaluate", "a", "--frames=120", "--json"))["mean_return"] > -0.3
    assert "SDL_VIDEODRIVER" not in os.environ
    pygame.quit()


def test_a_game_in_the_current_folder_trains_and_exports_its_own_actions(cli):
    onnxruntime = pytest.importorskip("onnxruntime")
    Path("here.py").write_text(
        "import gymnasium, tests.toy_game as toy\n"
        "gymnasium.register('Here-v0', lambda: toy.doors_as('discrete'))"
    )
    cli("train", "--game=gym:here:Here-v0", *tiny_flags(), "--out=a")
    cli("export", "a")
    model = onnxruntime.InferenceSession("a/best.onnx")
    assert model.get_modelmeta().custom_metadata_map["first_action"] == "-1"
    (q,) = model.run(["q"], {"states": np.eye(3, dtype=np.float32)})
    assert np.allclose(q, load_agent("a").q_values([5, 6, 7]), atol=1e-4)
    cli("play", "a", "--record=a.mp4", "--seconds=0.1")
    cli("report", "a")


@pytest.mark.parametrize(
    ("method", "broken", "cause"),
    [
        ("reset", lambda self: Doors.reset(self), "old gym interface"),
        ("reset", lambda self, **options: Doors.reset(self, **options)[0], "old gym interface"),
        ("step", lambda self, action: Doors.step(self, action)[:4], "old gym interface"),
        ("step", lambda self, _: (self.render(), np.nan, True, False, {}), "gave the reward nan"),
        ("render", lambda self: np.zeros((60, 30, 3), np.uint8), "declares pictures of shape"),
    ],
)
def test_a_faulty_game_is_named_as_the_cause(method, broken, cause):
    with pytest.raises(dqn.InputError, match=cause):
        dqn.train(env=type("Faulty", (Doors,), {method: broken}), **TINY)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_slow_games_are_stepped_in_parallel_to_the_same_run(monkeypatch):
    plain = ticked(tiny_trainer(game=DOORS), 20)
    monkeypatch.setattr("dqn.games.gym.prepared.SLOW_STEP_SECONDS", 0)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    parallel = ticked(tiny_trainer(game=DOORS), 20)
    assert isinstance(parallel.environment.arena.envs, gymnasium.vector.AsyncVectorEnv)
    parallel.environment.arena.close()
    assert same(plain.state_dict(), parallel.state_dict())


def test_cartpole_is_seen_as_numbers_unless_a_picture_is_asked_for():
    assert dqn.dry_run(game="gym:CartPole-v1").observation == "numbers"
    config = dqn.dry_run(game="gym:CartPole-v1", crop=[100, 160, 400, 160], threshold=250)
    assert (config.gym.rendered, config.pipeline.grey, config.preset) == (True, False, "gym")
    assert dqn.dry_run(game="gym:CartPole-v1", observation="pixels").pipeline.grey


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--game=gym:Nothing-v0"], "gym:PACKAGE:ID"),
        (["--game=gym:no_such_package:Nothing-v0"], "No module named"),
        (["--game=gym:"], "needs its id"),
        (["--game=gym:Pendulum-v1"], "discrete actions"),
        ([f"--game={DOORS}", "--gym-options=colour=3"], "colour"),
        ([f"--game={DOORS}", "--gym-options=colour"], "NAME=VALUE"),
        ([f"--game={DOORS}", "--crop", "0", "0", "61", "30"], "60 wide and 30 high"),
        ([f"--game={DOORS}", "--random-action-weights", "1", "1"], "a weight for each"),
        (["--episode-cap=2"], "gym.episode_cap is set, but the game is flappy"),
    ],
)
def test_bad_outside_games_are_refused(flags, cause, refusal):
    assert cause in refusal("train", *tiny_flags(), *flags)


@pytest.mark.parametrize(
    ("text", "value"),
    [("False", False), ("false", False), ("null", None), ("8x8", "8x8"), ("2", 2)],
)
def test_options_are_read_as_people_type_them(text, value):
    assert GymSettings(options=[f"right = {text}"]).keywords() == {"right": value}
    assert dqn.dry_run(game=DOORS, gym_options={"observed": value}).gym.keywords() == {
        "observed": value
    }


def test_whole_episodes_are_scored_and_long_ones_count_as_much_as_short_ones():
    class Lengths(Doors):
        """Pays 1 a step. Episodes last 1, 20 or endlessly many steps, by the first door."""

        def reset(self, **options):
            started = super().reset(**options)
            self.left = (1, 20, -1)[self.door + 1]
            return started

        def step(self, action):
            self.left -= 1
            return self.render(), 1.0, self.left == 0, False, {}

    task = dqn.dry_run(env=Lengths, episode_cap=30)
    skill = task.evaluate(task.make_network(), 6 * 256, 0, Stream.TEST_GAMES)
    assert skill.results["episodes"] == 256 and 60 < skill.results["unfinished"] < 110
    assert skill.results["mean_return"] == pytest.approx((1 + 20 + 30) / 3, abs=2)
    assert "cut off after 30 frames" in str(skill)


def test_the_bound_on_a_mean_return_is_students():
    results = skill_of([1.0, 2.0, 9.0], 0, 9).results
    assert results["mean_return_low"] == pytest.approx(4 - 2.92 * (19 / 3) ** 0.5, abs=0.01)


@pytest.mark.parametrize(
    ("pipeline", "lowest", "highest"),
    [({"grey": True}, 100, 150), ({"crop": [0, 0, 200, 404]}, 0, 0)],
)
def test_our_own_games_take_the_same_pipeline_settings(pipeline, lowest, highest):
    trainer = ticked(tiny_trainer(pipeline=pipeline), 12)
    bottom_row = trainer.environment.frames[0, -1]  # brown earth, or else the sky above it
    assert trainer.learner.updates == 2
    assert lowest <= bottom_row.min() <= bottom_row.max() <= highest
