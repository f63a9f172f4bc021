"""Keeps what a session's player saw and did, as data to learn from."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dqn.system.atomic import replacing
from game.arena import Step
from preprocess.bits import images_of


class SavedGames:
    def __init__(self, as_images: bool) -> None:
        self.as_images = as_images
        self.stacks: list[Tensor] = []
        self.moves: list[tuple[int, float, bool, int]] = []

    def add(self, stack: Tensor, action: int, step: Step, episode: int) -> None:
        self.stacks.append(stack)
        self.moves.append((action, float(step.reward), bool(step.terminal), episode))

    def write(self, path: Path) -> None:
        if not self.moves:
            return
        stacks, columns = torch.stack(self.stacks), zip(*self.moves, strict=True)
        arrays: dict[str, Any] = dict(
            zip(("actions", "rewards", "terminal", "episodes"), columns, strict=True)
        )
        arrays["states"] = (images_of(stacks) if self.as_images else stacks[:, -1]).numpy()
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, **arrays)
