"""Pictures in every usual form: grey or colour, channels first or last, bytes or floats."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from game.draw import RGB
from game.errors import InputError

SMALLEST_SIDE = 16  # anything smaller is a grid of codes
CHANNELS = 1, 3, 4


def picture_reader(space: spaces.Space[Any]) -> Callable[[Any], RGB] | None:
    """What turns an observation into RGB, or None if it holds no picture."""
    if isinstance(space, spaces.Dict):
        key = picture_key(space)
        read = picture_reader(space[key]) if key else None
        return (lambda observation: read(observation[key])) if read else None
    if (
        not isinstance(space, spaces.Box)
        or not space.is_bounded()
        or len(space.shape) not in (2, 3)
    ):
        return None
    shape = space.shape if len(space.shape) == 3 else (*space.shape, 1)
    channels_first = shape[2] not in CHANNELS
    height, width, channels = (*shape[1:], shape[0]) if channels_first else shape
    if channels not in CHANNELS or min(height, width) < SMALLEST_SIDE:
        return None
    low, high = float(space.low.min()), float(space.high.max())

    def read_picture(observation: Any) -> RGB:
        picture = np.asarray(observation)
        if picture.shape != space.shape:
            raise InputError(
                f"the game declares pictures of shape {space.shape}, but gives {picture.shape}"
            )
        picture = (
            picture.reshape(shape).transpose(1, 2, 0) if channels_first else picture.reshape(shape)
        )
        if channels_first and channels == 4:  # more likely four frames than RGBA
            picture = picture.mean(axis=2, keepdims=True)
        if picture.dtype != np.uint8 or (low, high) != (0, 255):
            picture = ((picture - low) * (255 / (high - low))).round().clip(0, 255).astype(np.uint8)
        return picture.repeat(3, axis=2) if picture.shape[2] == 1 else picture[..., :3]

    return read_picture


def picture_key(space: spaces.Dict) -> str | None:
    return next((key for key, part in space.items() if picture_reader(part)), None)


def rendering_of(env: Any) -> RGB:
    picture = np.asarray(env.render() if env.render_mode == "rgb_array" else None)
    if picture.ndim != 3 or picture.shape[2] not in (3, 4) or picture.dtype != np.uint8:
        raise InputError('the game must observe a picture, or render one as "rgb_array"')
    return picture[..., :3]
