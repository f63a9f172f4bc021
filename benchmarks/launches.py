"""Counts the operations that would each launch a kernel on a GPU. It needs no GPU.

A tick on a GPU is mostly launches, so this count predicts its time better than its arithmetic does.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks import print_row
from dqn.games.flappy.evaluation import STEPS_A_CALL, greedy_play
from dqn.system.devices import Hardware
from dqn.training.build import make_trainer
from dqn.training.configure import new_config
from game.rng import Stream

NO_KERNEL = "empty", "new_empty", "_unsafe_view"  # like views, these only describe memory


class Launches(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(
        self, operation: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name = operation.overloadpacket.__name__
        is_view = operation.is_view or torch.Tag.inplace_view in operation.tags
        if not is_view and not name.startswith(NO_KERNEL):
            self.counts[name] += 1
        if name == "_fused_adam_":  # which cannot run without values
            return None
        return operation(*args, **(kwargs or {}))


def count(function: Callable[[], object]) -> int:
    with Launches():
        function()  # a graph, too, is recorded only after a first call
    with Launches() as launches:
        function()
    return launches.counts.total()


def counts() -> dict[str, float]:
    """For `fast-gpu` in bfloat16, on tensors that have shapes but no values."""
    config = new_config({"preset": "fast-gpu", "device": "cpu"})
    meta = Hardware(torch.device("meta"), torch.bfloat16)

    games = config.make_environment(config.make_arena(config.games, 0, Stream.TEST_GAMES))
    trainer = make_trainer(config, meta)
    trainer.replay_rows = config.warmup_rows
    play, _ = greedy_play(trainer.learner.average, games.to(meta.device))
    return {"A tick": count(trainer.tick), "An evaluation step": count(play) / STEPS_A_CALL}


if __name__ == "__main__":
    print_row("", "Operations", head=True)
    for label, operations in counts().items():
        print_row(label, f"{operations:.0f}")
