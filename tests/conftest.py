import math
import signal
import sys

import pytest
import torch

from dqn.commands import main
from dqn.task import registry

NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def pytest_addoption(parser):
    parser.addoption(
        "--thorough", action="store_true", help="Take minutes over the longest checks."
    )


@pytest.fixture(autouse=True)
def headless_and_tidy(monkeypatch, tmp_path):
    for name in "DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "UV":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "dqn.system.devices.LARGE_CARD_BYTES", math.inf
    )  # one default recipe everywhere
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr("dqn.system.user_code.named", {})
    registry.games()
    monkeypatch.setattr(registry, "_parts", dict(registry._parts))
    torch.set_num_threads(1)
    torch.manual_seed(0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it


@pytest.fixture
def short_evaluations(monkeypatch):
    monkeypatch.setattr("dqn.games.flappy.evaluation.FEWEST_FRAMES_A_GAME", 30)
    monkeypatch.setattr("dqn.task.returns.FRAMES_AN_EPISODE", 6)
    monkeypatch.setattr("dqn.tools.report.values.STEPS_A_GAME", 10)
    monkeypatch.setattr("dqn.tools.report.values.GAMES", 2)
    monkeypatch.setattr("dqn.training.loop.MOST_TIME_SPENT_SAVING", 1e9)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_CUDA)])
def device(request):
    return torch.device(request.param)


@pytest.fixture
def cli(capsys):
    """Runs a command that must succeed, and returns its standard output."""

    def run(*arguments, exits_with=0):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert code == exits_with, output.err
        return output.out

    return run


@pytest.fixture
def refusal(capsys):
    """Runs a command that must be refused, and returns the line that says why."""

    def run(*arguments):
        capsys.readouterr()
        assert main([str(argument) for argument in arguments]) == 2
        output = capsys.readouterr()
        assert output.out == ""
        (line,) = [line for line in output.err.splitlines() if line and "frames/s" not in line]
        return line

    return run
