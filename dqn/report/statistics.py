"""The interquartile mean and its interval, as Agarwal et al. (2021) advise for few runs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2_000


class Estimate(NamedTuple):
    value: NDArray[np.float64]
    low: NDArray[np.float64]  # NaN with a single run
    high: NDArray[np.float64]


def estimate(samples: ArrayLike) -> Estimate:
    """Over the first axis, the runs, with a 95% percentile bootstrap interval."""
    runs = np.asarray(samples, float)
    value = interquartile_mean(runs)
    if len(runs) < 2:
        return Estimate(value, value * np.nan, value * np.nan)
    drawn = runs[np.random.default_rng(0).integers(len(runs), size=(len(runs), RESAMPLES))]
    return Estimate(value, *np.quantile(interquartile_mean(drawn), [0.025, 0.975], axis=0))


def interquartile_mean(runs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Drops the lowest and the highest quarter of the runs, rounded down."""
    dropped = len(runs) // 4
    return np.sort(runs, axis=0)[dropped : len(runs) - dropped].mean(axis=0)
