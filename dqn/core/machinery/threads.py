"""Gives each of two jobs half of torch's threads.

Torch shares a single operation badly when the batch is small, and its threads then wait for each
other, which is ruinous as soon as another program takes a core. Whole jobs share far better.
"""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import torch
from torch import Tensor

FEWEST_ROWS = 128  # worth sharing
A = TypeVar("A")
B = TypeVar("B")


def side_by_side(here: Callable[[], A], beside: Callable[[], B]) -> tuple[A, B]:
    """With a single thread, `here` runs first. Neither is left running, whatever is raised."""
    threads = torch.get_num_threads()
    if threads == 1:
        return here(), beside()
    job = _helper(threads // 2, os.getpid()).submit(beside)
    try:
        torch.set_num_threads(threads - threads // 2)
        return here(), job.result()
    finally:
        wait([job])
        torch.set_num_threads(threads)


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


def in_halves(network: Callable[[Tensor], Tensor], stacks: Tensor) -> Tensor:
    """For a network that needs no gradient."""
    if not stacks.is_cpu or len(stacks) < FEWEST_ROWS or torch.get_num_threads() == 1:
        return network(stacks)
    return torch.cat(shared_out(network, stacks.chunk(2)))


@functools.cache
def _helper(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork copies no threads."""

    def set_threads() -> None:
        torch.get_num_threads()  # or torch would later reset this thread to the caller's count
        torch.set_num_threads(threads)

    return ThreadPoolExecutor(1, initializer=set_threads)
