"""Flappy Bird's rules."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from game.contract import Game, Outcome
from game.flappy.looks import SHAPES, TILTS, tilted_birds
from game.flappy.settings import (
    BIRD_HEIGHT,
    BIRD_WIDTH,
    PIPE_HEIGHT,
    PIPE_WIDTH,
    FlappySettings,
)
from game.scene import Scene, Sheet, Sprites, load_sheet

FLAP = 1
GRAZE_COST = 4  # of using up all of `practice_margin`: about what a crash loses in later rewards
BOX = 3  # in the table of nearness, the image after the bird's own
CLOCK_FRAMES = 36  # every animation repeats within this, which keeps the states few
GROUND_PATTERN = 36  # its width
WING_IMAGES = [image for image in (0, 1, 2, 1) for _ in range(3)] * 3  # by the clock


class FlappyState(NamedTuple):
    bird_y: Tensor  # [N] its top edge
    speed: Tensor  # [N] downwards
    pipe_x: Tensor  # [N] the left edge of the leftmost pipe
    gap_tops: Tensor  # [N, pipes] from left to right
    clock: Tensor  # [N] frames since the start, modulo CLOCK_FRAMES


class Flappy(Game[FlappyState]):
    """A bird flies through the gaps in an endless row of pipes.

    In one frame the bird flaps or falls, the bird moves, and the pipes move. It has crashed if a
    pixel of it overlaps a pipe or it touches the ground; the ceiling only holds it. If it has not,
    it scores when its centre reaches a pipe's centre. There is no time limit.

    `practice` applies the settings that are for training only.
    """

    actions = ("glide", "flap")

    def __init__(self, settings: FlappySettings, practice: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self.screen = settings.screen
        self.sheets = {
            "pipe": load_sheet("pipe", 2),  # upper, lower
            "ground": load_sheet("ground"),
            "bird": load_sheet("bird", 3),
        }
        self.varied = practice and settings.practice_variety
        if self.varied:
            self.sheets["tilted"] = tilted_birds(self.sheets["bird"])
        self.margin = settings.practice_margin if practice else 0
        pipes = math.ceil((settings.screen_width + PIPE_WIDTH) / settings.pipe_spacing)
        self.draw_count = pipes

        def table(values: object) -> Tensor:
            return nn.Buffer(torch.as_tensor(values), persistent=False)

        tops = settings.gap_choices
        extra = (min(tops), max(tops)) * (settings.practice_extremes - 1) if practice else ()
        self.gap_choices = table(tops + extra)
        self.wing_images = table(WING_IMAGES)
        self.overlaps = table(overlap_table(self.sheets["bird"], self.sheets["pipe"]))
        if self.margin:
            near = nearness_table(self.sheets["bird"], self.sheets["pipe"], self.margin)
            self.nearness = table(near)
        # One entry for each pipe's upper half, then one for each lower half.
        self.half_image = table([0] * pipes + [1] * pipes)
        self.half_dx = table([index * settings.pipe_spacing for index in range(pipes)] * 2)
        self.half_dy = table([[-PIPE_HEIGHT], [settings.gap_height]])
        # The values of pipe_x at which some pipe's centre has just reached the bird's.
        centred = settings.bird_x + BIRD_WIDTH // 2 - PIPE_WIDTH // 2 - self.half_dx[:pipes, None]
        self.scoring_x = table((centred - torch.arange(settings.pipe_speed)).flatten())
        self.ground_x = table(-(torch.arange(CLOCK_FRAMES) * settings.pipe_speed % GROUND_PATTERN))
        # Constants as tensors, which a GPU need not make anew in each step.
        self.zero, self.never = table(0), table(False)
        self.start_y, self.start_x = table(settings.start_y), table(settings.screen_width)
        self.bird_x, self.ground_y = table(settings.bird_x), table(settings.ground_y)
        self.point_reward = table(settings.point_reward)
        self.alive_reward = table(settings.alive_reward)

    def start(self, draws: Tensor) -> FlappyState:
        zero, bird_y, pipe_x = (
            number.expand(len(draws)) for number in (self.zero, self.start_y, self.start_x)
        )
        if self.varied:  # so that pipes fall on other pixels too
            odd = torch.arange(len(zero), device=zero.device) % 2
            pipe_x = pipe_x + odd * (draws[:, 0] >> 32) % self.settings.pipe_speed
        return FlappyState(bird_y, zero, pipe_x, self._gap_tops(draws), zero)

    def step(
        self, state: FlappyState, action: Tensor, draws: Tensor
    ) -> tuple[FlappyState, Outcome]:
        rules, before = self.settings, state
        speed = (state.speed + rules.gravity).clamp(max=rules.max_fall_speed)
        speed.masked_fill_(action == FLAP, -rules.flap_speed)
        bird_y = (state.bird_y + speed).clamp(min=0)

        pipe_x = state.pipe_x - rules.pipe_speed
        point = (pipe_x[:, None] == self.scoring_x).any(dim=1)
        gone = pipe_x <= -PIPE_WIDTH
        shifted = torch.cat([state.gap_tops[:, 1:], self._gap_tops(draws[:, :1])], dim=1)
        gap_tops = torch.where(gone[:, None], shifted, state.gap_tops)
        pipe_x = pipe_x.add(gone, alpha=rules.pipe_spacing)
        state = FlappyState(bird_y, speed, pipe_x, gap_tops, (state.clock + 1) % CLOCK_FRAMES)

        crash = self._hits_pipe(state) | (bird_y >= rules.ground_y - BIRD_HEIGHT)
        point.masked_fill_(crash, False)
        reward = torch.where(point, self.point_reward, self.alive_reward)
        reward.masked_fill_(crash, rules.crash_reward)
        if self.margin:  # only coming nearer costs, so a pass costs by its nearest point
            nearer = self._nearness(state).maximum(crash) - self._nearness(before)
            reward = reward - GRAZE_COST * nearer.clamp(min=0)
        return state, Outcome(reward, point, terminal=crash, timeout=self.never.expand_as(crash))

    def scene(self, state: FlappyState) -> Scene:
        x = self.ground_x[state.clock[:, None]]
        ground = Sprites("ground", self.zero.expand_as(x), x, self.ground_y.expand_as(x))
        birds = self._upright_and_tilted(state) if self.varied else (self._bird(state),)
        return Scene((self._pipes(state), ground, *birds))

    def _gap_tops(self, draws: Tensor) -> Tensor:
        return self.gap_choices[draws % len(self.gap_choices)]

    def _bird(self, state: FlappyState) -> Sprites:
        y = state.bird_y[:, None]
        return Sprites("bird", self.wing_images[state.clock[:, None]], self.bird_x.expand_as(y), y)

    def _upright_and_tilted(self, state: FlappyState) -> tuple[Sprites, Sprites]:
        """A game's number decides its look. The bird that it does not show is off the screen."""
        bird = self._bird(state)
        game = torch.arange(len(bird.y), device=bird.y.device)[:, None]
        tilted, shape, dive = game % 2, game // 2 % SHAPES, game // (2 * SHAPES) % 4 * 2
        speed = state.speed[:, None]
        tilt = (speed + 1 + dive * (speed == self.settings.max_fall_speed)).clamp(0, len(TILTS) - 1)
        away = self.screen[1]
        return (
            bird._replace(y=bird.y + away * tilted),
            Sprites("tilted", shape * len(TILTS) + tilt, bird.x, bird.y + away * (1 - tilted)),
        )

    def _pipes(self, state: FlappyState) -> Sprites:
        x = state.pipe_x[:, None] + self.half_dx
        y = (state.gap_tops[:, None] + self.half_dy).flatten(1)
        return Sprites("pipe", self.half_image.expand_as(x), x, y)

    def _nearness(self, state: FlappyState) -> Tensor:
        """0 outside the margin, rising to 1 at a pipe. Tilting birds count as their whole box."""
        image = self.wing_images[state.clock]
        if self.varied:
            image = torch.where(torch.arange(len(image), device=image.device) % 2 == 1, BOX, image)
        return self._look_up(self.nearness, state, image).amax(dim=1)

    def _hits_pipe(self, state: FlappyState) -> Tensor:
        return self._look_up(self.overlaps, state, self.wing_images[state.clock]).any(dim=1)

    def _look_up(self, table: Tensor, state: FlappyState, bird_image: Tensor) -> Tensor:
        """[N, pipe halves], from a table like `overlap_table`, with a rim of any height."""
        pipes, (rows, columns) = self._pipes(state), table.shape[2:]
        row = state.bird_y[:, None] - pipes.y + (rows - 1 + BIRD_HEIGHT - PIPE_HEIGHT) // 2
        column = self.settings.bird_x + BIRD_WIDTH - pipes.x
        place = row.clamp(0, rows - 1), column.clamp(0, columns - 1)
        return table[pipes.image, bird_image[:, None], *place]


