"""An outside game that takes seconds to learn: pick the door that is marked, five times."""

import gymnasium
import numpy as np
import pygame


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


FORMS = {  # each turns the doors' picture into an observation
    "grey": lambda rgb: rgb[..., 0],
    "grey with a channel": lambda rgb: rgb[..., :1],
    "channels first": lambda rgb: rgb.transpose(2, 0, 1),
    "floats": lambda rgb: (rgb / 255).astype(np.float32),
    "rgba": lambda rgb: np.dstack([rgb, np.full_like(rgb[..., 0], 255)]),
    "dict": lambda rgb: {"speed": np.zeros(2, np.float32), "view": rgb},
    "grid": lambda rgb: rgb[::10, ::10],
    "vector": lambda rgb: rgb[-1, 10::20, 0].astype(np.float32),
    "discrete": lambda rgb: 5 + int(rgb[-1, 10::20, 0].argmax()),
    "tuple": lambda rgb: (5, rgb[-1, 10::20, 0]),
    "dict with text": lambda rgb: {"doors": rgb[-1, 10::20, 0], "mission": "go"},
}


def space_like(sample):
    spaces = gymnasium.spaces
    match sample:
        case dict():
            return spaces.Dict({key: space_like(part) for key, part in sample.items()})
        case tuple():
            return spaces.Tuple([*map(space_like, sample)])
        case str():
            return spaces.Text(9)
        case int():
            return spaces.Discrete(3, start=5)
    high = 1 if sample.dtype.kind == "f" and sample.ndim == 3 else 255
    return spaces.Box(0, high, sample.shape, sample.dtype)


def doors_as(form, **options):
    env = Doors(**options)
    space = space_like(FORMS[form](env.reset(seed=0)[0]))
    return gymnasium.wrappers.TransformObservation(env, FORMS[form], space)


class PygameDoors(Doors):
    """Written as tutorials do: on the display's one surface, and quitting pygame on `close`."""

    def __init__(self, render_mode=None):
        super().__init__(observed=False, render_mode=render_mode)
        pygame.init()
        self.screen, self.font = pygame.display.set_mode((60, 30)), pygame.font.Font(None, 9)

    def render(self):
        print("drawing")
        pygame.surfarray.blit_array(self.screen, super().render().swapaxes(0, 1))
        self.font.render("score", False, "white")
        return pygame.surfarray.pixels3d(self.screen).swapaxes(0, 1)

    def close(self):
        pygame.quit()


gymnasium.register("DoorsAs-v0", doors_as)
gymnasium.register("PygameDoors-v0", PygameDoors)
