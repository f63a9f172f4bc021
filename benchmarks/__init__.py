"""The scripts behind the figures in docs/results.md. Run each as `python -m benchmarks.NAME`."""

import subprocess
import sys
import time
from pathlib import Path

FLAPPY_DQN = [sys.executable, "-m", "dqn"]


def timed(*arguments: str | Path) -> tuple[str, float]:
    """A command's standard output, and its seconds from start to exit."""
    started = time.monotonic()
    done = subprocess.run([*FLAPPY_DQN, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout, time.monotonic() - started


def print_row(*cells: str, head: bool = False) -> None:
    """One line of a Markdown table."""
    print(f"| {' | '.join(cells)} |" + f"\n{'|---' * len(cells)}|" * head, flush=True)
