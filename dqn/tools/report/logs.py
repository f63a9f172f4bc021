"""Reads the histograms that a run has logged."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


class Histogram(NamedTuple):
    frames: int
    edges: NDArray[np.float64]
    counts_below: NDArray[np.float64]  # each edge


def read_histograms(folder: Path) -> dict[str, list[Histogram]]:
    """By the name of the first layer's tensor."""
    events = EventAccumulator(str(folder), {"histograms": 0}).Reload()
    found: dict[str, list[Histogram]] = {}
    for tag in events.Tags()["histograms"]:
        for event in events.Histograms(tag):
            value = event.histogram_value
            edges = np.clip([value.min, *value.bucket_limit], value.min, value.max)
            histogram = Histogram(event.step, edges, np.cumsum([0, *value.bucket]))
            found.setdefault(tag.rpartition("first_layer")[2][1:], []).append(histogram)
    return found
