"""Draws slots of a table in proportion to whole-number weights."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

UNIT = 2**12  # the weight that stands for a priority of 1
MOST = 2**30


class Slots(NamedTuple):
    """B slots that were drawn, and their weights. Each tensor is [B]."""

    row: Tensor
    column: Tensor
    weight: Tensor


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

    def set_slots(self, slots: Slots, weights: Tensor) -> None:
        """A slot that was drawn twice takes the higher of its new weights."""
        index = slots.column.add(slots.row, alpha=self.weights.shape[1])
        self.weights.view(-1).scatter_reduce_(0, index, weights.int(), "amax", include_self=False)
        self.row_totals.index_copy_(0, slots.row, self.weights[slots.row].sum(dim=1))

    def pick(self, draws: Tensor) -> Slots:
        """A slot for each of B random draws."""
        row_ends = self.row_totals.cumsum(dim=0)
        ticket = draws % row_ends[-1:]
        row = torch.searchsorted(row_ends, ticket, right=True)
        within_row = ticket - (row_ends - self.row_totals)[row]
        column_ends = self.weights[row].cumsum(dim=1)
        column = torch.searchsorted(column_ends, within_row[:, None], right=True)[:, 0]
        return Slots(row, column, self.weights[row, column])
