"""A new game on the fast path: move a paddle under falling balls until one is missed.

flappy-dqn train --import examples/catch.py --game catch --loss histogram --rewind-chance 0.5
"""

from typing import NamedTuple

import numpy as np
import torch

import dqn

CELLS, CELL = 10, 16  # the screen's side in cells, and a cell's in pixels


class State(NamedTuple):  # each is int64 [N], for N games
    paddle: torch.Tensor  # its column
    column: torch.Tensor  # the ball's
    row: torch.Tensor
    balls: torch.Tensor  # caught so far


@dqn.register("game", "catch", capturable=True)
class Catch(dqn.Game):
    """Each ball that is caught pays 1. The first one missed costs 1, and ends the episode."""

    actions = ("left", "stay", "right")
    draw_count = 1  # random numbers for each game in each step
    screen = CELLS * CELL, CELLS * CELL
    value_range = -1, 3  # for the histogram loss

    class Settings(dqn.Settings):
        most_balls: int = 20
        """The episode is cut off after this many."""

    def __init__(self, settings):
        super().__init__()
        self.most_balls = settings.most_balls
        self.sheets = {"block": np.full((1, CELL, CELL, 4), 255, np.uint8)}  # one white square

    def start(self, draws):
        zero = torch.zeros_like(draws[:, 0])
        return State(zero + CELLS // 2, draws[:, 0] % CELLS, zero, zero)

    def step(self, state, action, draws):
        paddle, row = (state.paddle + action - 1).clamp(0, CELLS - 1), state.row + 1
        landed = row == CELLS
        caught, missed = landed & (paddle == state.column), landed & (paddle != state.column)
        column = torch.where(landed, draws[:, 0] % CELLS, state.column)
        balls = state.balls + caught
        outcome = dqn.Outcome(
            reward=caught.float() - missed.float(),
            point=caught,
            terminal=missed,
            timeout=balls == self.most_balls,
        )
        return State(paddle, column, row * ~landed, balls), outcome

    def scene(self, state):
        x = torch.stack([state.column, state.paddle], dim=1)
        y = torch.stack([state.row, torch.full_like(state.row, CELLS - 1)], dim=1)
        return dqn.Scene((dqn.Sprites("block", torch.zeros_like(x), x * CELL, y * CELL),))
