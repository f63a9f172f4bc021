"""The settings and tools that a course's experiments use."""

import runpy
import time
from pathlib import Path

import av
import numpy as np
import pytest
import tomli_w
import torch
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data
from torch.utils.tensorboard import writer

import dqn
from dqn.commands import main
from dqn.task.task import Task
from dqn.tools.report.figure import STYLE
from dqn.tools.sweep import local
from dqn.tools.sweep.plan import Sweep
from dqn.tools.viewer import following
from game.rng import Stream
from tests.helpers import ROOT, TINY, same, ticked, tiny_config, tiny_trainer

pytestmark = pytest.mark.usefixtures("short_evaluations")


@pytest.mark.parametrize(("frames", "size"), [(1, 40), (3, 84), (8, 21)])
def test_an_agent_of_any_input_sees_in_play_what_it_saw_in_training(frames, size):
    shape = {"stack_frames": frames, "image_size": size}
    run = dqn.train(**TINY, **shape)
    agent, raw, fast = run.agent, dqn.GameEnv(), dqn.VectorGameEnv(1, **shape)
    slow = dqn.PipelineWrapper(dqn.GameEnv(), **shape)
    frame, state, states = (game.reset(seed=1)[0] for game in (raw, slow, fast))
    for _ in range(12):
        assert state.shape == (frames, size, size) and np.array_equal(state, states[0])
        action = agent.act(frame)
        assert torch.equal(agent.stacks, agent.inputs(states))
        frame, state, states = raw.step(action)[0], slow.step(action)[0], fast.step([action])[0]
    assert dqn.prove(run, most_states=50, force=True)["states"] > 0
    assert dqn.record(run, "clip.gif", seconds=0.1).path.exists()


@pytest.mark.parametrize("rules", [{}, {"game": "maze", "maze": {"source": "room"}}], ids=str)
def test_a_skipped_step_is_that_many_single_ones(rules):
    tasks = (Task(**rules, frame_skip=skip).completed(0) for skip in (3, 1))
    skipping, single = (task.make_arena(1, 0, Stream.TRAINING_GAMES) for task in tasks)
    ends = 0
    for action in torch.randint(8, (150, 1)) // 7:
        single.load_state_dict(skipping.state_dict())
        step, steps = skipping.step(action), [single.step(action)]
        while len(steps) < 3 and not (steps[-1].first or steps[-1].last):
            steps.append(single.step(action))
        assert step.reward == sum(each.reward for each in steps) and step[2:] == steps[-1][2:]
        assert all(
            map(torch.equal, (*skipping.state, skipping.score), (*single.state, single.score))
        )
        ends += step.last
    assert ends > 2


def test_frame_skip_travels_with_the_agent_and_goes_to_the_right_game():
    run = dqn.train(**TINY, frame_skip=2)
    assert run.agent.task.make_arena(1, 0, Stream.TEST_GAMES).frame_skip == 2
    with pytest.raises(dqn.InputError, match="frame_skip 1"):
        dqn.prove(run)
    config = dqn.dry_run(game="gym:CartPole-v1", frame_skip=4)
    assert (config.frame_skip, config.rules.frame_skip) == (1, 4)
    Path("hall.txt").write_text("S....G")
    walker = dqn.new_agent(maze="hall.txt", frame_skip=2)
    walker.network.head.bias[3] = 9
    assert dqn.evaluate(walker)["moves"] == 5


def test_the_episode_return_is_that_of_whole_episodes():
    trainer = tiny_trainer(games=1, frames_per_update=1, rewind_chance=0, warmup_frames=160)
    total, found = 0.0, 0
    for row in range(150):
        total += float(ticked(trainer, 1).replay.reward[row])
        means = trainer.meters.take_means()
        assert ("episode_return" in means) == trainer.replay.last[row]
        if "episode_return" in means:
            assert means["episode_return"] == pytest.approx(total, abs=1e-4)
            total, found = 0.0, found + 1
    assert found > 1


def test_a_grid_is_crossed_named_and_plotted(monkeypatch):
    grid = {"learning_rate": [1e-3, 1e-4], "network": {"dueling": [True, False]}}
    Path("grid.toml").write_text(tomli_w.dumps({"seeds": [1], "common": TINY, "grid": grid}))
    monkeypatch.setattr(
        local, "run", lambda jobs, _: (j for j in jobs if not main(j.arguments({})))
    )
    monkeypatch.setitem(STYLE, "savefig.dpi", 30)
    names = dqn.sweep("grid.toml")["finished"]
    assert len(names) == 4 and names[1] == "learning_rate=0.001, dueling=false/seed-1"
    config = dqn.load_run(f"runs/grid/{names[1]}").config
    assert (config.learning_rate, config.network.dueling) == (1e-3, False)
    folder = dqn.report("runs/grid", curves=["train/cost"]).parent
    drawn = {path.stem for path in folder.glob("*.png")}
    assert {"by-learning_rate", "by-network-dueling", "train-cost", "train-episode_return"} < drawn
    assert "0.0001,network.dueling=False,1," in (folder / "by-learning_rate.csv").read_text()
    with pytest.raises(dqn.InputError, match="has no curve 'cost'; it has train/"):
        dqn.report("runs/grid", curves="cost")


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({}, "needs"),
        ({"grid": {"games": 4}}, "should be a list"),
        ({"grid": {"games": [4, 4]}}, "a value twice"),
        ({"grid": {"games": [4]}, "variants": {"a": {"games": 8}}}, "both the grid and a variant"),
        ({"grid": {key: [*range(99)] for key in "abcdefgh"}}, "up to 10,000 runs"),
    ],
)
def test_a_bad_grid_is_refused(more, cause):
    with pytest.raises(dqn.InputError, match=cause):
        Sweep.parse({"seeds": [1], **more})


