"""Writes curves to TensorBoard and to a plain file, on one rising axis of frames."""

import json
import logging
import os
import socket
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch import Tensor
from torch.utils.tensorboard import summary

from dqn.system.atomic import sync

METRICS_FILE = "metrics.jsonl"
log = logging.getLogger(__name__)


class MetricsLog:
    """Opening it discards whatever was logged after the save that training carries on from.

    Events are written here and not by `SummaryWriter`, whose background thread cannot be synced
    with a save and answers a full disk with a traceback.
    """

    def __init__(self, folder: Path, frames: int = 0, kept_bytes: int = 0) -> None:
        self.lines = (folder / METRICS_FILE).open("ab+")
        self.lines.seek(0)
        self.lines.truncate(self.lines.read(kept_bytes).rfind(b"\n") + 1)  # only whole lines
        # TensorBoard reads files in order of name, and clocks differ between a cluster's machines.
        number = len(list(folder.glob("events.out.tfevents.*")))
        self.events = (folder / f"events.out.tfevents.{number:06}.{socket.gethostname()}").open(
            "ab"
        )
        self._event(file_version="brain.Event:2")
        # Readers ignore a run's first start, and take each later one as an order to purge.
        self._event(step=frames + 1, session_log=SessionLog(status=SessionLog.START))

    def write(
        self, frames: int, scalars: Mapping[str, float], histograms: Mapping[str, Tensor]
    ) -> None:
        for tag, value in scalars.items():
            self._event(step=frames, summary=summary.scalar(tag, value))
        for tag, values in histograms.items():
            self._event(step=frames, summary=summary.histogram(tag, values.numpy(force=True), 64))
        self.lines.write(json.dumps({"frames": frames, **scalars}).encode() + b"\n")
        self.lines.flush()
        self.events.flush()

    def sync(self) -> int:
        """Makes all that is logged durable, and returns the `kept_bytes` to resume with."""
        for file in self.lines, self.events:
            file.flush()
            sync(file.fileno())
        return os.fstat(self.lines.fileno()).st_size

    def close(self) -> None:
        with self.lines, self.events:
            pass

    def _event(self, **fields: Any) -> None:
        RecordWriter(self.events).write(Event(wall_time=time.time(), **fields).SerializeToString())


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
