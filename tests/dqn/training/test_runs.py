"""Starting, saving and resuming, through the command line."""

import errno
import importlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dqn import load_agent
from dqn.commands import main
from dqn.core.trainer import Trainer
from dqn.games.flappy.evaluation import skill_of
from dqn.system import tensor_file, version
from dqn.task.task import Task
from dqn.training import run_folder
from game.rng import Stream
from tests.helpers import ROOT, metrics, same, tiny_config, tiny_flags

pytestmark = pytest.mark.usefixtures("short_evaluations")
RUN = Path("我的 run")
GAMES = {
    "flappy": [],
    "memory": ["--memory-units=6", "--sequence-length=4", "--recall-frames=9"],
    "maze": ["--maze=room", "--no-stop-when-solved", "--evaluate-every-frames=100"],
    "endless": ["--endless", "--pool-size=8", "--restock-every-frames=60"],
}


class Killed(BaseException):
    pass


@pytest.fixture
def at_frames(monkeypatch):
    """Arranges for something to happen, once, when training reaches each of some frames."""
    events, tick = {}, Trainer.tick

    def eventful_tick(trainer):
        tick(trainer)
        events.pop(trainer.frames, lambda _: None)(trainer)

    monkeypatch.setattr(Trainer, "tick", eventful_tick)
    return events


def kill(_):
    raise Killed


def interrupt(_):
    signal.raise_signal(signal.SIGINT)


def train(*flags, **changes):
    return main(["train", *tiny_flags(**changes), "--out", str(RUN), *flags])


def resume(*flags):
    return main(["train", "--resume", str(RUN), *flags])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def curves(folder):
    return EventAccumulator(str(folder), {"scalars": 0, "histograms": 0}).Reload()


def assert_same_run(first, second):
    for name in "final", "best", "state":
        assert same(*(load_file(folder / f"{name}.safetensors") for folder in (first, second)))
    assert metrics(first) == metrics(second)
    points = [curves(folder).Scalars("train/mean_max_q") for folder in (first, second)]
    assert [(p.step, p.value) for p in points[0]] == [(p.step, p.value) for p in points[1]]


def test_a_run_leaves_agents_curves_and_a_command_to_watch(cli):
    output = cli("train", *tiny_flags(), "--out", RUN)
    assert "pipes per crash" in output
    assert shlex.split(output.splitlines()[1])[-2:] == ["play", str(RUN)]
    assert load_agent(RUN).task.network.hidden_units == 16
    assert "replay.frames" not in load_file(RUN / "state.safetensors")
    tags = curves(RUN).Tags()
    assert tags["histograms"] == ["weights/first_layer_weight", "weights/first_layer_bias"]
    assert min(tags["scalars"] + tags["histograms"]).startswith("skill/")  # which TensorBoard opens
    trained = "cost", "mean_max_q", "mean_reward", "score", "epsilon", "flap_share"
    expected = {"skill/pipes_per_crash", "speed/frames_per_second"}
    assert expected | {f"train/{name}" for name in trained} <= set(tags["scalars"])
    assert [row["frames"] for row in metrics(RUN)] == list(range(40, 401, 40))


def test_a_new_run_never_touches_an_earlier_one(cli, refusal):
    cli("train", *tiny_flags())
    (first,) = Path("runs").iterdir()
    before = contents(first)
    assert len({first, run_folder.new_folder("flappy"), run_folder.new_folder("flappy")}) == 3
    assert refusal("train", "--out", first).endswith(f"train --resume {first}")
    assert contents(first) == before
    (first / "state.safetensors").unlink()
    assert "would overwrite" in refusal("train", "--out", first)


