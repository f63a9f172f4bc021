"""Finds the tiles in a drawing of walls, whether it is made of pixels or of characters."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from game.maze.grid import MOST_TILES_A_SIDE

Walls = NDArray[np.bool_]  # [rows, columns]
Places = NDArray[np.float64]  # along one axis


class Lattice(NamedTuple):
    """Where the rows and the columns of tiles begin and end, in the drawing."""

    ys: Places
    xs: Places

    def centres(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        ys, xs = (((each[1:] + each[:-1]) / 2).astype(np.intp) for each in self)
        return ys, xs

    def sample(self, walls: Walls) -> Walls:
        return walls[np.ix_(*self.centres())]

    def tile_at(self, y: float, x: float) -> tuple[int, int]:
        """The nearest one, for a point outside."""
        return int(self.ys[1:-1].searchsorted(y, "right")), int(
            self.xs[1:-1].searchsorted(x, "right")
        )


def of_cells(walls: Walls, slack: float = 0, fewest: int = 1) -> Lattice | None:
    """For cells between walls of another width. An edge may be `slack` pixels out of place."""
    ys, xs = (_cells_along(edges, slack, fewest) for edges in _edges(walls, slack))
    return None if ys is None or xs is None else Lattice(ys, xs)


def of_squares(walls: Walls, slack: float = 0) -> Lattice | None:
    """For tiles that all have one size: the largest that explains every edge."""
    ys, xs = _edges(walls, slack)
    widths = np.concatenate([np.diff(ys), np.diff(xs)])
    narrowest = widths[widths <= widths.min() + 2 * slack].mean()
    for parts in range(1, int(narrowest / (1 + 2 * slack)) + 1):
        counts = (widths * parts / narrowest).round()
        if (abs(widths - counts * widths.sum() / counts.sum()) <= 1.5 * slack + 1e-9).all():
            rows, columns = np.split(np.append(0, counts), [len(ys)])
            return Lattice(
                _divided(ys, rows.cumsum()), _divided(xs, np.append(0, columns).cumsum())
            )
    return None


def _divided(edges: Places, tiles_before: Places) -> Places:
    return np.interp(np.arange(tiles_before[-1] + 1), tiles_before, edges)


def _edges(walls: Walls, slack: float) -> tuple[Places, Places]:
    """The rows and the columns at which some wall begins or ends, and the drawing's own ends."""
    found = []
    for lines in walls, walls.T:
        changes = lines[1:] != lines[:-1]
        strength = np.count_nonzero(changes, axis=1) + np.linspace(0, 0.5, len(changes))
        if slack:  # a blurred edge is ragged, so only the strongest of near ones counts
            reach = min(_thickness(changes) // 2, 4)
            windows = np.lib.stride_tricks.sliding_window_view(
                np.pad(strength, reach), 2 * reach + 1
            )
            strength[strength < windows.max(axis=1)] = 0
            strength[:reach] = strength[len(strength) - reach :] = 0
        found.append(np.array([0, *np.flatnonzero(strength >= 1) + 1, len(lines)], float))
    return found[0], found[1]


def _thickness(changes: Walls) -> int:
    """Of the thinner of walls and paths."""
    line, place = np.nonzero(changes[:, :: changes.shape[1] // 200 + 1].T)
    runs = np.diff(place)[np.diff(line) == 0]
    return int(np.percentile(runs, 20)) if len(runs) else 1


def _cells_along(edges: Places, slack: float, fewest: int) -> Places | None:
    """The fewest equal cells whose walls explain every edge. The outer walls may be thicker."""
    if not 4 <= len(edges) <= 2 * MOST_TILES_A_SIDE:
        return None
    inner, widths = edges[2:-2] - edges[1], np.diff(edges)
    if (
        slack
        and len(widths) % 2
        and len(widths) > 2 * fewest
        and max(np.ptp(widths[::2]), np.ptp(widths[1::2])) <= slack
    ):
        return edges  # every line shows
    span, near = edges[-2] - edges[1], 2 * slack + 0.5
    usual = np.argsort(-np.bincount(widths.astype(int)), kind="stable")[:3]
    guesses = [widths[abs(widths - w) < near].mean() for w in (widths[0], *usual) if w in widths]
    for wall in guesses:
        for cells in range(fewest, len(edges)):
            period = (span + wall) / cells
            nearest = (
                abs((inner + shift + period / 2) % period - period / 2) for shift in (0, wall)
            )
            is_clear = period - wall >= 1 + 2 * slack and period >= 6 * slack
            if is_clear and (np.minimum(*nearest) <= slack + 1e-9).all():
                starts = edges[1] + period * np.arange(cells)
                bounds = np.stack([starts, starts + period - wall], axis=1).ravel()
                return np.array([0, *bounds, edges[-1]])
    return None
