"""Which code this is, for `--version` and for the files that it writes."""

import functools
import shutil
import subprocess
from pathlib import Path

__version__ = "0.6.0"
ROOT = Path(__file__).parents[2]


@functools.cache
def commit() -> str | None:
    """In a checkout. It ends in `-dirty` if a tracked file has been changed."""
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        return None
    command = "git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    return done.stdout.strip() or None


def described() -> str:
    return f"flappy-dqn {__version__}" + (f" (commit {commit()})" if commit() else "")
