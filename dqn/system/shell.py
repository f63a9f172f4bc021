"""Spells out commands for the user to paste, in the way that they started this one."""

import importlib.metadata
import os
import re
import shlex
import subprocess
import sys
from contextvars import ContextVar
from pathlib import Path

from dqn.system import user_code

in_command = ContextVar("in_command", default=False)  # or else the caller is a Python program


def command(name: str, *arguments: str | Path) -> str:
    """For a Python program, the same as a call. Each flag must then have a value."""
    if not in_command.get():
        words = (word if isinstance(word, str) else repr(str(word)) for word in arguments)
        call = re.sub(
            r"--([\w-]+), ", lambda flag: f"{flag[1].replace('-', '_')}=", ", ".join(words)
        )
        return f"dqn.{name}({call.replace('=cpu', '=' + repr('cpu'))})"
    arguments += tuple(word for module in user_code.named for word in ("--import", module))
    script = Path(sys.argv[0])
    python = _runner() or ["python"]
    if script.stem == "flappy-dqn":
        start = [*_runner(), "flappy-dqn", name]
    elif script.name in ("train.py", "play.py") and name in ("train", "play"):
        start = [*python, str(script.with_name(f"{name}.py"))]
    else:
        start = [*python, "-m", "dqn", name]
    return quoted(*start, *arguments)


def tensorboard_command(folder: Path) -> str:
    return quoted(*_runner(), "tensorboard", "--logdir", folder)


def python_command(code: str) -> list[str]:
    """Runs code in a new Python, where `dqn` is this one and not a file in the current folder."""
    root = str(Path(__file__).parents[2])
    path = f"import sys; sys.path.insert(0, {root!a}); import dqn; sys.path[0] = ''"
    return [sys.executable, "-P", "-c", f"{path}; {code}"]


def _runner() -> list[str]:
    if "UV" not in os.environ:  # uv sets this for what it runs
        return []
    is_own_build = "+" in importlib.metadata.version("torch")  # as in 2.14.1+cu126
    return ["uv", "run", "--no-sync"] if is_own_build else ["uv", "run"]


def quoted(*words: str | Path) -> str:
    # A path that begins with a dash would be taken for a flag.
    texts = [f"./{w}" if isinstance(w, Path) and str(w)[0] == "-" else str(w) for w in words]
    return subprocess.list2cmdline(texts) if os.name == "nt" else shlex.join(texts)
