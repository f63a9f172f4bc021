"""flappy-bird-gymnasium's game, on the black background that our pipeline expects."""

from importlib.util import find_spec
from typing import Any

import cv2
import gymnasium
import numpy as np

INSTALL = "pip install --no-deps flappy-bird-gymnasium"  # it asks for the old pygame


def make() -> gymnasium.Env[Any, Any]:
    if not find_spec("flappy_bird_gymnasium"):
        raise SystemExit(f"This needs: {INSTALL}")
    from flappy_bird_gymnasium.envs import flappy_bird_env

    flappy_bird_env.FILL_BACKGROUND_COLOR = (0, 0, 0)  # it has no option for the colour
    return flappy_bird_env.FlappyBirdEnv(use_lidar=False, background=None, render_mode="rgb_array")


class Surface(gymnasium.ObservationWrapper[Any, Any, Any]):
    """Observes the game's own surface, which spares the copies that its `render` makes."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(0, 255, (80, 80, 3), np.uint8)

    def observation(self, _: Any) -> Any:
        game: Any = self.env
        game._draw_surface(show_score=False, show_rays=False)
        pixels = np.frombuffer(game._surface.get_buffer(), np.uint8).reshape(512, 288, 4)
        return cv2.resize(pixels, (80, 80), interpolation=cv2.INTER_NEAREST)[..., 2::-1].copy()
