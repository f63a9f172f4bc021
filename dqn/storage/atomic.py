"""Replaces a file so that a crash at any moment leaves either the old one or the new one."""

import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from game.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write. Once the block ends without an error, that file becomes `path`."""
    # A folder, so that a library's own temporary files are swept up too, even after a kill.
    scratch = path.with_name(f".{path.name}.partial")
    draft = scratch / path.name
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        yield draft
        draft.chmod(scratch.stat().st_mode & 0o666)  # the user's umask, whatever the writer chose
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
        if os.name == "posix":  # the rename is durable only once its folder is synced
            folder = os.open(path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def free_name(path: Path) -> Path:
    """`path`, or that with a number if it is taken."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not name.exists())
