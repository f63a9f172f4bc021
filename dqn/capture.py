"""Replays a function as a CUDA graph, which launches all its kernels at the cost of one."""

import logging
from collections.abc import Callable

import torch

WARMUP_CALLS = 3
log = logging.getLogger(__name__)


def captured(function: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """`function` must have fixed shapes, change tensors only in place, and read no host state."""
    return Captured(function) if device.type == "cuda" else function


class Captured:
    """Every call does the function's work exactly once: the warm-up calls count too."""

    def __init__(self, function: Callable[[], None]) -> None:
        self.function = function
        self.warmups_left = WARMUP_CALLS
        self.stream = torch.cuda.Stream()
        self.replay: Callable[[], None] | None = None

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
