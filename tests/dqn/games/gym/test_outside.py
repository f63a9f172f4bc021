import json
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from PIL import Image

from dqn import load_agent
from dqn.games.gym.settings import GymSettings
from dqn.task.returns import skill_of
from dqn.task.task import Task
from game.rng import Stream
from tests.helpers import snapshot, ticked, tiny_flags, tiny_trainer
from tests.toy_game import Doors

pytestmark = pytest.mark.usefixtures("short_evaluations")
DOORS = "gym:tests.toy_game:Doors-v0"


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
    assert agent.act(picture) - 1 == game.door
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
    assert batch.discount.item() == pytest.approx(0.96)  # cut off, which is no death
    assert torch.equal(batch.next_stack[0], first.environment.stacks[0])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--gym-options=background=200"], "threshold = 1 leaves its frames blank"),
        (["--threshold=100"], "threshold = 100 leaves its frames blank"),
        (["--crop", "0", "0", "60", "10"], "nothing moves inside crop"),
    ],
)
def test_a_game_that_cannot_be_seen_is_refused_with_a_picture(flags, cause, refusal, cli):
    Path("network-view.png").write_text("mine")
    line = refusal("train", f"--game={DOORS}", *tiny_flags(), *flags)
    assert cause in line and line.endswith("network-view-2.png")
    assert np.ptp(np.array(Image.open("network-view-2.png"))[4:-4, 64:-4]) == 0
    assert not Path("runs").exists()
    if "try " in line:
        advice = line.partition("try ")[2].partition(",")[0]
        cli("train", f"--game={DOORS}", *tiny_flags(), *flags, *advice.split())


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
        (["--frame-skip=2"], "gym.frame_skip is set, but the game is flappy"),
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


def test_the_mean_return_counts_unfinished_episodes():
    results = skill_of([1.0, 2.0], [9.0]).results
    assert (results["mean_return"], results["episodes"], results["unfinished"]) == (4, 3, 1)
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
