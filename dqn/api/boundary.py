"""What every public function does on the way in and out."""

import functools
import inspect
import os
import random
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, ParamSpec, TypeVar

import numpy as np

from dqn.system import shell, user_code
from dqn.system.siblings import load
from game.errors import InputError, Stopped

PathLike = str | os.PathLike[str]
P = ParamSpec("P")
T = TypeVar("T")


def public(function: Callable[P, T]) -> Callable[P, T]:
    """Takes the keywords `imports` and `env`, words errors for Python, and leaves no trace."""

    @functools.wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        if shell.in_command.get():
            return function(*arguments, **keywords)
        try:
            names: Any = keywords.pop("imports", ())
            user_code.import_all(
                map(str, [names] if isinstance(names, str | os.PathLike) else names)
            )
            if "env" in keywords:
                game = load("dqn.api.register").register_env(keywords.pop("env"))
                if "settings" in inspect.signature(function).parameters:
                    keywords["game"] = game
            with _callers_state_kept():
                return function(*arguments, **keywords)
        except InputError as error:
            raise InputError(worded_for_python(str(error))) from None
        except FileNotFoundError as error:
            raise InputError(f"{error.filename}: no such file") from error
        except Stopped as stop:
            if stop.exit_code != 128 + signal.SIGINT:
                signal.raise_signal(stop.exit_code - 128)  # now for the caller's own handler
            raise KeyboardInterrupt(str(stop)) from None

    return call


def worded_for_python(message: str) -> str:
    """`add --force` becomes `add force=True`, and so on."""

    def keyword(flag: re.Match[str]) -> str:
        no, name, value = flag[1], flag[2].replace("-", "_"), flag[3]
        if name == "import":
            return f"imports={value or 'MODULE'!r}".replace("\"'", "'").replace("'\"", "'")
        if no or name in ("force", "grey"):
            return f"{name}={not no}" + (f" {value}" if value else "")
        if value and re.fullmatch(r"[\d.e-]+|[A-Z,=]+", value):
            return f"{name}={value}"
        if value and (name == "loss" or value in ("cpu", "follow", "pixels", "numbers")):
            return f"{name}={value!r}"
        return f"`{name}`" + (f" {value}" if value else "")

    return re.sub(
        r"(?<![^ ])--(no-)?([a-z][a-z-]*)(?: (?!--)([^\s;)]*[^\s;,.)]))?", keyword, message
    )


@contextmanager
def _callers_state_kept() -> Iterator[None]:
    import torch

    cudnn = torch.backends.cudnn
    with ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        for name in "deterministic", "allow_tf32":
            undo.callback(setattr, cudnn, name, getattr(cudnn, name))
        cards = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
        undo.enter_context(torch.random.fork_rng(cards))
        if cards:
            undo.callback(torch.cuda.set_device, torch.cuda.current_device())
        undo.enter_context(torch.enable_grad())
        yield
