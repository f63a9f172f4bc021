"""A fixed row of pipes in place of random ones, such as the row on which an agent crashes."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from game.arena import Arena
from game.errors import InputError
from game.flappy.rules import Flappy, FlappyState
from game.flappy.settings import Height
from game.rng import Rng, Stream
from game.settings import Settings, Whole


class Course(Settings):
    gap_tops: tuple[Height, ...] = Field(min_length=1)
    """Where each pipe's gap begins. After the last, the row starts over."""
    ties: tuple[tuple[Whole, Annotated[Whole, Field(ge=0, le=1)]], ...] = ()
    """Pairs of a move's number and its action, where rounding could have chosen either."""


class CourseRng(Rng):
    """For an arena of one game: draws a course's gaps in every episode."""

    def __init__(self, course: Course, arena: Arena[FlappyState]) -> None:
        super().__init__(0, Stream.TEST_GAMES)
        if not isinstance(getattr(arena, "game", None), Flappy):
            raise InputError("a course is for the game flappy")
        assert isinstance(arena.game, Flappy)
        if arena.frame_skip > 1:
            raise InputError("a course needs a frame_skip of 1")
        self.choices = arena.game.settings.gap_choices
        if strays := sorted({*course.gap_tops} - {*self.choices}):
            raise InputError(
                f"the course has a gap at {strays[0]}, but this game's are {self.choices}"
            )
        self.course, self.ended, self.pipe_x = course, arena.ended, arena.state.pipe_x
        self.used, self.expected_x, self.speed = 0, 0, arena.game.settings.pipe_speed

    def integers(self, *shape: int) -> Tensor:
        """A start takes a draw for each pipe. Later, only the first counts, if a pipe is added."""
        pipes, tops = shape[-1], self.course.gap_tops
        if self.ended:
            first, self.used, self.expected_x = 0, pipes, 10**6
        else:
            self.used += int(self.pipe_x) > self.expected_x  # the last step added a pipe
            first, self.expected_x = self.used, int(self.pipe_x) - self.speed
        draws = [self.choices.index(tops[(first + pipe) % len(tops)]) for pipe in range(pipes)]
        return torch.tensor([draws])
