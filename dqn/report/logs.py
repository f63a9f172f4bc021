"""Reads what a run has logged."""

import json
import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dqn.storage.metrics import METRICS_FILE

log = logging.getLogger(__name__)


class Histogram(NamedTuple):
    frames: int
    edges: NDArray[np.float64]
    counts_below: NDArray[np.float64]  # each edge


def read_rows(folder: Path) -> list[dict[str, float]]:
    """Leaves out a last line that is still being written, and any that are damaged."""
    path, rows = folder / METRICS_FILE, []
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], 1):
        try:
            row = json.loads(line)
            rows.append({**row, "frames": row["frames"]})
        except (ValueError, TypeError, KeyError):
            log.warning("Left out line %d of %s, which is damaged.", number, path)
    return rows


def read_histograms(folder: Path) -> dict[str, list[Histogram]]:
    events = EventAccumulator(str(folder), {"histograms": 0}).Reload()
    found: dict[str, list[Histogram]] = {}
    for tag in events.Tags()["histograms"]:
        for event in events.Histograms(tag):
            value = event.histogram_value
            edges = np.clip([value.min, *value.bucket_limit], value.min, value.max)
            histogram = Histogram(event.step, edges, np.cumsum([0, *value.bucket]))
            found.setdefault(tag, []).append(histogram)
    return found
