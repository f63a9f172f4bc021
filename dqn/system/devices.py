"""Chooses where, and in what precision, to compute."""

import contextlib
import ctypes
import re
import sys
from typing import Literal, NamedTuple

import psutil
import torch
from pydantic import Field, field_validator

from dqn.system import cards
from game.errors import InputError
from game.settings import Settings, Whole

MOST_USEFUL_THREADS = 8  # batches are small, so more threads would mostly wait for each other
LARGE_CARD_BYTES = 3.5e9


class DeviceSettings(Settings):
    """The hardware."""

    device: str = "auto"
    """auto (the first NVIDIA card that works, else the CPU), cpu, cuda, cuda:N or mps."""
    precision: Literal["auto", "float32"] = "auto"
    """auto is bfloat16 where the hardware has it."""
    threads: Whole | None = Field(None, ge=1, le=1024)
    """CPU threads; by default one a core, up to 8."""

    @field_validator("device")
    @classmethod
    def _is_a_device(cls, name: str) -> str:
        if not re.fullmatch(r"auto|cpu|mps|cuda(:[0-9]{1,2})?", name):
            raise ValueError(f"should be auto, cpu, cuda, cuda:N or mps, not {name!r}")
        return name


class Hardware(NamedTuple):
    device: torch.device
    precision: torch.dtype

    def __str__(self) -> str:
        if self.device.type == "cuda":
            detail = torch.cuda.get_device_name(self.device)
        else:
            detail = f"threads: {torch.get_num_threads()}"
        return f"{self.device} ({detail}), {str(self.precision).removeprefix('torch.')}"

    def free_bytes(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.mem_get_info(self.device)[0]
        return psutil.virtual_memory().available


def is_available(name: str) -> bool:
    if name == "cuda":
        return cards.first_working() is not None
    if name.startswith("cuda"):
        return int(name[5:]) < cards.count() and cards.failure(int(name[5:])) is None
    return name != "mps" or torch.backends.mps.is_available()


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if is_available("cuda") else "cpu"
    if not is_available(name):
        advice = name.startswith("cuda") and cards.advice(int(name[5:] or 0))
        raise InputError(f"device {name} is not available here: {advice or 'try --device cpu'}")
    return torch.device(f"cuda:{cards.first_working()}" if name == "cuda" else name)


def is_large_card(device: torch.device) -> bool:
    """Whether the presets for a GPU fit on it."""
    if device.type != "cuda":
        return False
    return torch.cuda.get_device_properties(device).total_memory >= LARGE_CARD_BYTES


def set_up(settings: DeviceSettings) -> Hardware:
    """Finds the device and tunes this process for it."""
    device = find_device(settings.device)
    torch.set_num_threads(settings.threads or min(torch.get_num_threads(), MOST_USEFUL_THREADS))
    _keep_freed_memory()
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.deterministic = True  # a seed, and a resume, must repeat exactly
        torch.backends.cudnn.allow_tf32 = False  # float32 should mean float32
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    reduced = has_bfloat16 and settings.precision == "auto"
    return Hardware(device, torch.bfloat16 if reduced else torch.float32)


def _keep_freed_memory() -> None:
    """Stops glibc from returning each update's tensors to the system and faulting them in anew."""
    if sys.platform == "linux":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        with contextlib.suppress(AttributeError):  # musl has no mallopt
            ctypes.CDLL(None).mallopt(trim_threshold, 2**28)
            ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)
