"""flappy-bird-gymnasium's game, on the black background that our pipeline expects."""

from importlib.util import find_spec
from typing import Any

import gymnasium

INSTALL = "pip install --no-deps flappy-bird-gymnasium"  # it asks for the old pygame


def make() -> gymnasium.Env[Any, Any]:
    if not find_spec("flappy_bird_gymnasium"):
        raise SystemExit(f"This needs: {INSTALL}")
    from flappy_bird_gymnasium.envs import flappy_bird_env

    flappy_bird_env.FILL_BACKGROUND_COLOR = (0, 0, 0)  # it has no option for the colour
    return flappy_bird_env.FlappyBirdEnv(use_lidar=False, background=None, render_mode="rgb_array")
