import av
import gymnasium
import numpy as np
import pytest
import torch

import dqn
from game.rng import Stream
from tests.helpers import TINY

ale_py = pytest.importorskip("ale_py")
pytestmark = pytest.mark.usefixtures("short_evaluations")


def test_the_protocol_is_that_of_the_v5_games(monkeypatch):
    made, real = [], ale_py.AtariVectorEnv
    monkeypatch.setattr(ale_py, "AtariVectorEnv", lambda *a, **k: made.append(k) or real(*a, **k))
    assert len(dqn.dry_run(game="atari:Pong").actions) == 6
    theirs = gymnasium.spec("ALE/Pong-v5").kwargs
    for key in "repeat_action_probability", "frameskip", "max_num_frames_per_episode":
        assert made[0][key] == theirs[key]
    assert not (made[0]["reward_clipping"] or made[0]["use_fire_reset"] or made[0]["noop_max"])


@pytest.mark.parametrize(
    ("stream", "terminals"), [(Stream.TRAINING_GAMES, 5), (Stream.TEST_GAMES, 1)]
)
def test_people_see_the_same_game_and_only_training_stops_at_a_life(stream, terminals):
    task = dqn.dry_run(game="atari:Breakout")
    environment = task.make_environment(task.make_arena(1, 0, stream), through_pygame=True)
    steps = [environment.step(torch.ones(1).long())]
    while not steps[-1].last:
        steps.append(environment.step(torch.tensor([1 + len(steps) % 2])))
        shown = task.pipeline.image(environment.arena.picture()).astype(int)
        assert np.abs(shown - environment.frames[0].numpy()).max() < 12
    assert sum(step.terminal for step in steps) == terminals


def test_a_run_works_with_the_tools(monkeypatch):
    monkeypatch.setattr("dqn.games.atari.spec.AtariSpec.episode_cap", lambda *_: 20)
    run = dqn.train(game="atari:space_invaders", **TINY, test_frames=1).resume(frames=500)
    assert run.test["unfinished"] == 2
    dqn.record(run, "a.mp4", seconds=0.2)
    with av.open("a.mp4") as video:
        picture = next(video.decode(video=0)).to_ndarray(format="rgb24")[:, :380].astype(int)
    assert np.ptp(picture, axis=2).max() > 60  # in colour
    assert run.agent.act(np.zeros((210, 160, 3), np.uint8)) in range(6)


def test_a_mistyped_name_gets_the_nearest(refusal):
    assert "the nearest is atari:pong" in refusal("train", "--game=atari:Pongg")
