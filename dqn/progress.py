"""Progress bars, on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(**options: Any) -> "tqdm[Any]":
    """For long work. It stays, and writes a line now and then even to a log file."""
    return tqdm(
        unit_scale=True,
        dynamic_ncols=True,
        miniters=0,
        smoothing=0,  # the mean speed, so that the time left allows for evaluations
        mininterval=0.2 if sys.stderr.isatty() else 15,
        maxinterval=60,
        **options,
    )


def counted(items: Iterable[Any], what: str, shown: bool = True) -> Iterable[Any]:
    """For short work. It shows only on a terminal, and vanishes."""
    return tqdm(items, desc=what, leave=False, disable=None if shown else True)
