"""The rule for every file that a user names: one that exists is replaced only on request."""

import os
from pathlib import Path

from game.errors import InputError


def check(*paths: Path | None, force: bool) -> None:
    """Call it before the work."""
    named = [path for path in paths if path]
    for path in named:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if os.path.lexists(path) and not force:
            raise InputError(f"{path} already exists; choose another name, or add --force")
        if [other.resolve() for other in named].count(path.resolve()) > 1:
            raise InputError(f"{path} is named for two outputs")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"cannot write {path}: {folder} is not a folder that you may write to")
