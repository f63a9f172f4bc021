"""Writes curves to TensorBoard and to a plain file, on one rising axis of frames."""

import json
import logging
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter, summary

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
        self.events = _new_event_file(folder).open("ab")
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

    def write_settings(self, settings: Mapping[str, Any]) -> None:
        """For the HParams tab."""
        plain = {k: v if isinstance(v, int | float) else str(v)[:200] for k, v in settings.items()}
        self._event(summary=summary.hparams(plain, {})[1])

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


def _new_event_file(folder: Path) -> Path:
    """`SummaryWriter` begins it, since that is how trackers such as W&B learn of a folder."""
    earlier = sorted(folder.glob("events.out.tfevents.*"))
    SummaryWriter(str(folder.absolute()), filename_suffix=f".{len(earlier)}").close()
    (new,) = {*folder.glob("events.out.tfevents.*")} - {*earlier}
    # TensorBoard reads files in order of name, and clocks differ between a cluster's machines.
    return new.rename(f"{earlier[-1]}.1") if earlier and new < earlier[-1] else new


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
