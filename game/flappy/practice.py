"""Flappy Bird as it is played in training, with the `practice_*` settings."""

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor, nn

from game.contract import Outcome
from game.flappy.rules import Flappy, FlappyState, overlap_table
from game.flappy.settings import FlappySettings
from game.scene import Scene, Sheet, Sprites

GRAZE_COST = 4  # of using up all of `practice_margin`: about what a crash loses in later rewards
BOX = 3  # in the table of nearness, the image after the bird's own
TILTS = range(20, -40, -3)  # degrees, nose up
SHAPES = 8
SIDE = 42  # holds the bird at any tilt


class PracticeFlappy(Flappy):
    """Near misses cost reward, extreme gaps come more often, and odd games draw other birds."""

    def __init__(self, settings: FlappySettings) -> None:
        super().__init__(settings)
        tops, margin = settings.gap_choices, settings.practice_margin
        extra = (min(tops), max(tops)) * (settings.practice_extremes - 1)
        self.gap_choices = nn.Buffer(torch.tensor(tops + extra), persistent=False)
        if margin:
            table = nearness_table(self.sheets["bird"], self.sheets["pipe"], margin)
            self.nearness = nn.Buffer(table, persistent=False)
        if settings.practice_variety:
            self.sheets["tilted"] = tilted_birds(self.sheets["bird"])

    def start(self, draws: Tensor) -> FlappyState:
        state = super().start(draws)
        if not self.settings.practice_variety:
            return state
        shift = _numbers(state) % 2 * (draws[:, 0] >> 32) % self.settings.pipe_speed
        return state._replace(pipe_x=state.pipe_x + shift)  # so that pipes fall on other pixels too

    def step(
        self, state: FlappyState, action: Tensor, draws: Tensor
    ) -> tuple[FlappyState, Outcome]:
        after, outcome = super().step(state, action, draws)
        if not self.settings.practice_margin:
            return after, outcome
        # Only coming nearer costs, so a pass costs by its nearest point.
        nearer = self._nearness(after).maximum(outcome.terminal) - self._nearness(state)
        return after, outcome._replace(reward=outcome.reward - GRAZE_COST * nearer.clamp(min=0))

    def scene(self, state: FlappyState) -> Scene:
        """A game's number decides its look. The bird that it does not show is off the screen."""
        scene = super().scene(state)
        if not self.settings.practice_variety:
            return scene
        *others, bird = scene.sprites
        game, speed, away = _numbers(state)[:, None], state.speed[:, None], self.screen[1]
        tilted, shape, dive = game % 2, game // 2 % SHAPES, game // (2 * SHAPES) % 4 * 2
        tilt = (speed + 1 + dive * (speed == self.settings.max_fall_speed)).clamp(0, len(TILTS) - 1)
        other = Sprites("tilted", shape * len(TILTS) + tilt, bird.x, bird.y + away * (1 - tilted))
        return Scene((*others, bird._replace(y=bird.y + away * tilted), other))

    def _nearness(self, state: FlappyState) -> Tensor:
        """0 outside the margin, rising to 1 at a pipe. Tilting birds count as their whole box."""
        image = self.wing_images[state.clock]
        if self.settings.practice_variety:
            image = torch.where(_numbers(state) % 2 == 1, BOX, image)
        return self._look_up(self.nearness, state, image).amax(dim=1)


def _numbers(state: FlappyState) -> Tensor:
    return torch.arange(len(state.clock), device=state.clock.device)


def nearness_table(birds: Sheet, pipes: Sheet, margin: int) -> Tensor:
    """Like `overlap_table`, and `margin` higher at each end: 1 at an overlap, falling to 0.

    It falls as a cube, so that one very near pass costs more than several fairly near ones.
    """
    overlaps = overlap_table(np.concatenate([birds, np.full_like(birds[:1], 255)]), pipes).float()
    window = 2 * margin + 1, 1
    padded = nn.functional.pad(overlaps, (0, 0, 2 * margin, 2 * margin))
    within = nn.functional.avg_pool2d(padded, window, stride=1, divisor_override=1)
    return (within / (margin + 1)).clamp(max=1) ** 3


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
