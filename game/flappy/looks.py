"""Other ways for the bird to look, which teach an agent not to rely on one exact outline."""

import numpy as np
from PIL import Image, ImageDraw

from game.scene import Sheet

TILTS = range(20, -40, -3)  # degrees, nose up
SHAPES = 8
SIDE = 42  # holds the bird at any tilt


def tilted_birds(bird: Sheet) -> Sheet:
    """The bird, then lumpy ovals of its size, each at every tilt.

    Turning an image enlarges it, and games usually keep its top left corner where it was. So does
    this, which draws a tilted bird a few pixels from where it collides.
    """
    finch = Image.fromarray(bird[1])
    shapes = finch, *(_lumpy_oval(finch.size, number) for number in range(1, SHAPES))
    turned = (shape.rotate(tilt, expand=True) for shape in shapes for tilt in TILTS)
    return np.stack([np.asarray(image.crop((0, 0, SIDE, SIDE))) for image in turned])


def _lumpy_oval(size: tuple[int, int], number: int) -> Image.Image:
    angle = np.linspace(0, 2 * np.pi, 48)
    radius = 1 + 0.07 * np.sin(3 * angle + 2.4 * number) + 0.05 * np.sin(5 * angle + 1.1 * number)
    outline = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    outline = (outline - outline.min(axis=0)) / np.ptp(outline, axis=0) * np.subtract(size, 1)
    image = Image.new("RGBA", size)
    ImageDraw.Draw(image).polygon(outline.round().ravel().tolist(), "white")
    return image
