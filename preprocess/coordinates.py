"""The baseline without pixels: a frame is just the player's row and column in the maze."""

from torch import Tensor, nn

from game.maze.rules import MazeState


class CoordinateFrames(nn.Module):
    def forward(self, state: MazeState) -> Tensor:
        """uint8 [N, 2]."""
        return state.place.byte()
