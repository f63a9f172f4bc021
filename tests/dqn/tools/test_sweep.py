import json
import signal
import sys
from pathlib import Path
from unittest import mock

import pytest
import tomli_w
import torch
from safetensors.torch import load_file

from dqn import InputError
from dqn.commands import main
from dqn.core.trainer import Trainer
from dqn.tools.report.runs import find_runs, grouped
from dqn.tools.sweep import local, slurm
from dqn.tools.sweep.plan import Job, Sweep
from dqn.training import configure, run_folder
from tests.helpers import TINY, same, tiny_flags

pytestmark = pytest.mark.usefixtures("short_evaluations")
COMMON = {**TINY, "game": "maze", "stop_when_solved": False}


def write_sweep(variants, seeds=(1,), **more):
    text = tomli_w.dumps({"seeds": seeds, "common": COMMON, "variants": variants, **more})
    Path("trial.toml").write_text(text)
    return Sweep(seeds=seeds, common=COMMON, variants=variants).jobs(Path("runs/trial"))


def signal_at(frames, number, monkeypatch):
    tick = Trainer.tick

    def signalling_tick(trainer):
        tick(trainer)
        if trainer.frames == frames:
            signal.raise_signal(number)

    monkeypatch.setattr(Trainer, "tick", signalling_tick)


def test_a_sweep_skips_resumes_and_outlives_a_failure(cli, capsys, monkeypatch):
    variants = {"diverges": {"learning_rate": 1e6, "network": {"layer_norm": False}}}
    _, done, broken = write_sweep(variants | {"<b>=1+1": {}, "-same": {}})
    done.prepare()
    cli(*done.arguments({}))
    stamp = (done.folder / "state.safetensors").stat().st_mtime_ns
    broken.prepare()
    signal_at(200, signal.SIGTERM, monkeypatch)
    assert main(broken.arguments({})) == 128 + signal.SIGTERM

    Path("dqn.py").write_text("raise SystemExit('a file of the user')")
    capsys.readouterr()
    assert main(["sweep", "trial.toml", "--json", "--jobs=2"]) == 1
    output = capsys.readouterr()
    outcome = json.loads(output.out)
    assert outcome["finished"] == [done.name, broken.name]
    assert "no longer finite" in outcome["failed"]["diverges/seed-1"]
    assert output.err.splitlines()[-1].startswith("error: 1 of 3 runs failed")
    assert (done.folder / "state.safetensors").stat().st_mtime_ns == stamp
    assert "at frame 200 of 400" in broken.log.read_text()
    assert same(*(load_file(job.folder / "final.safetensors") for job in (done, broken)))
    assert sorted(grouped(find_runs([Path("runs/trial")]))) == ["-same", "<b>=1+1"]

    write_sweep({"-same": {"double": True}})
    assert main(["sweep", "trial.toml"]) == 1
    assert "holds a run with other settings" in capsys.readouterr().err


@pytest.fixture
def sweep_here(monkeypatch, cli):
    """Runs the sweep in this process, and returns its failures."""

    def run(jobs, _):
        for job in jobs:
            assert main(job.arguments({})) == 0
            yield job

    def sweep(exits_with=0):
        output = cli("sweep", "trial.toml", "--json", exits_with=exits_with)
        return json.loads(output.splitlines()[-1])["failed"]

    monkeypatch.setattr(local, "run", run)
    return sweep


def test_a_run_that_was_changed_at_a_resume_no_longer_stands_for_its_variant(sweep_here, cli):
    (job,) = write_sweep({"a": {}})
    sweep_here()
    cli("train", "--resume", job.folder, "--double", "--frames=500")
    write_sweep({"a": {}}, seeds=(1, 2))
    ((name, cause),) = sweep_here(1).items()
    assert name == "a/seed-1" and "double changed from False to True" in cause


def test_an_edited_maze_is_noticed(sweep_here):
    Path("m.txt").write_text("S.G")
    write_sweep({"a": {"maze": {"source": "m.txt"}}})
    sweep_here()
    Path("m.txt").write_text("SG.")
    write_sweep({"a": {"maze": {"source": "m.txt"}}}, seeds=(1, 2))
    assert ["maze.layout" in cause for cause in sweep_here(1).values()] == [True, True]


