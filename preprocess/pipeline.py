"""The definition of what the network sees: pygame's frame, passed through OpenCV."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn

from game.draw import RGB, Painter
from game.scene import Scene, Sheet
from game.settings import Settings, Whole
from preprocess.bits import SIZE, pack


class Pipeline(Settings):
    """How a raw frame becomes 80x80 bits."""

    threshold: Whole = Field(1, ge=0, le=254)
    """A pixel is lit where its grey value exceeds this."""

    def binarise(self, grey_image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.asarray(cv2.threshold(grey_image, self.threshold, 1, cv2.THRESH_BINARY)[1])

    def frame(self, raw: RGB) -> Tensor:
        """One packed frame, uint8 [80, 10]."""
        return torch.from_numpy(pack(self.binarise(downsample(grey(raw)))))


def grey(raw: RGB) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(raw, cv2.COLOR_RGB2GRAY))


def downsample(image: NDArray[np.generic]) -> NDArray[np.uint8]:
    return np.asarray(cv2.resize(np.asarray(image), (SIZE, SIZE), interpolation=cv2.INTER_NEAREST))


class PygameFrames(nn.Module):
    """Draws each game with pygame and passes it through the pipeline, one at a time."""

    def __init__(
        self, screen: tuple[int, int], sheets: dict[str, Sheet], pipeline: Pipeline
    ) -> None:
        super().__init__()
        self.painter, self.pipeline = Painter(screen, sheets), pipeline

    def forward(self, scene: Scene) -> Tensor:
        """Packed frames, uint8 [N, 80, 10]."""
        x = scene.sprites[0].x
        raws = (self.painter.raw_frame(scene, game) for game in range(len(x)))
        return torch.stack([self.pipeline.frame(raw) for raw in raws]).to(x.device)