def overlap_table(birds: Sheet, pipes: Sheet) -> Tensor:
    """bool [pipe image, bird image, dy + BIRD_HEIGHT, dx + BIRD_WIDTH]: whether they share a pixel.

    The bird's corner is at (dx, dy) from the pipe's. The table's rim is all false, so that offsets
    beyond it can be clamped.
    """
    bird, pipe = (torch.from_numpy(sheet[:, None, :, :, 3] > 0).float() for sheet in (birds, pipes))
    return nn.functional.conv2d(pipe, bird, padding=(BIRD_HEIGHT, BIRD_WIDTH)) > 0.5


def nearness_table(birds: Sheet, pipes: Sheet, margin: int) -> Tensor:
    """Like `overlap_table`, and `margin` higher at each end: 1 at an overlap, falling to 0.

    It falls as a cube, so that one very near pass costs more than several fairly near ones.
    """
    overlaps = overlap_table(np.concatenate([birds, np.full_like(birds[:1], 255)]), pipes).float()
    window = 2 * margin + 1, 1
    padded = nn.functional.pad(overlaps, (0, 0, 2 * margin, 2 * margin))
    within = nn.functional.avg_pool2d(padded, window, stride=1, divisor_override=1)
    return (within / (margin + 1)).clamp(max=1) ** 3