def test_after_a_preset_has_changed_a_new_seed_must_be_given_the_earlier_values(
    sweep_here, monkeypatch
):
    write_sweep({"a": {"maze": {"source": "dfs:2"}}})
    sweep_here()
    read = configure.preset_layers
    monkeypatch.setattr(configure, "preset_layers", lambda *a: [*read(*a), {"discount": 0.5}])
    assert sweep_here() == {}
    write_sweep({"a": {"maze": {"source": "dfs:2"}}}, seeds=(1, 2))
    ((name, cause),) = sweep_here(1).items()
    assert name == "a/seed-2" and "(discount = 0.97)" in cause
    write_sweep({"a": {"maze": {"source": "dfs:2"}, "discount": 0.97}}, seeds=(1, 2))
    assert sweep_here() == {}
    assert len(grouped(find_runs([Path("runs")]))["a"]) == 2


def test_a_common_setting_must_apply_to_some_variant():
    common, variants = {"priority_exponent": 0.9}, {"a": {"prioritised": False}, "b": {}}
    jobs = Sweep(seeds=[1], common=common, variants=variants).jobs(Path())
    assert ["priority_exponent" in job.settings for job in jobs] == [False, True]
    with pytest.raises(InputError, match="no effect"):
        Sweep(seeds=[1], common=common, variants={"a": variants["a"]}).jobs(Path())


def test_a_sweep_and_a_run_never_share_a_folder(sweep_here, cli, refusal):
    write_sweep({"a": {}})
    cli("train", *tiny_flags(), "--out=runs/trial")
    assert "holds a run" in refusal("sweep", "trial.toml")
    Path("runs/trial").rename("aside")
    sweep_here()
    assert "holds a sweep" in refusal("train", *tiny_flags(), "--out=runs/trial")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seeds = [1, 1]\n[variants.a]", "a seed twice"),
        ("seeds = []\n[variants.a]", "seeds"),
        ("seeds = [1]", "variants"),
        ("seeds = [1]\nframes = 9\n[variants.a]", "unknown setting 'frames'"),
        ("seeds = [1]\n[variants.a]\n[variants.b]\ndubble = true", "variant 'b': unknown setting"),
        ("seeds = [1]\n[variants.a]\nseed = 2", "list of seeds"),
        ("seeds = [1]\n[variants.'../a']", "cannot be a folder's name"),
        ("seeds = [1]\n[variants.a]\n[variants.A]", "share its folder"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_runs(text, cause, refusal):
    Path("trial.toml").write_text(text)
    assert cause in refusal("sweep", "trial.toml")
    assert not Path("runs").exists()


def test_runs_are_spread_over_the_gpus_or_else_the_cores(monkeypatch):
    def slots(count=None, **settings):
        return local.slots([Job(Path(), settings)], count)

    monkeypatch.setattr(local, "BYTES_A_RUN", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 6)
    monkeypatch.setattr(local.cards, "working_for_others", lambda: [0, 1])
    assert [slot["device"] for slot in slots(3)] == ["cuda:0", "cuda:1", "cuda:0"]
    assert [len(slots()), len(slots(device="cpu")), len(slots(device="cpu", threads=3))] == [
        2,
        6,
        2,
    ]
    assert Job(Path(), {"threads": 3}).arguments({"threads": "1"})[-1] == "--threads=3"
    assert Job(Path(), {"device": "cuda"}).arguments({"device": "cuda:1"})[-1] == "--device=cuda:1"


@pytest.mark.skipif(sys.platform == "win32", reason="Slurm's signals")
@pytest.mark.parametrize("name", ["SIGUSR2", "SIGTERM"])
def test_a_slurm_job_saves_before_submitit_sees_the_signal(name, monkeypatch):
    (job,), number, saves = write_sweep({"a": {}}), getattr(signal, name), []
    job.prepare()
    signal_at(200, number, monkeypatch)

    def submitits_handler(*_):
        saves.append(load_file(job.folder / run_folder.STATE_FILE)["played"].item())

    earlier = signal.signal(number, submitits_handler)
    slurm.Train()(job)
    signal.signal(number, earlier)
    assert saves == [200] and job.finished


def test_slurm_gets_the_files_options(refusal, monkeypatch):
    write_sweep({"a": {}}, slurm={"time": 30, "gres": "gpu:1", "cpus-per-task": 4})
    monkeypatch.setattr("shutil.which", lambda _: None)
    assert "no sbatch" in refusal("sweep", "trial.toml", "--slurm")

    def sbatch(command, **_):
        sbatch.script = Path(command[-1]).read_text()
        return mock.Mock(side_effect=slurm.submitit.core.utils.FailedJobError("no such partition"))

    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("submitit.core.utils.CommandFunction", sbatch)
    assert "no such partition" in refusal("sweep", "trial.toml", "--slurm")
    for option in "time=30", "gres=gpu:1", "cpus-per-task=4", "requeue", "signal=USR2":
        assert f"#SBATCH --{option}" in sbatch.script
