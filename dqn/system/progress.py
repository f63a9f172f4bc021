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
        mininterval=0.3 if _is_watched() else 15,
        maxinterval=60,
        **options,
    )


def counted(items: Iterable[Any], what: str, shown: bool = True) -> Iterable[Any]:
    """For short work. It shows only on a terminal or in a notebook, and vanishes."""
    return tqdm(items, desc=what, leave=False, disable=not (shown and _is_watched()))


def _is_watched() -> bool:
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
