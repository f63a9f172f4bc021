"""Replays a function as a CUDA graph, which launches all its kernels at the cost of one."""

import functools
import logging
import weakref
from collections.abc import Callable

import torch

WARMUP_CALLS = 3
POOL_STREAMS = 32  # torch hands out the same ones again after this many
log = logging.getLogger(__name__)
_alive: "weakref.WeakSet[Captured]" = weakref.WeakSet()


def captured(function: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """`function` must have fixed shapes, change tensors only in place, and read no host state."""
    if device.type != "cuda":
        return function
    # No two graphs share a stream: in torch 2.14, the end of one frees memory that the other uses.
    taken = {graph.stream for graph in _alive}
    free = [stream for stream in _streams(device) if stream not in taken]
    return Captured(function, free[0]) if free else function


@functools.cache
def _streams(device: torch.device) -> list[torch.cuda.Stream]:
    return [torch.cuda.Stream(device) for _ in range(POOL_STREAMS)]


class Captured:
    """Every call does the function's work exactly once: the warm-up calls count too."""

    def __init__(self, function: Callable[[], None], stream: torch.cuda.Stream) -> None:
        self.function, self.stream = function, stream
        self.warmups_left = WARMUP_CALLS
        self.replay: Callable[[], None] | None = None
        _alive.add(self)

    def __call__(self) -> None:
        if self.warmups_left:
            self.warmups_left -= 1
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                self.function()
            torch.cuda.current_stream().wait_stream(self.stream)
        else:
            self.replay = self.replay or self._capture()
            self.replay()

    def _capture(self) -> Callable[[], None]:
        graph = torch.cuda.CUDAGraph()
        try:
            # The outer context restores the stream, which a failed capture would leave switched.
            with torch.cuda.stream(self.stream), torch.cuda.graph(graph, stream=self.stream):
                self.function()  # recorded, not run
        except RuntimeError as error:
            log.warning("CUDA graph capture failed, so this runs eagerly: %s", error)
            return self.function
        return graph.replay
