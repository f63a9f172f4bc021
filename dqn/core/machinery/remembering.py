"""Lets a target and a loss both ask for the next state's values, at the cost of one pass."""

from typing import Any

import torch
from torch import Tensor


class Remembering:
    """Stands in for a network during one update. Its results have no gradient."""

    def __init__(self, network: Any) -> None:
        self.network = network
        self.latest: tuple[Tensor, int, Tensor] | None = None

    def __call__(self, stacks: Tensor) -> Tensor:
        return self.network.values(self.outputs(stacks))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.network, name)

    @torch.no_grad()
    def outputs(self, stacks: Tensor) -> Tensor:
        version = getattr(stacks, "_version", 0)  # sequences have none
        if not self.latest or self.latest[0] is not stacks or self.latest[1] != version:
            self.latest = stacks, version, self.network.outputs(stacks)
        return self.latest[2]
