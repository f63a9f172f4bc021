"""Finds the NVIDIA cards that torch can really use, and says how to reach the others."""

import functools
import json
import os
import shutil
import subprocess
import sys
import warnings

import torch

from dqn.system.shell import python_command, quoted

OLDEST_CARD, OLDEST_DRIVER = 5.0, 525  # for CUDA 12; a card's age is its compute capability
CUDA_13_CARD, CUDA_13_DRIVER = 7.5, 580  # for the torch on PyPI
CUDA_13_ONLY_CARD = 10.0
QUERY = "nvidia-smi", "--query-gpu=compute_cap,driver_version,name", "--format=csv,noheader"


def count() -> int:
    with warnings.catch_warnings(action="ignore"):  # of an old driver; `advice` says what to do
        return torch.cuda.device_count() if torch.cuda.is_available() else 0


@functools.cache
def failure(index: int) -> str | None:
    """Why a card cannot compute. torch calls an old one available, and then raises on using it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = torch.ones(1, 1, 4, 4, device=f"cuda:{index}")
            float(torch.nn.functional.conv2d(image @ image, image))
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0]
    return None


def first_working() -> int | None:
    return next((index for index in range(count()) if failure(index) is None), None)


def working() -> list[int]:
    return [index for index in range(count()) if failure(index) is None]


def working_for_others() -> list[int]:
    """Asks in another process, since this one would hold memory on each card until it ends."""
    if not count():
        return []
    code = "from dqn.system import cards; print(cards.working())"
    asked = subprocess.run(python_command(code), capture_output=True, check=False)
    return [] if asked.returncode else json.loads(asked.stdout)


def advice(index: int = 0) -> str | None:
    """Why this card is not used and how to change that, or None if there is no such card."""
    if not shutil.which(QUERY[0]):
        return None
    listing = subprocess.run(QUERY, capture_output=True, text=True, check=False)
    if listing.returncode:  # a driver from before 2022 does not know the question
        asked_again = subprocess.run([QUERY[0], "-L"], capture_output=True, check=False)
        return None if asked_again.returncode else _update_the_driver("the NVIDIA card")
    if not (rows := listing.stdout.splitlines()[index:]):
        return None
    capability, version, name = rows[0].split(", ", 2)
    card = float(capability) if capability[0].isdigit() else CUDA_13_CARD  # else it is "[N/A]"
    driver = int(version.partition(".")[0])

    if not count() and os.getenv("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES hides the {name}; unset it to use the card"
    if card < OLDEST_CARD:
        return f"no build of torch supports the {name}, which is too old"
    if driver < OLDEST_DRIVER or (driver < CUDA_13_DRIVER and card >= CUDA_13_ONLY_CARD):
        return _update_the_driver(f"the {name}")
    cannot = f"torch {torch.__version__} cannot use the {name} with driver {driver}"
    has_cuda_12 = (torch.version.cuda or "").startswith("12.")
    if (card < CUDA_13_CARD or driver < CUDA_13_DRIVER) and torch.version.cuda != "12.6":
        return f"{cannot}; {_install('torch>=2.11,<2.15', 'cu126')}"
    if not torch.version.cuda or (has_cuda_12 and card >= CUDA_13_ONLY_CARD):
        return f"{cannot}; {_install('torch', 'auto')}"
    cause = failure(index) if index < count() else "check CUDA_VISIBLE_DEVICES"
    return f"{cannot}: {cause}"


def _update_the_driver(card: str) -> str:
    return f"the driver of {card} is too old; update it to version {CUDA_13_DRIVER} or later"


def _install(requirement: str, backend: str) -> str:
    options = "--python", sys.executable, "--reinstall-package=torch", f"--torch-backend={backend}"
    first = "" if shutil.which("uv") else "run `pip install uv`, then "
    return (
        f'{first}run `{quoted("uv", "pip", "install", *options)} "{requirement}"`, and from '
        "then on write `uv run --no-sync` for `uv run`, which would undo it"
    )
