"""An outside game that takes seconds to learn: pick the door that is marked, five times."""

import gymnasium
import numpy as np


class Doors(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, observed=True, background=0, right=0.0, render_mode=None):
        self.observed, self.background, self.render_mode = observed, background, render_mode
        self.right = right
        self.action_space = gymnasium.spaces.Discrete(3, start=-1)
        picture = gymnasium.spaces.Box(0, 255, (30, 60, 3), np.uint8)
        self.observation_space = picture if observed else gymnasium.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.moves = 0
        return self._next(), {}

    def step(self, action):
        assert action in self.action_space and self.moves < 5
        reward = self.right if action == self.door else -1.0
        self.moves += 1
        return self._next(), reward, self.moves == 5, False, {}

    def render(self):
        picture = np.full((30, 60, 3), self.background, np.uint8)
        picture[10:, 22 + 20 * self.door : 38 + 20 * self.door] = 90
        return picture

    def _next(self):
        self.door = int(self.np_random.integers(-1, 2))
        return self.render() if self.observed else 0


gymnasium.register("Doors-v0", Doors)