def test_kept_agents_play_side_by_side():
    run = dqn.train(**TINY, keep_every_frames=120)
    assert {path.stem for path in run.folder.glob("kept/*")} == {"120", "240", "360", "400"}
    assert same(
        *(
            dqn.load_agent(run.folder / name).network.state_dict()
            for name in ("kept/400.safetensors", "final.safetensors")
        )
    )
    with av.open(str(dqn.record(run, "ages.mp4", ages=3, seconds=0.1).path)) as video:
        assert video.streams.video[0].width == 3 * 288 + 2 * 6
    with pytest.raises(dqn.InputError, match="needs a run's folder"):
        dqn.record("flappy", "other.mp4", ages=3)


def test_a_follower_takes_up_each_newer_agent(monkeypatch):
    monkeypatch.setattr(following, "SECONDS_A_LOOK", 0)
    followers, games = [], tiny_trainer().environment

    def look(frames, _):
        followers[:] = followers or [following.Follower(Path("run"))]
        values = followers[0].policy(games)
        newest = dqn.load_agent(f"run/kept/{frames}.safetensors")
        assert followers[0].frames == frames and torch.equal(values, newest.network(games.stacks))

    every = {"keep_every_frames": 100, "evaluate_every_frames": 100}
    dqn.train(**TINY, **every, out="run", on_evaluation=look)
    assert followers[0].frames == 400
    dqn.record("run", "clip.gif", follow=True, seconds=0.1)


def test_trackers_hear_of_the_folder_and_find_our_curves_and_settings_in_it(monkeypatch):
    """W&B replaces this class, and reads the event files that are newer than its start."""
    heard, real, began = [], writer.EventFileWriter, int(time.time())
    monkeypatch.setattr(writer, "EventFileWriter", lambda d, *a: heard.append(d) or real(d, *a))
    run = dqn.train(**TINY, seed=7)
    (file,) = Path(*heard).glob("events.*")
    assert file.parent.samefile(run.folder) and int(file.name.split(".")[3]) >= began
    events = EventAccumulator(str(file)).Reload()
    (content,) = events.PluginTagToContent("hparams").values()
    settings = parse_session_start_info_plugin_data(content).hparams
    assert (settings["seed"].number_value, settings["loss"].string_value) == (7, "histogram")
    future = file.rename(file.with_name("events.out.tfevents.9999999999.elsewhere"))
    run.resume(frames=800)
    assert min(future.parent.glob("events.*")) == future


def test_saved_games_are_cloned_and_the_copy_goes_on_learning():
    dqn.record("flappy", "clip.mp4", seconds=3, save_games="mine.npz")
    games = np.load("mine.npz")
    assert games["states"].shape == (90, 4, 80, 80) and games["rewards"].max() == 1
    assert np.array_equal(dqn.load_agent().q_values(games["states"]).argmax(1), games["actions"])
    example = runpy.run_path(ROOT / "examples/cloning.py")
    states, actions = example["good_moves"]("mine.npz")
    example["cloned"](states, actions, updates=3).save("copy.safetensors")
    settings = {key: value for key, value in TINY.items() if key != "network"}
    assert dqn.train(**settings, init_from="copy.safetensors").frames == 400


def test_a_new_agent_is_the_one_that_training_starts_from():
    started = tiny_trainer(seed=3).learner.average.state_dict()
    assert same(dqn.new_agent(**TINY, seed=3).network.state_dict(), started)
    assert tiny_config().network == dqn.new_agent(**TINY).task.network


def test_snapshots_put_games_back_and_tree_search_uses_them():
    games = dqn.VectorGameEnv(2, image_size=21, stack_frames=3)
    games.reset(seed=0)
    before, rows = games.step([0, 1])[0], games.snapshots()
    after = [games.step([0, 0])[0] for _ in range(30)]
    assert np.array_equal(games.restore(rows[::-1].copy()), before[::-1])
    assert np.array_equal(games.step([0, 0])[0], after[0][::-1])

    play, falls = runpy.run_path(ROOT / "examples/tree_search.py")["play"], dqn.new_agent(**TINY)
    falls.network.head.weight.zero_()
    assert play(falls, 0, frames=25) == (0, 1) and play(falls, 8, frames=25) == (0, 0)
