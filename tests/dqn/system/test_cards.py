"""Cards and drivers that we do not have, as torch and nvidia-smi report them."""

import contextlib
import functools
import io
import re
import shlex
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from dqn.core.replay import Replay
from dqn.core.trainer import Trainer
from dqn.system import cards, devices, shell
from dqn.tools.sweep import local
from dqn.tools.sweep.plan import Job
from dqn.training import configure
from dqn.training.hardware import choose_hardware
from tests.helpers import tiny_flags

pytestmark = pytest.mark.usefixtures("short_evaluations")
GTX, V100, T4, RTX, BLACKWELL, KEPLER = (
    (6.1, "GeForce GTX 1080"),
    (7.0, "Tesla V100"),
    (7.5, "Tesla T4"),
    (8.6, "GeForce RTX 3060"),
    (12.0, "GeForce RTX 5070"),
    (3.7, "Tesla K80"),
)


@pytest.fixture
def machine(monkeypatch):
    """Installs cards, a driver and a build of torch. It returns the names of the cards probed."""
    ones, probed = torch.ones, []

    def install(*installed, driver=590, cuda="13.2", gigabytes=8, free=None):
        loads = bool(cuda) and driver >= (580 if cuda.startswith("13") else 525)
        oldest, newest = (5.0, 9.0) if cuda == "12.6" else (7.5, 99)

        def is_available():
            if cuda and not loads:
                warnings.warn("The NVIDIA driver on your system is too old", stacklevel=1)
            return loads

        def ones_on_a_card(*shape, device=None, **options):
            if not str(device).startswith("cuda"):
                return ones(*shape, device=device, **options)
            capability, name = installed[torch.device(device).index]
            probed.append(name)
            if not oldest <= capability <= newest:
                raise RuntimeError("CUDA error: no kernel image is available\nMore lines")
            return ones(*shape)

        def program(command, **_):
            output = "".join(f"{number}, {driver}.54.03, {name}\n" for number, name in installed)
            if command[0] == sys.executable:
                with contextlib.redirect_stdout(io.StringIO()) as printed:
                    exec(command[-1], {})
                output = printed.getvalue()
            return subprocess.CompletedProcess(command, 0, output)

        fakes = {
            "is_available": is_available,
            "device_count": lambda: len(installed),
            "set_device": lambda _: None,
            "get_device_name": lambda _: installed[0][1],
            "is_bf16_supported": lambda **_: installed[0][0] >= 8,
            "get_device_properties": lambda _: SimpleNamespace(total_memory=gigabytes * 1e9),
            "mem_get_info": lambda _: ((free or gigabytes) * 1e9, gigabytes * 1e9),
        }
        monkeypatch.setattr(cards, "failure", functools.cache(cards.failure.__wrapped__))
        monkeypatch.setattr(torch, "ones", ones_on_a_card)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(cards, "subprocess", SimpleNamespace(run=program))
        monkeypatch.setattr(cards, "shutil", SimpleNamespace(which=lambda name: name))
        monkeypatch.setattr(devices, "LARGE_CARD_BYTES", 3.5e9)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        for name, fake in fakes.items():
            monkeypatch.setattr(torch.cuda, name, fake)
        return probed

    return install


def chosen(**settings):
    """The preset and the hardware with which `train.py` would go ahead."""
    config = configure.new_config(settings)
    stacks = torch.zeros(config.games, 4, 80, 10).byte()
    return config.preset, *choose_hardware(config, lambda: Replay(config, stacks))


def warned(caplog):
    (line,) = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert "\n" not in line
    return line


@pytest.mark.parametrize(
    ("card", "driver", "cuda", "backend"),
    [
        (RTX, 550, "13.2", "cu126"),
        (RTX, 590, None, "auto"),
        (RTX, 560, None, "cu126"),
        (GTX, 590, None, "cu126"),
        (GTX, 580, "13.2", "cu126"),
        (V100, 580, "13.2", "cu126"),
        (BLACKWELL, 590, "12.6", "auto"),
    ],
    ids=str,
)
def test_the_advice_for_an_unusable_card_leads_to_training_on_it(
    card, driver, cuda, backend, machine, caplog, recwarn
):
    machine(card, driver=driver, cuda=cuda)
    assert chosen()[:2] == ("fast-cpu", torch.device("cpu"))
    line = warned(caplog)
    assert card[1] in line and "uv run --no-sync" in line and not recwarn.list
    command = shlex.split(re.search("`(uv pip install.*?)`", line)[1])
    assert f"--torch-backend={backend}" in command
    assert command[-1] == ("torch>=2.11,<2.15" if backend == "cu126" else "torch")

    machine(card, driver=driver, cuda="12.6" if backend == "cu126" else "13.2")
    assert chosen()[:2] == ("fast-gpu", torch.device("cuda:0"))


@pytest.mark.parametrize(
    ("card", "driver", "advice"),
    [(RTX, 510, "update it"), (BLACKWELL, 570, "update it"), (KEPLER, 470, "too old")],
)
def test_where_no_build_of_torch_helps_none_is_suggested(card, driver, advice, machine, refusal):
    machine(card, driver=driver)
    line = refusal("train", "--device=cuda")
    assert advice in line and "pip" not in line


def test_a_whole_run_goes_ahead_beside_a_card_whose_kernels_raise(machine, cli, caplog):
    machine(V100)
    assert "Finished" in cli("train", *tiny_flags(device="auto"))
    assert warned(caplog).startswith("Training on the CPU, because")


def test_printed_commands_do_not_undo_the_advice(monkeypatch):
    monkeypatch.setenv("UV", "uv")
    monkeypatch.setattr(shell, "in_command", SimpleNamespace(get=lambda: True))
    monkeypatch.setattr(sys, "argv", ["-m"])
    for version, start in ("2.16.0", "uv run -m"), ("2.14.1+cu126", "uv run --no-sync -m"):
        monkeypatch.setattr("importlib.metadata.version", lambda _, version=version: version)
        assert shell.command("play").startswith(start)


def test_only_cards_that_work_are_chosen_or_swept_over(machine):
    probed = machine(GTX, RTX, V100, T4)
    assert chosen()[1] == torch.device("cuda:1")
    assert probed == [GTX[1], RTX[1]]  # a probe takes memory on the card
    assert local.slots([Job(Path(), {})], None) == [{"device": "cuda:1"}, {"device": "cuda:3"}]
    machine(GTX)
    assert local.slots([Job(Path(), {})], 1) == [{"threads": "1"}]


@pytest.mark.parametrize(("card", "precision"), [(T4, torch.float32), (RTX, torch.bfloat16)])
def test_a_card_without_bfloat16_computes_in_float32(card, precision, machine):
    machine(card)
    assert chosen() == ("fast-gpu", torch.device("cuda:0"), precision)


def test_a_small_card_trains_the_smaller_recipe(machine):
    machine(T4, gigabytes=2, free=1.4)
    assert chosen()[:2] == ("fast-cpu", torch.device("cuda:0"))


def test_the_advice_for_a_card_that_is_nearly_full_makes_the_run_fit(machine, caplog):
    machine(RTX, free=1.6)
    assert chosen()[1] == torch.device("cpu")
    frames = re.search(r"--replay-frames (\d+)", warned(caplog))[1]
    assert chosen(replay_frames=frames)[1] == torch.device("cuda:0")


def test_running_out_of_memory_later_gets_one_line(monkeypatch, refusal):
    def tick(_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(Trainer, "tick", tick)
    assert refusal("train", *tiny_flags(), "--out=a").endswith("--resume a --device cpu")
