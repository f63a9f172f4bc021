"""What Windows and macOS do differently, as far as it can be imitated here."""

import io
import signal
import sys
from pathlib import Path
from unittest import mock

import pytest

from dqn.commands import main
from dqn.system import atomic
from dqn.tools.sweep import local
from dqn.tools.sweep.plan import Job, Sweep
from game.errors import InputError, Stopped
from tests.helpers import TINY, tiny_flags

pytestmark = pytest.mark.usefixtures("short_evaluations")


@pytest.mark.parametrize("refusals", [30, 10**6])
def test_a_save_waits_for_another_program_to_close_the_file(refusals, monkeypatch, caplog):
    path, replace, left = Path("a"), Path.replace, iter(range(refusals))

    def replace_unless_open(draft, target):
        if next(left, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    def save():
        with atomic.replacing(path) as draft:
            draft.write_text("new")

    path.write_text("old")
    monkeypatch.setattr(Path, "replace", replace_unless_open)
    monkeypatch.setattr(atomic, "ON_WINDOWS", True)
    monkeypatch.setattr(atomic.time, "sleep", lambda _: None)
    if refusals == 30:
        save()
    else:
        with pytest.raises(InputError, match="cannot write a: Access is denied"):
            save()
    assert path.read_text() == ("new" if refusals == 30 else "old")
    assert caplog.messages == ["Waiting for another program to close a."]


def test_macos_is_asked_to_flush_the_drive(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setitem(sys.modules, "fcntl", fcntl := mock.Mock())
    with atomic.replacing(Path("a")) as draft:
        draft.touch()
    fcntl.fcntl.assert_called_once_with(mock.ANY, fcntl.F_FULLFSYNC)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("gym:ale_py:ALE/Pong-v5", "gym_ale_py_ALE_Pong-v5"),
        ('a*?"<>|\\', "a_______"),
        ("lr 0.", "lr 0_"),
        ("NUL.txt", "_NUL.txt"),
        ("小鸟 console", "小鸟 console"),
    ],
)
def test_names_are_legal_on_every_system(text, name):
    assert atomic.portable_name(text) == name


def test_an_outside_games_default_folder_is_one_legal_name(cli):
    cli("train", *tiny_flags(), "--game=gym:tests.toy_game:Doors-v0", "--grey")
    (folder,) = Path("runs").iterdir()
    assert folder.name.startswith("gym_tests.toy_game_Doors-v0-20")


def test_a_variants_folder_is_legal_on_windows(monkeypatch):
    monkeypatch.setattr(atomic, "ON_WINDOWS", True)
    (job,) = Sweep(seeds=[1], common=TINY, variants={"n: 3?": {}}).jobs(Path())
    assert job.folder == Path("n_ 3_/seed-1")
    with pytest.raises(InputError, match="share its folder"):
        Sweep.parse({"seeds": [1], "variants": {"a<": {}, "a>": {}}})


def test_a_sweep_stops_its_runs_with_a_signal_that_they_can_catch(monkeypatch):
    popen = mock.Mock()
    popen.return_value.poll.side_effect = lambda: signal.raise_signal(signal.SIGINT)
    monkeypatch.setattr(local.subprocess, "Popen", popen)
    monkeypatch.setattr(local, "STOP", "Ctrl-Break")
    monkeypatch.setattr(local, "OWN_GROUP", 512)
    with pytest.raises(Stopped):
        list(local.run([Job(Path(), {"device": "cpu"})], 1))
    assert popen.call_args.kwargs["creationflags"] == 512
    assert popen.return_value.mock_calls[-2:] == [
        mock.call.send_signal("Ctrl-Break"),
        mock.call.wait(),
    ]


def test_a_console_that_lacks_a_paths_letters_gets_escapes(monkeypatch):
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["play", "--record=鸟.gif", "--seconds=0.1"]) == 0
    console.seek(0)
    assert console.read() == "Wrote \\u9e1f.gif\n"
