"""A file that exists is replaced only with --force."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from dqn.task.agent import SHIPPED
from tests.helpers import ROOT, tiny_flags

pytestmark = pytest.mark.usefixtures("short_evaluations")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("solve room --picture", "a.png"),
        ("solve room --save-maze", "a.txt"),
        ("solve room --record", "a.gif"),
        ("play --seconds=0.1 --record", "a.mp4"),
        ("export flappy --out", "a.onnx"),
        ("prove flappy --gap=30 --gap-tops=0 --most-crashes=1 --out", "a.toml"),
    ],
)
def test_an_output_is_replaced_only_on_request(line, name, cli, refusal):
    Path(name).write_text("mine")
    assert "add --force" in refusal(*line.split(), name)
    assert Path(name).read_text() == "mine"
    assert "not a folder" in refusal(*line.split(), f"{name}/{name}")
    cli(*line.split(), name, "--force", exits_with=line.startswith("prove"))
    assert Path(name).read_bytes() != b"mine" and os.listdir() == [name]  # noqa: PTH208


def test_a_shipped_agent_is_exported_into_the_current_folder(cli, monkeypatch):
    monkeypatch.setattr("dqn.tools.adapters.onnx_file.export", lambda _, path: path.touch())
    assert cli("export", "flappy") == "Wrote flappy.onnx\n"
    assert not list(SHIPPED.glob("*.onnx"))


@pytest.mark.skipif(os.name != "posix", reason="limits a file's size as POSIX does")
@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_a_recording_that_does_not_fit_gets_one_line(name):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9_000, 9_000))

    command = [sys.executable, ROOT / "play.py", f"--record={name}", "--seconds=3"]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, f"error: cannot write {name}: File too large\n")
    assert not list(Path().iterdir())


def test_report_runs_under_a_notebooks_backend(cli):
    cli("train", *tiny_flags(), "--maze=room", "--observation=coordinates", "--out=a")
    environment = {**os.environ, "MPLBACKEND": "no_such_backend"}
    subprocess.run([sys.executable, "-m", "dqn", "report", "a"], env=environment, check=True)
    assert Path("a/report/report.html").exists()
