"""Imports the user's own code. Only a name that the user gives comes here, never a stored one."""

import importlib
import inspect
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dqn.system import siblings
from game.errors import InputError

NO_FILE = "FILE.py"  # stands for code in a notebook
named: dict[str, None] = {}  # all that has been imported here, in order


def import_all(names: Iterable[str]) -> None:
    """Each is a module, which may be in the current folder, or a .py file."""
    for name in (name for name in names if name not in (*named, *map(as_stored, named))):
        file = Path(name) if name.endswith(".py") else None
        if file and not file.is_file():
            raise InputError(f"cannot import {name}: no such file")
        folder, module = (file.parent, file.stem) if file else (Path(), name)
        if not all(word.isidentifier() for word in module.replace("-", "_").split(".")):
            raise InputError(f"cannot import {name!r}: name a module or a .py file")
        siblings.step_aside(folder)
        sys.path.insert(0, place := str(folder.resolve()))
        named[name] = None  # now, for the parts that it registers
        try:
            importlib.invalidate_caches()
            found = importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise InputError(f"cannot import {name}: {error}") from None
        finally:
            del named[name]
            sys.path.remove(place)
            sys.path += [] if place in sys.path else [place]  # last, where it hides nothing
        if file and Path(found.__file__ or "").resolve() != file.resolve():
            raise InputError(f"cannot import {name}: another module has that name; rename the file")
        named[name] = None


def name_to_import(code: Any) -> str:
    """What would import the module of a function or class."""
    module = inspect.getmodule(code)
    if not module or not (file := getattr(module, "__file__", None)):
        return NO_FILE
    path, named_files = Path(file).resolve(), {Path(name).resolve() for name in named}
    if module.__name__ != "__main__" and path not in named_files:
        return module.__name__
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def as_stored(name: str) -> str:
    """Files get shared, so they hold no full path."""
    return Path(name).name if Path(name).is_absolute() else name


def require_files(names: Iterable[str]) -> None:
    if NO_FILE in names:
        raise InputError("another process must import your parts, so put them in a .py file")


def shown(name: str) -> str:
    """A stored name, made safe to paste into a shell."""
    return shlex.quote(name if name.isprintable() else ascii(name))