@pytest.mark.parametrize("game", GAMES)
def test_a_run_that_is_stopped_and_killed_equals_one_that_is_not(game, device, at_frames):
    assert train(*GAMES[game], device=device) == 0
    whole = RUN.rename("whole")
    at_frames.update({12: kill, 24: interrupt, 132: kill, 220: interrupt, 396: kill})
    with pytest.raises(Killed):
        train(*GAMES[game], device=device)
    for _ in range(2):
        assert resume() == 130
        with pytest.raises(Killed):
            resume()
    assert resume() == 0
    assert_same_run(whole, RUN)


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("game", ["flappy", "maze"])
def test_real_signals_lose_nothing(game, refusal):
    def start(*flags):
        return subprocess.Popen([sys.executable, ROOT / "train.py", *flags])

    flags = [*tiny_flags(frames=1_600, save_every_seconds=0), *GAMES[game]]
    whole, process = start(*flags, "--out=whole"), start(*flags, "--out", RUN)
    log = RUN / "metrics.jsonl"
    for lines, number, code in (8, signal.SIGKILL, -9), (18, signal.SIGTERM, 143):
        while not log.exists() or log.read_bytes().count(b"\n") < lines:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
        assert "another process is training" in refusal("train", "--resume", RUN)
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == code
        process = start("--resume", RUN)
    assert (whole.wait(), process.wait()) == (0, 0)
    assert_same_run(Path("whole"), RUN)


@pytest.mark.parametrize("keep_replay", [False, True])
def test_extending_a_finished_run(keep_replay):
    assert train(*["--keep-replay"] * keep_replay, rate_decay_frames=200) == 0
    before = contents(RUN)
    assert resume() == 0
    assert before.items() <= contents(RUN).items()

    assert resume("--frames", "800") == 0
    rows = metrics(RUN)
    assert [row["frames"] for row in rows] == list(range(40, 801, 40))
    epsilons = [row["train/epsilon"] for row in rows]
    assert epsilons == sorted(epsilons, reverse=True)
    rates = {row["frames"]: row["train/learning_rate"] for row in rows}
    full = rates[40]  # again, until the last 200 frames of the new budget
    assert [rates[400], rates[440], rates[720]] == pytest.approx(
        [0, full, 0.4 * full], abs=full / 50
    )
    updates = load_file(RUN / "state.safetensors")["learner.updates"]
    assert updates == (190 if keep_replay else 180)  # less each warm-up's 10


def test_a_changed_setting_is_applied_and_logged_or_refused(at_frames, refusal, caplog):
    at_frames[80] = interrupt
    assert train(rate_decay_frames=200) == 130
    before = contents(RUN)
    for flag in "--games=2", "--seed=1", "--level=hard", "--n-step=1", "--preset=paper":
        assert "a resumed run cannot change" in refusal("train", "--resume", RUN, flag)
    assert "can only grow" in refusal("train", "--resume", RUN, "--frames=300")
    assert contents(RUN) == before

    at_frames[84] = kill
    with pytest.raises(Killed):
        resume("--learning-rate=0.25", "--games=4")
    assert resume() == 0
    assert metrics(RUN)[2]["train/learning_rate"] == 0.25
    for text in caplog.text, (RUN / "config.toml").read_text():
        assert "At frame 80, learning_rate changed from" in text


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_run_that_asked_for_cuda_resumes_without_it(at_frames, caplog):
    at_frames[80] = interrupt
    assert train() == 130
    record = run_folder.read_record(RUN)
    record = record.model_copy(
        update={"config": tiny_config().model_copy(update={"device": "cuda"})}
    )
    run_folder.write_state(RUN, record, load_file(RUN / "state.safetensors"))
    assert resume() == 0
    assert "device changed from cuda to auto" in caplog.text


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_run_moves_between_cuda_and_the_cpu(at_frames):
    at_frames.update({80: interrupt, 200: interrupt})
    assert [train(device="cuda"), resume("--device=cpu"), resume("--device=cuda")] == [130, 130, 0]
    assert [row["frames"] for row in metrics(RUN)] == list(range(40, 401, 40))


def test_starting_from_an_agent_takes_its_weights_and_nothing_else(at_frames, refusal):
    assert train() == 0
    source = RUN.rename("source")
    at_frames[4] = interrupt
    assert train("--init-from", str(source), seed=9) == 130
    state = load_file(RUN / "state.safetensors")
    for network in "online", "target", "average":
        weights = state[f"learner.{network}.hidden.weight"]
        assert torch.equal(weights, load_agent(source).network.hidden.weight)
    assert (state["played"], state["learner.updates"]) == (4, 0)
    line = refusal("train", "--init-from", source, "--hidden-units=8")
    assert "cannot change hidden_units from 16 to 8" in line


