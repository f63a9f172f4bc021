"""The pipeline's frames, bit for bit, without drawing: only the kept pixels, on any device.

Every opaque pixel is lit and the background is not, so a frame is the union of its sprites. What a
sprite's row adds to a frame's row depends only on the sprite's x, and is tabulated once.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from game.errors import InputError
from game.scene import Scene, Sheet, Sprites, Tiles
from preprocess.bits import pack
from preprocess.pipeline import Pipeline, downsample, grey


class FastFrames(nn.Module):
    """All sheets share one table, so that all sprites are looked up at once."""

    def __init__(
        self, screen: tuple[int, int], sheets: dict[str, Sheet], pipeline: Pipeline
    ) -> None:
        super().__init__()
        self.width = screen[0]
        kept_x, kept_y = (kept_pixels(side, pipeline.image_size) for side in screen)
        self.kept_y = nn.Buffer(torch.from_numpy(kept_y), persistent=False)
        self.names, self.widths = [*sheets], [sheet.shape[2] for sheet in sheets.values()]
        tables, layouts, start = [], [], 0
        for name, sheet in sheets.items():
            table = row_table(lit_pixels(name, sheet, pipeline), self.width, kept_x)
            (_, height, width, _), (_, positions, rows, _) = sheet.shape, table.shape
            origin = start + width * rows + 1  # where image 0, x 0 and row 0 is
            layouts.append([origin, positions * rows, rows, -width, self.width, -1, height])
            tables.append(table.reshape(-1, table.shape[-1]))
            start += len(tables[-1])
        self.rows = nn.Buffer(torch.from_numpy(np.concatenate(tables)), persistent=False)
        self.layouts = nn.Buffer(torch.tensor(layouts), persistent=False)
        self.sprite_layouts: dict[object, tuple[Tensor, ...]] = {}  # for each kind of scene

    def forward(self, scene: Scene) -> Tensor:
        """Packed frames, such as uint8 [N, 80, 10]."""
        layers = self._sprite_layers(scene.sprites)
        while (count := layers.shape[1]) > 1:  # the union, by halves; a middle one is in both
            layers = layers[:, : (count + 1) // 2] | layers[:, count // 2 :]
        return layers[:, 0] | self._tile_layer(scene.tiles) if scene.tiles else layers[:, 0]

    def _sprite_layers(self, groups: tuple[Sprites, ...]) -> Tensor:
        sheets, *fields = zip(*groups, strict=True)
        image, x, y = (torch.cat(field, dim=1)[..., None] for field in fields)
        key = sheets, tuple(group.x.shape[1] for group in groups), x.device
        if key not in self.sprite_layouts:
            rows = (
                self.layouts[self.names.index(s)].expand(n, -1)
                for s, n in zip(*key[:2], strict=True)
            )
            self.sprite_layouts[key] = torch.cat([*rows])[:, None].unbind(-1)
        return self._look_up(self.sprite_layouts[key], image, x, self.kept_y - y)

    def _tile_layer(self, tiles: Tiles) -> Tensor:
        """Treats each visible column of tiles as a sprite whose image changes from row to row."""
        sheet = self.names.index(tiles.sheet)
        size, (_, rows, columns) = self.widths[sheet], tiles.maps.shape
        left, y = tiles.camera_x[:, None, None], tiles.camera_y[:, None, None] + self.kept_y
        visible = torch.arange((self.width - 1) // size + 2, device=y.device)
        column = left // size + visible[:, None]  # [N, visible, 1], and y is [N, 1, 80]
        line = tiles.map[:, None, None] * rows + (y // size).clamp(0, rows - 1)
        place = line * columns + column.clamp(0, columns - 1)
        image = tiles.maps.flatten().gather(0, place.flatten()).view_as(place).long()
        strips = self._look_up(self.layouts[sheet].unbind(), image, column * size - left, y % size)
        return strips.sum(dim=1, dtype=torch.uint8)  # tiles never overlap, so this is their union

    def _look_up(self, layout: tuple[Tensor, ...], image: Tensor, x: Tensor, row: Tensor) -> Tensor:
        """uint8 [..., 10], for int64 arguments that broadcast to [...]."""
        origin, image_stride, x_stride, least_x, most_x, least_row, most_row = layout
        start = origin.addcmul(x.clamp(least_x, most_x), x_stride).addcmul(image, image_stride)
        return nn.functional.embedding(start + row.clamp(least_row, most_row), self.rows)


def row_table(
    lit: NDArray[np.uint8], screen_width: int, kept_x: NDArray[np.int64]
) -> NDArray[np.uint8]:
    """[image, x, row, 10]: the packed frame row that each row of each image makes at each x.

    A blank rim answers for every row and x at which the sprite is out of sight.
    """
    width, rimmed = lit.shape[2], np.pad(lit, ((0, 0), (1, 1), (1, 1)))
    x = np.arange(-width, screen_width + 1)
    columns = (kept_x - x[:, None]).clip(-1, width) + 1
    return pack(rimmed.take(columns, axis=2)).swapaxes(1, 2)


def kept_pixels(length: int, size: int) -> NDArray[np.int64]:
    """The positions that downsampling keeps. OpenCV rounds in its own way, so we ask it."""
    return downsample(np.arange(length, dtype=np.float32)[None], size)[0].astype(np.int64)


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
