"""What a few seeds can tell. With so few, a bootstrap interval is much too narrow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import trim_mean


class Spread(NamedTuple):
    middle: NDArray[np.float64]  # the interquartile mean (Agarwal et al. 2021)
    lowest: NDArray[np.float64]
    highest: NDArray[np.float64]


def spread(samples: ArrayLike) -> Spread:
    """Over the first axis, the runs."""
    runs = np.asarray(samples, float)
    return Spread(trim_mean(runs, 0.25), runs.min(axis=0), runs.max(axis=0))


def range_confidence(runs: int) -> float:
    """The probability that the median of all seeds lies between the lowest and the highest run."""
    return 1 - 2 * 0.5**runs  # it misses only if all runs fall on one side, whatever the shape
