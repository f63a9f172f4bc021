"""Observations that are not pictures, as numbers. Also a space as JSON, for an agent's file."""

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from game.errors import InputError

Space = spaces.Space[Any]
MOST_NUMBERS = 100_000


def described(space: Space) -> Any:
    """Plain values, without the parts that hold no numbers, such as a mission's text."""
    if isinstance(space, spaces.Dict):
        parts = {key: described(part) for key, part in space.items()}
        kept = {key: part for key, part in parts.items() if part}
        return {"dict": kept} if kept else None
    if isinstance(space, spaces.Tuple):
        return {"tuple": items} if all(items := [*map(described, space)]) else None
    if isinstance(space, spaces.Discrete):
        return {"discrete": [int(space.n), int(space.start)]}
    if isinstance(space, spaces.MultiDiscrete):
        return {"multi": [space.nvec.tolist(), space.start.tolist()]}
    if isinstance(space, spaces.MultiBinary):
        return {"box": [[*space.shape], "uint8", "0", "1"]}
    if isinstance(space, spaces.Box):
        bounds = (repr(float(bound)) for bound in (space.low.min(), space.high.max()))
        return {
            "box": [
                [*space.shape],
                "uint8" if space.dtype in (bool, np.uint8) else "float32",
                *bounds,
            ]
        }
    return None


def space_of(text: str) -> Space:
    def build(values: Any) -> Space:
        ((kind, given),) = values.items()
        match kind:
            case "dict":
                return spaces.Dict({key: build(part) for key, part in given.items()})
            case "tuple":
                return spaces.Tuple([*map(build, given)])
            case "discrete":
                return spaces.Discrete(given[0], start=given[1])
            case "multi":
                return spaces.MultiDiscrete(given[0], start=given[1])
        shape, dtype, low, high = given
        if math.prod(shape) > 10**8:
            raise ValueError("it is too large")
        return spaces.Box(
            float(low), float(high), shape, np.uint8 if dtype == "uint8" else np.float32
        )

    try:
        return build(json.loads(text))
    except (ValueError, TypeError, LookupError, AttributeError, AssertionError) as error:
        raise InputError(f"gym.space is damaged: {error}") from None


def shape_of(space: Space) -> tuple[int, ...]:
    """A grid is (channels, rows, columns), and anything else one vector."""
    if (size := spaces.flatdim(space)) > MOST_NUMBERS:
        raise InputError(f"an observation has {size:,} numbers, and the limit is {MOST_NUMBERS:,}")
    if not isinstance(space, spaces.Box) or len(space.shape) != 3:
        return (size,)
    return space.shape if _has_channels_first(space) else (space.shape[2], *space.shape[:2])


def numbers_reader(space: Space) -> Callable[[Any], np.ndarray]:
    """A `Discrete` becomes one-hot."""
    shape = shape_of(space)

    def read(observation: Any) -> np.ndarray:
        try:
            numbers = np.asarray(spaces.flatten(space, observation), np.float32)
            if len(shape) == 3 and not _has_channels_first(space):
                return np.ascontiguousarray(numbers.reshape(space.shape or ()).transpose(2, 0, 1))
            return numbers.reshape(shape)
        except (ValueError, TypeError, LookupError):
            raise InputError(
                f"the observation {observation!r:.60} is not in {space!s:.80}"
            ) from None

    return read


def _has_channels_first(space: Space) -> bool:
    first, middle, last = space.shape or ()
    return first != middle == last


class Newest(nn.Module):
    """The network gets only the newest frame of a stack of numbers."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, stacks: Tensor) -> Tensor:
        if stacks.shape[2:] != self.shape:
            raise InputError(
                "the network takes stored stacks; for observations, use agent.q_values"
            )
        return stacks[:, -1].to(torch.float32)
