"""The maze's sprites at any size."""

import numpy as np

from game.scene import Sheet, load_sheet


def maze_sheets(size: int) -> dict[str, Sheet]:
    """`tiles` has an image for each kind of tile, in order; floor's is clear."""
    sheets = {"tiles": load_sheet("maze-tiles", 4), "player": load_sheet("maze-player")}
    kept = ((np.arange(size) + 0.5) * sheets["tiles"].shape[1] / size).astype(int)
    return {name: sheet[:, kept][:, :, kept] for name, sheet in sheets.items()}
