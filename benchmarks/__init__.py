"""The scripts behind the figures in docs/results.md. Run each as `python -m benchmarks.NAME`."""

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TextIO, TypeVar

FLAPPY_DQN = [sys.executable, "-m", "dqn"]
T = TypeVar("T")


def apart(function: Callable[..., T], *arguments: Any) -> T:
    """Calls a function in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed(*arguments: str | Path) -> tuple[str, float]:
    """A command's standard output, and its seconds from start to exit."""
    started = time.monotonic()
    done = subprocess.run([*FLAPPY_DQN, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout, time.monotonic() - started


def print_row(*cells: str, head: bool = False, file: TextIO | None = None) -> None:
    """One line of a Markdown table."""
    print(f"| {' | '.join(cells)} |" + f"\n{'|---' * len(cells)}|" * head, file=file, flush=True)
