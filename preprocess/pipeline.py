"""The definition of what the network sees: a raw frame, passed through OpenCV."""

from collections.abc import Iterable
from typing import Annotated

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, field_validator
from torch import Tensor, nn

from game.draw import RGB, Painter
from game.errors import InputError
from game.scene import Scene, Sheet
from game.settings import Settings, Whole
from preprocess.bits import SIZE, STACK_FRAMES, Shape, pack

Image = NDArray[np.uint8]  # [height, width]


class Pipeline(Settings):
    """How raw frames become the network's input."""

    threshold: Whole = Field(1, ge=0, le=254)
    """A pixel is lit where its grey value exceeds this."""
    crop: tuple[Annotated[Whole, Field(ge=0)], ...] = ()
    """LEFT TOP WIDTH HEIGHT: the part of the picture to keep; by default, all."""
    grey: bool = False
    """Keep shades of grey, with no threshold. Replay takes eight times the memory."""
    smooth: bool = False
    """Downsample by averaging, so that thin things stay visible, and not by picking pixels."""
    image_size: Whole = Field(SIZE, ge=16, le=256)
    """The width and height of a frame after downsampling, in pixels."""
    stack_frames: Whole = Field(STACK_FRAMES, ge=1, le=8)
    """How many of the latest frames the network sees at once."""

    @property
    def shape(self) -> Shape:
        return self.stack_frames, self.image_size, self.image_size

    @field_validator("crop")
    @classmethod
    def _is_a_box(cls, crop: tuple[int, ...]) -> tuple[int, ...]:
        if crop and (len(crop) != 4 or not all(crop[2:])):
            raise ValueError("should be LEFT TOP WIDTH HEIGHT, the last two above 0")
        return crop

    def binarise(self, grey_image: Image) -> Image:
        return np.asarray(cv2.threshold(grey_image, self.threshold, 255, cv2.THRESH_BINARY)[1])

    def cropped(self, raw: RGB) -> RGB:
        left, top, width, height = self.crop or (0, 0, *raw.shape[1::-1])
        part = raw[top : top + height, left : left + width]
        if part.shape[:2] != (height, width):
            size = f"{raw.shape[1]} wide and {len(raw)} high"
            raise InputError(
                f"crop = {list(self.crop)} reaches beyond the picture, which is {size}"
            )
        return part

    def image(self, raw: RGB) -> Image:
        """Square, from 0 to 255. If downsampling only picks pixels, it may as well come first."""
        part = self.cropped(raw)
        if self.smooth:
            averaged = cv2.resize(grey(part), self.shape[1:], interpolation=cv2.INTER_AREA)
            small = np.asarray(averaged, np.uint8)
        else:
            small = grey(downsample(part, self.image_size))
        return small if self.grey else self.binarise(small)

    def frame(self, raw: RGB) -> Tensor:
        """As it is stored: by default uint8 [80, 10] of packed bits, or [80, 80] of grey."""
        image = self.image(raw)
        return torch.from_numpy(image if self.grey else pack(image))


def grey(raw: RGB) -> Image:
    return np.asarray(cv2.cvtColor(raw, cv2.COLOR_RGB2GRAY))


def downsample(image: NDArray[np.generic], size: int) -> NDArray[np.uint8]:
    if image.strides[0] < image.strides[1]:  # as pygame's arrays are; OpenCV would copy it slowly
        return downsample(image.swapaxes(0, 1), size).swapaxes(0, 1)
    return np.asarray(cv2.resize(np.asarray(image), (size, size), interpolation=cv2.INTER_NEAREST))


class PictureFrames(nn.Module):
    """Passes raw frames through the pipeline, one at a time, on the host."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__()
        self.pipeline = pipeline

    def forward(self, raws: Iterable[RGB]) -> Tensor:
        return torch.stack([self.pipeline.frame(raw) for raw in raws])


class PygameFrames(nn.Module):
    """Draws each game with pygame, and passes it through the pipeline."""

    def __init__(
        self, screen: tuple[int, int], sheets: dict[str, Sheet], pipeline: Pipeline
    ) -> None:
        super().__init__()
        self.painter, self.frames_of = Painter(screen, sheets), PictureFrames(pipeline)

    def forward(self, scene: Scene) -> Tensor:
        games = range(len(scene.sprites[0].x))
        return self.frames_of(self.painter.raw_frame(scene, game) for game in games)
