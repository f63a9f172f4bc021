"""Flappy Bird's rules."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from game.contract import Game, Outcome
from game.flappy.settings import (
    BIRD_HEIGHT,
    BIRD_WIDTH,
    PIPE_HEIGHT,
    PIPE_WIDTH,
    FlappySettings,
)
from game.scene import Scene, Sheet, Sprites, load_sheet

FLAP = 1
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
    """

    actions = ("glide", "flap")

    def __init__(self, settings: FlappySettings) -> None:
        super().__init__()
        self.settings = settings
        self.screen = settings.screen
        self.sheets = {
            "pipe": load_sheet("pipe", 2),  # upper, lower
            "ground": load_sheet("ground"),
            "bird": load_sheet("bird", 3),
        }
        pipes = math.ceil((settings.screen_width + PIPE_WIDTH) / settings.pipe_spacing)
        self.draw_count = pipes

        def table(values: object) -> Tensor:
            return nn.Buffer(torch.as_tensor(values), persistent=False)

        self.gap_choices = table(settings.gap_choices)
        self.wing_images = table(WING_IMAGES)
        self.overlaps = table(overlap_table(self.sheets["bird"], self.sheets["pipe"]))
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
        return FlappyState(bird_y, zero, pipe_x, self._gap_tops(draws), zero)

    def step(
        self, state: FlappyState, action: Tensor, draws: Tensor
    ) -> tuple[FlappyState, Outcome]:
        rules = self.settings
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
        return state, Outcome(reward, point, terminal=crash, timeout=self.never.expand_as(crash))

    def scene(self, state: FlappyState) -> Scene:
        x = self.ground_x[state.clock[:, None]]
        ground = Sprites("ground", self.zero.expand_as(x), x, self.ground_y.expand_as(x))
        return Scene((self._pipes(state), ground, self._bird(state)))

    def _gap_tops(self, draws: Tensor) -> Tensor:
        return self.gap_choices[draws % len(self.gap_choices)]

    def _bird(self, state: FlappyState) -> Sprites:
        y = state.bird_y[:, None]
        return Sprites("bird", self.wing_images[state.clock[:, None]], self.bird_x.expand_as(y), y)

    def _pipes(self, state: FlappyState) -> Sprites:
        x = state.pipe_x[:, None] + self.half_dx
        y = (state.gap_tops[:, None] + self.half_dy).flatten(1)
        return Sprites("pipe", self.half_image.expand_as(x), x, y)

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
