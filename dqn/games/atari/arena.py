"""N Atari games, under the protocol of `ALE/NAME-v5`."""

import difflib
import re
from typing import Any

import numpy as np
import psutil

from dqn.games.gym.arena import OutsideArena, Vector
from dqn.system import extras
from game.draw import RGB
from game.errors import InputError
from game.rng import Rng
from preprocess.pipeline import Pipeline

SCREEN = 160, 210
PROTOCOL = {"repeat_action_probability": 0.25, "frameskip": 4, "maxpool": True, "noop_max": 0}
PROTOCOL |= {
    "max_num_frames_per_episode": 108_000,
    "reward_clipping": False,
    "use_fire_reset": False,
}


def make(game: str, count: int, size: int | None = None) -> Vector:
    """Its pictures are grey squares of that size, or else the real screen."""
    extras.require("atari", "ale_py")
    import ale_py

    def plain(name: str) -> str:
        return re.sub(r"^ale/|-v5$|_", "", name.lower())

    roms = {plain(rom): rom for rom in ale_py.roms.get_all_rom_ids()}
    if (name := plain(game.partition(":")[2])) not in roms:
        nearest = difflib.get_close_matches(name, roms, 1, 0)[0]
        raise InputError(f"{game} is no Atari game; the nearest is atari:{roms[nearest]}")
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    width, height = (size, size) if size else SCREEN
    looks = {"img_width": width, "img_height": height, "grayscale": bool(size), "stack_num": 1}
    threads = min(count, psutil.cpu_count() or 1)
    return ale_py.AtariVectorEnv(roms[name], count, num_threads=threads, **looks, **PROTOCOL)  # type: ignore[arg-type]


class AtariArena(OutsideArena):
    """With `ends_at_a_life`, a lost life is terminal for learning, though the episode goes on."""

    def __init__(
        self, game: str, count: int, rng: Rng, pipeline: Pipeline, ends_at_a_life: bool
    ) -> None:
        is_usual = pipeline.grey and pipeline.smooth and not pipeline.crop
        self.size = size = pipeline.image_size if is_usual else None  # the emulator is much faster
        super().__init__(count, rng, lambda _: make(game, count, size))
        self.game, self.pipeline, self.ends_at_a_life = game, pipeline, ends_at_a_life

    def open(self, shown: bool) -> None:
        """For people, a twin with the same seed plays the same moves in colour."""
        super().open(shown)
        self.twins = [make(self.game, self.count)] if shown else []
        self._look(self.observations)

    def picture(self) -> RGB:
        return self.screens[0, 0].copy()

    def close(self) -> None:
        self.twins = []
        vars(self).pop("envs", None)  # ale-py frees its threads only with the object

    def _reset(self) -> None:
        seeds: Any = np.array(self.rng.integers(self.count).tolist()) >> 33
        for twin in self.twins:
            self.screens = twin.reset(seed=seeds)[0]
        observations, info = self.envs.reset(seed=seeds)
        self.lives = info["lives"].copy()
        self._look(observations)

    def _step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        for twin in self.twins:
            self.screens = twin.step(actions)[0]
        observations, reward, terminal, timeout, info = self.envs.step(actions)
        lost, self.lives = info["lives"] < self.lives, info["lives"].copy()
        self._look(observations)
        return reward, terminal | (lost & self.ends_at_a_life), terminal | timeout

    def _look(self, observations: np.ndarray) -> None:
        self.observations = observations[:, 0]
        if not self.size:
            self.observations = np.stack([self.pipeline.frame(raw) for raw in self.observations])
