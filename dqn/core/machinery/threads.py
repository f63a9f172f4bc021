"""Gives each of two jobs half of torch's threads.

Torch shares a single operation badly when the batch is small, and its threads then wait for each
other, which is ruinous as soon as another program takes a core. Whole jobs share far better.
"""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import torch

A = TypeVar("A")
B = TypeVar("B")
_spare: ContextVar[int | None] = ContextVar("spare", default=None)


@contextmanager
def halved() -> Iterator[int]:
    """Leaves this thread its half, and yields how many threads are left for the other job.

    Torch's idle threads spin for a while, so work between two shared jobs belongs in here too.
    """
    if (spare := _spare.get()) is not None:
        yield spare
        return
    threads = torch.get_num_threads()
    token = _spare.set(threads // 2)
    try:
        torch.set_num_threads(threads - threads // 2)
        yield threads // 2
    finally:
        _spare.reset(token)
        torch.set_num_threads(threads)


def side_by_side(here: Callable[[], object], beside: Callable[[], object]) -> None:
    """With a single thread, `here` runs first. Neither is left running, whatever is raised."""
    with halved() as spare:
        if not spare:
            here()
            beside()
            return
        job = _helper(spare, os.getpid()).submit(beside)
        try:
            here()
            job.result()
        finally:
            wait([job])


def shared_out(function: Callable[[A], B], items: Sequence[A]) -> list[B]:
    """The function of each item, on whichever of two threads is free."""
    results: dict[int, B] = {}
    waiting = iter(enumerate(items))

    def work() -> None:
        for index, item in waiting:
            results[index] = function(item)

    if len(items) > 1:
        side_by_side(work, work)
    else:
        work()
    return [results[index] for index in range(len(items))]


@functools.cache
def _helper(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork copies no threads."""

    def set_threads() -> None:
        torch.get_num_threads()  # or torch would later reset this thread to the caller's count
        torch.set_num_threads(threads)

    return ThreadPoolExecutor(1, initializer=set_threads)
