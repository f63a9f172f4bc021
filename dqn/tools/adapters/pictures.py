"""Where an outside game's picture comes from."""

from typing import Any

import gymnasium
import numpy as np

from game.draw import RGB
from game.errors import InputError

SMALLEST_SIDE = 16  # a smaller observation with three channels is a grid of codes, not a picture


def observes_pictures(env: gymnasium.Env[Any, Any]) -> bool:
    shape, dtype = env.observation_space.shape or (), env.observation_space.dtype
    return (
        len(shape) == 3 and shape[2] == 3 and min(shape[:2]) >= SMALLEST_SIDE and dtype == "uint8"
    )


def picture_of(env: gymnasium.Env[Any, Any], observation: Any) -> RGB:
    if observes_pictures(env):
        return observation
    picture = np.asarray(env.render() if env.render_mode == "rgb_array" else None)
    if picture.ndim != 3 or picture.shape[2] != 3 or picture.dtype != np.uint8:
        raise InputError('the game must observe an RGB picture, or render one as "rgb_array"')
    return picture
