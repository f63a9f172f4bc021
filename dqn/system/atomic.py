"""Replaces a file so that a crash at any moment leaves either the old one or the new one."""

import itertools
import logging
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from game.errors import InputError

ON_WINDOWS = os.name == "nt"
MOST_WAITS, WAIT_SECONDS = 3_000, 0.1  # five minutes
log = logging.getLogger(__name__)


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
            sync(file.fileno())
        rename(draft, path)
        if os.name == "posix":  # the rename is durable only once its folder is synced
            folder = os.open(path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def sync(descriptor: int) -> None:
    """Returns once the file's data is on the drive."""
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync leaves it in the drive's cache
        import fcntl

        with suppress(OSError):  # network drives do not have this
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def rename(draft: Path, path: Path) -> None:
    """Windows refuses while another program, such as a virus scanner, has either file open."""
    for waits in range(MOST_WAITS if ON_WINDOWS else 0):
        with suppress(PermissionError):
            draft.replace(path)
            return
        if waits == 20:
            log.warning("Waiting for another program to close %s.", path)
        time.sleep(WAIT_SECONDS)
    draft.replace(path)


def portable_name(text: str) -> str:
    """A name for a file or folder that every system accepts."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]|[. ]$', "_", text)
    is_device = re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", name)
    return f"_{name}" if is_device else name


def free_name(path: Path) -> Path:
    """`path`, or that with a number if it is taken."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not name.exists())
