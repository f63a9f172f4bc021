"""The pipeline's frames, bit for bit, without drawing: only the kept pixels, on any device.

Every opaque pixel is lit and the background is not, so a frame is the union of its sprites. What a
sprite's row adds to a frame's row depends only on the sprite's x, and is tabulated once.
"""

import functools

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from game.errors import InputError
from game.scene import Scene, Sheet, Sprites, Tiles
from preprocess.bits import ROW_BYTES, pack
from preprocess.pipeline import Pipeline, downsample, grey


class FastFrames(nn.Module):
    def __init__(
        self, screen: tuple[int, int], sheets: dict[str, Sheet], pipeline: Pipeline
    ) -> None:
        super().__init__()
        self.width, height = screen
        self.kept_y = nn.Buffer(torch.from_numpy(kept_pixels(height)), persistent=False)
        self.tables = nn.ModuleDict()
        for name, sheet in sheets.items():
            self.tables[name] = RowTable(lit_pixels(name, sheet, pipeline), self.width)

    def forward(self, scene: Scene) -> Tensor:
        """Packed frames, uint8 [N, 80, 10]."""
        layers = [layer for sprites in scene.sprites for layer in self._sprite_layers(sprites)]
        if scene.tiles is not None:
            layers.append(self._tile_layer(scene.tiles))
        return functools.reduce(torch.bitwise_or, layers)

    def _sprite_layers(self, sprites: Sprites) -> tuple[Tensor, ...]:
        image, x, y = (tensor[..., None] for tensor in (sprites.image, sprites.x, sprites.y))
        return self.tables[sprites.sheet](image, x, self.kept_y - y).unbind(dim=1)

    def _tile_layer(self, tiles: Tiles) -> Tensor:
        """Treats each visible column of tiles as a sprite whose image changes from row to row."""
        table = self.tables[tiles.sheet]
        assert isinstance(table, RowTable)
        size, (_, rows, columns) = table.width, tiles.maps.shape
        left, y = tiles.camera_x[:, None, None], tiles.camera_y[:, None, None] + self.kept_y
        visible = torch.arange((self.width - 1) // size + 2, device=y.device)
        column = left // size + visible[:, None]  # [N, visible, 1], and y is [N, 1, 80]
        line = tiles.map[:, None, None] * rows + (y // size).clamp(0, rows - 1)
        image = tiles.maps.take(line * columns + column.clamp(0, columns - 1)).long()
        strips = table(image, column * size - left, y % size)
        return strips.sum(dim=1, dtype=torch.uint8)  # tiles never overlap, so this is their union


class RowTable(nn.Module):
    """The packed frame row that each row of each image makes at each x."""

    def __init__(self, lit: NDArray[np.uint8], screen_width: int) -> None:
        super().__init__()
        _, self.height, self.width = lit.shape
        self.screen_width = screen_width
        # A blank rim answers for every row and x at which the sprite is out of sight.
        rimmed = np.pad(lit, ((0, 0), (1, 1), (1, 1)))
        x = np.arange(-self.width, screen_width + 1)
        columns = (kept_pixels(screen_width) - x[:, None]).clip(-1, self.width) + 1
        rows = pack(rimmed.take(columns, axis=2)).swapaxes(1, 2)  # [image, x, row, 10]
        self.rows = nn.Buffer(torch.from_numpy(rows.copy()), persistent=False)

    def forward(self, image: Tensor, x: Tensor, row: Tensor) -> Tensor:
        """uint8 [..., 10], for int64 arguments that broadcast to [...]."""
        _, positions, rows, _ = self.rows.shape
        position = x.clamp(-self.width, self.screen_width) + self.width
        index = (image * positions + position) * rows + (row.clamp(-1, self.height) + 1)
        return nn.functional.embedding(index, self.rows.view(-1, ROW_BYTES))


def kept_pixels(length: int) -> NDArray[np.int64]:
    """The 80 positions that downsampling keeps. OpenCV rounds in its own way, so we ask it."""
    return downsample(np.arange(length, dtype=np.float32)[None])[0].astype(np.int64)


def lit_pixels(name: str, sheet: Sheet, pipeline: Pipeline) -> NDArray[np.uint8]:
    """[images, height, width], 1 where the sprite is opaque; all such pixels must be lit."""
    opaque = sheet[..., 3] > 0
    lit = np.stack([pipeline.binarise(grey(image[..., :3])) for image in sheet])
    if not lit[opaque].all():
        raise InputError(
            f"threshold {pipeline.threshold} hides the darkest pixels of the sprite {name!r}; "
            "lower the threshold or lighten the sprite"
        )
    return opaque.astype(np.uint8)
