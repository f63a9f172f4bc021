"""One game as a Gymnasium environment, with raw RGB observations."""

from typing import Any

import gymnasium
import numpy as np
import pygame
import torch
from gymnasium.spaces import Box, Discrete

from dqn.task import registry
from dqn.task.task import DEFAULT_GAME
from dqn.tools.adapters.common import draw_seed, task_of
from game.display import FRAMES_PER_SECOND, connect_to_display
from game.draw import RGB, Painter
from game.errors import InputError
from game.rng import Stream
from preprocess.pipeline import Pipeline


class GameEnv(gymnasium.Env[RGB, np.int64]):
    """Other keywords are the game's settings, such as `level="hard"` or `source="dfs:5"`."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": FRAMES_PER_SECOND}  # noqa: RUF012

    def __init__(
        self, game: str = DEFAULT_GAME, render_mode: str | None = None, **rules: Any
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"render_mode should be human or rgb_array, not {render_mode!r}")
        rules = registry.find("game", game).make.for_one_game(rules)
        self.task, self.render_mode = task_of(game, rules), render_mode
        if self.task.pipeline.differences(Pipeline()):
            raise InputError(
                "this gives raw frames; pass the pipeline's settings to PipelineWrapper"
            )
        self.arena = self.task.make_arena(1, 0, Stream.TEST_GAMES)
        self.painter = Painter(self.task.screen, self.arena.game.sheets)
        self.action_space = Discrete(len(self.task.actions))
        self.observation_space = Box(0, 255, (*self.task.screen[::-1], 3), np.uint8)
        self.clock: pygame.time.Clock | None = None  # set while there is a window

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[RGB, dict[str, Any]]:
        super().reset(seed=seed)
        self.arena.reseed(draw_seed(self.np_random), Stream.TEST_GAMES)
        self.arena.restart(torch.ones(1, dtype=torch.bool))
        return self._observe(), {"score": 0}

    def step(self, action: np.int64) -> tuple[RGB, float, bool, bool, dict[str, Any]]:
        if action not in range(len(self.task.actions)):
            raise InputError(f"the action should be in {self.action_space}, not {action!r}")
        with torch.inference_mode():
            step = self.arena.step(torch.tensor([int(action)]))
        terminal, info = bool(step.terminal), {"score": int(self.arena.score)}
        return self._observe(), float(step.reward), terminal, bool(step.last) and not terminal, info

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return self.painter.raw_frame(self.arena.scene())
        if self.render_mode == "human":
            if not self.clock:
                connect_to_display('use render_mode="rgb_array"')
                self.window = pygame.display.set_mode(self.task.screen)
                self.clock = pygame.time.Clock()
            pygame.event.pump()
            self.window.blit(self.painter.canvas)
            pygame.display.flip()
            self.clock.tick(self.metadata["render_fps"])
        return None

    def close(self) -> None:
        if self.clock:
            pygame.display.quit()
            self.clock = None

    def _observe(self) -> RGB:
        frame = self.painter.raw_frame(self.arena.scene())
        if self.render_mode == "human":
            self.render()
        return frame
