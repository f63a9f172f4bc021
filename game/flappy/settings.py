"""Flappy Bird's numbers. Lengths are in pixels, speeds in pixels a frame, and y grows downwards."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from game.settings import Real, Settings, Whole

BIRD_WIDTH, BIRD_HEIGHT = 34, 24
PIPE_WIDTH, PIPE_HEIGHT = 52, 404
GROUND_HEIGHT = 108
LEVELS = {"classic": (100, range(100, 171, 10)), "hard": (85, range(80, 221, 20))}

Height = Annotated[Whole, Field(ge=0, le=PIPE_HEIGHT)]
Speed = Annotated[Whole, Field(ge=1, le=BIRD_HEIGHT)]
Reward = Annotated[Real, Field(ge=-1e6, le=1e6)]


class FlappySettings(Settings):
    """Flappy Bird's rules."""

    level: Literal["classic", "hard"] = "classic"
    """The hard level has narrower gaps, at heights further apart."""
    gap: Height | None = None
    """The height of the gap, in place of the level's."""
    gap_tops: tuple[Height, ...] = ()
    """Where a gap may begin, drawn evenly, in place of the level's."""
    screen_width: Whole = Field(288, ge=100, le=288)
    """The first pipe starts here."""
    ground_y: Height = 404
    """Where the ground begins. The screen is 108 higher."""
    bird_x: Whole = Field(57, ge=0)
    """The bird's left edge."""
    start_y: Height = 244
    """The bird's top edge at the start."""
    flap_speed: Speed = 9
    """The upward speed that a flap sets."""
    gravity: Speed = 1
    """Downward speed gained in a frame without a flap."""
    max_fall_speed: Speed = 10
    """The fastest fall."""
    pipe_speed: Speed = 4
    """How fast the pipes move left."""
    pipe_spacing: Whole = Field(144, ge=PIPE_WIDTH, le=1000)
    """From one pipe's left edge to the next one's."""
    point_reward: Reward = 1.0
    """For passing a pipe."""
    crash_reward: Reward = -1.0
    """For a crash."""
    alive_reward: Reward = 0.1
    """For any other frame."""
    practice_margin: Whole = Field(0, ge=0, le=PIPE_HEIGHT)
    """In training only, coming within this many pixels above or below a pipe lowers the reward."""
    practice_extremes: Whole = Field(1, ge=1, le=100)
    """In training only, the highest and the lowest gap are each drawn this many times as often."""
    practice_variety: bool = False
    """In training only, half the games draw other birds, which tilt, and shift the pipes a bit."""

    @property
    def screen(self) -> tuple[int, int]:
        return self.screen_width, self.ground_y + GROUND_HEIGHT

    @property
    def gap_height(self) -> int:
        return LEVELS[self.level][0] if self.gap is None else self.gap

    @property
    def gap_choices(self) -> tuple[int, ...]:
        return self.gap_tops or tuple(LEVELS[self.level][1])

    @model_validator(mode="after")
    def _fits_the_screen(self) -> Self:
        if self.gap_height < BIRD_HEIGHT:
            raise ValueError(f"gap is smaller than the bird, which is {BIRD_HEIGHT} high")
        if max(self.gap_choices) + self.gap_height > self.ground_y:
            raise ValueError("the lowest of gap_tops, plus gap, lies below ground_y")
        if self.start_y + BIRD_HEIGHT >= self.ground_y:
            raise ValueError("start_y puts the bird on or below ground_y")
        if self.bird_x + BIRD_WIDTH > self.screen_width:
            raise ValueError("bird_x puts the bird beyond screen_width")
        return self