def test_a_signal_cuts_an_evaluation_short_and_changes_nothing(monkeypatch):
    assert train(evaluate_every_frames=100) == 0
    whole, steps = RUN.rename("whole"), []

    def endless(*_):
        signal.raise_signal(signal.SIGINT)
        steps.append(1)

    with monkeypatch.context() as patch:
        patch.setattr(Task, "evaluate", endless)
        assert train(evaluate_every_frames=100) == 130 and not steps
    assert resume() == 0
    assert_same_run(whole, RUN)


@pytest.mark.parametrize("flag", ["--frames=440", "--learning-rate=0.1"])
def test_a_change_that_no_update_would_follow_is_refused(flag, refusal):
    assert train() == 0
    before = contents(RUN)
    assert "frames must be at least 444" in refusal("train", "--resume", RUN, flag)
    assert contents(RUN) == before
    assert resume(flag, "--frames=444") == 0
    assert load_file(RUN / "state.safetensors")["learner.updates"] == 91


@pytest.mark.parametrize("from_an_earlier_release", [False, True])
def test_a_test_is_kept_until_there_is_a_new_one_but_is_not_taken_for_it(
    from_an_earlier_release, at_frames
):
    assert train() == 0
    path = RUN / "test.json"
    old = {key: json.loads(path.read_text())[key] for key in ("score", "summary", "results")}
    if from_an_earlier_release:
        path.write_text(json.dumps(old))
    assert run_folder.read_test(RUN).summary == old["summary"]
    at_frames[404] = kill
    with pytest.raises(Killed):
        resume("--frames=600")
    assert old.items() <= json.loads(path.read_text()).items()
    assert run_folder.read_test(RUN) is None
    assert resume() == 0
    assert run_folder.read_test(RUN).trained_frames == 600


def test_a_resume_drops_a_cut_line_of_the_curves(at_frames):
    at_frames[200] = interrupt
    assert train() == 130
    os.truncate(RUN / "metrics.jsonl", (RUN / "metrics.jsonl").stat().st_size - 9)
    assert resume() == 0
    assert [row["frames"] for row in metrics(RUN)] == [f for f in range(40, 401, 40) if f != 200]


def test_edits_to_the_config_file_are_neither_ignored_nor_lost(at_frames, refusal):
    at_frames.update({80: interrupt, 120: interrupt})
    assert train() == 130
    path = RUN / "config.toml"
    first = path.read_text()
    path.write_text(edited := first.replace("batch_size = 8", "batch_size = 4  # faster"))
    assert "batch_size has been edited" in refusal("train", "--resume", RUN)
    assert resume("--config", str(path)) == 130
    assert run_folder.read_record(RUN).config.batch_size == 4
    assert (RUN / "config-edited.toml").read_text() == edited
    path.write_text(first)  # as a kill just after the change would leave it
    assert resume() == 0
    assert "batch_size = 4" in path.read_text() and len([*RUN.glob("config*")]) == 2


@pytest.mark.skipif(os.name != "posix", reason="Windows refuses the renaming")
def test_a_run_follows_its_folder_when_that_is_renamed(at_frames, cli, refusal):
    cli("train", *tiny_flags(), "--out=whole")
    at_frames[100] = lambda _: (RUN.rename("new name"), RUN.mkdir())
    assert "new name" in cli("train", *tiny_flags(), "--out", RUN)
    assert not contents(RUN) and run_folder.read_test(Path("new name"))
    assert_same_run(Path("whole"), Path("new name"))
    at_frames[100] = lambda _: shutil.rmtree("gone")
    assert "gone was deleted" in refusal("train", *tiny_flags(), "--out=gone")


def test_a_missing_agent_or_file_is_given_its_true_cause(at_frames, refusal):
    at_frames[80] = interrupt
    assert train() == 130
    assert "before its first evaluation" in refusal("play", RUN, "--record=a.gif")
    assert "not reached its first evaluation" in refusal("report", RUN)
    assert resume() == 0
    for name in "best.safetensors", "metrics.jsonl", "state.safetensors":
        (RUN / name).rename("aside")
        assert f"{name} is missing" in refusal("report", RUN)
        if name.startswith("best"):
            assert f"{name} is missing" in refusal("play", RUN, "--record=a.gif")
        Path("aside").rename(RUN / name)


