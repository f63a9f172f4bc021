"""Draws slots of a table in proportion to whole-number weights."""

import torch
from torch import Tensor, nn


class Sampler(nn.Module):
    """Picks a row by its total, then a column within it. A slot of weight 0 is never drawn.

    Weights are integers because their running sums are then exact, and equal on every device.
    """

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.weights = nn.Buffer(torch.zeros(rows, columns, dtype=torch.int32))
        self.row_totals = nn.Buffer(torch.zeros(rows, dtype=torch.int64))

    def set_rows(self, rows: Tensor, weights: Tensor) -> None:
        """Takes distinct rows, int64 [K], and their weights, [K, columns]."""
        self.weights.index_copy_(0, rows, weights.int())
        self.row_totals.index_copy_(0, rows, weights.sum(dim=1))

    def pick(self, draws: Tensor) -> tuple[Tensor, Tensor]:
        """A row and a column, each int64 [B], for each of B random draws."""
        row_ends = self.row_totals.cumsum(dim=0)
        ticket = draws % row_ends[-1:]
        row = torch.searchsorted(row_ends, ticket, right=True)
        within_row = ticket - (row_ends[row] - self.row_totals[row])
        return row, (self.weights[row].cumsum(dim=1) <= within_row[:, None]).sum(dim=1)
