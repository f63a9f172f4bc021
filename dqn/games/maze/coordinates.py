"""The baseline without pixels: a frame is just the player's row and column in the maze."""

import math

import torch
from torch import Tensor, nn

from dqn.core.machinery.layers import Linear
from game.maze.rules import MazeState


class Frames(nn.Module):
    def forward(self, state: MazeState) -> Tensor:
        """uint8 [N, 2]."""
        return state.place.byte()


class OneHot(nn.Module):
    """The last two places in stacks uint8 [N, 4, 2], each number one-hot.

    Tiles on the two sides of a wall have unrelated values, which two plain numbers would blur.
    """

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.shape = (2 * (rows + columns),)
        self.axis = nn.Buffer(torch.tensor([0] * rows + [1] * columns), persistent=False)
        self.index = nn.Buffer(torch.tensor([*range(rows), *range(columns)]), persistent=False)

    def forward(self, stacks: Tensor) -> Tensor:
        return (stacks[:, -2:, self.axis] == self.index).flatten(1).float()


class OneLayer(nn.Module):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.layer = Linear(math.prod(shape), 256)

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x.flatten(1)).relu()