def test_a_run_and_its_agent_say_what_made_them(capsys):
    with pytest.raises(SystemExit):
        main(["train", "--version"])
    made_by = capsys.readouterr().out.strip()
    assert made_by.startswith(f"flappy-dqn {version.__version__}")
    assert ("(commit " in made_by) == (ROOT / ".git").exists()
    assert train(seed=7) == 0
    header = tensor_file.read_header(RUN / "best.safetensors", "agent")
    assert (header["made_by"], header["seed"]) == (made_by, 7)
    assert made_by in (RUN / "config.toml").read_text()


def test_the_best_agent_is_the_newest_not_shown_to_be_worse(monkeypatch, at_frames):
    crashes = iter([50, 0, 2, 30])
    monkeypatch.setattr(Task, "evaluate", lambda *_, **__: skill_of(900, next(crashes, 0), 0))
    at_frames[320] = interrupt
    assert [train(evaluate_every_frames=100), resume()] == [130, 0]
    assert tensor_file.read_header(RUN / "best.safetensors", "agent")["trained_frames"] == 300
    assert tensor_file.read_header(RUN / "final.safetensors", "agent")["trained_frames"] == 400


def test_a_cost_that_is_not_finite_stops_the_run_and_keeps_the_last_good_save(at_frames, refusal):
    at_frames[100] = lambda trainer: trainer.replay.reward.fill_(torch.nan)
    line = refusal("train", *tiny_flags(save_every_seconds=0), "--out", RUN)
    assert "no longer finite" in line
    state = load_file(RUN / "state.safetensors")
    assert state["played"] <= 100
    assert all(tensor.isfinite().all() for name, tensor in state.items() if "learner" in name)


def test_a_full_disk_leaves_the_earlier_save_intact(at_frames, refusal, monkeypatch):
    def fill_the_disk(tensors, path, metadata):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    at_frames.update({80: interrupt, 100: interrupt})
    assert train() == 130
    before = (RUN / "state.safetensors").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(tensor_file, "save_file", fill_the_disk)
        assert "state.safetensors: No space left" in refusal("train", "--resume", RUN)
    assert (RUN / "state.safetensors").read_bytes() == before
    assert not list(RUN.glob("*partial*"))
    assert resume() == 0


def test_an_unwritable_folder_gets_one_line(refusal):
    Path("file").touch()
    assert "cannot write to the folder" in refusal("train", *tiny_flags(), "--out", "file/run")


def test_a_cut_state_gets_one_line_and_loses_no_curve(refusal):
    assert train() == 0
    os.truncate(RUN / "state.safetensors", 100_000)
    before = contents(RUN)
    assert "cut short" in refusal("train", "--resume", RUN)
    assert contents(RUN) == before


def test_a_solved_maze_ends_the_run_and_can_be_taken_further(refusal):
    Path("hall.txt").write_text("S.G")
    flags = "--maze=hall.txt", "--observation=coordinates", "--evaluate-every-frames=200"
    assert train(*flags, frames=4_000) == 0
    Path("hall.txt").unlink()
    assert metrics(RUN)[-1]["frames"] < 4_000 and metrics(RUN)[-1]["skill/success_rate"] == 1
    assert "--no-stop-when-solved" in refusal("train", "--resume", RUN, "--frames=4200")
    assert resume("--no-stop-when-solved") == 0
    assert metrics(RUN)[-1]["frames"] == 4_000


@pytest.mark.parametrize(
    "stored",
    sorted((ROOT / "tests/stored").glob("*/*/")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_what_each_release_stored_still_opens_and_resumes(stored, cli):
    shutil.copytree(stored, RUN)
    importlib.import_module("tests.toy_game")
    expected = json.loads((stored / "expected.json").read_text())
    agent = load_agent(RUN)
    arena = agent.task.make_arena(1, 0, Stream.TEST_GAMES)
    q = agent.network.policy(agent.task.make_environment(arena))
    assert q[0].tolist() == pytest.approx(expected["first_q"], abs=1e-5)

    cli("train", "--resume", RUN, "--import=tests.toy_game")
    assert metrics(RUN)[: len(metrics(stored))] == metrics(stored)
    assert load_file(RUN / "state.safetensors")["learner.updates"] == expected["final_updates"]
