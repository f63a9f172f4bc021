"""The training loop: ticks, and between them checks, logging and saving."""

import random
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

import numpy as np
import psutil
import torch

from dqn.core.losses import Histogram
from dqn.core.trainer import Trainer
from dqn.system.progress import progress_bar
from dqn.system.shell import command
from dqn.system.signals import caught_signals
from dqn.task.agent import FINAL_FILE, save_agent
from dqn.training import config_file, run_folder
from dqn.training.checks import Check
from dqn.training.metrics import MetricsLog
from dqn.training.run_folder import Held, Record
from dqn.training.state import stored_state
from game.errors import InputError, Stopped

MOST_TIME_SPENT_SAVING = 0.04
T = TypeVar("T")


class Loop:
    """Only saving goes by the clock. All else goes by frames, so that a resume repeats it."""

    def __init__(self, trainer: Trainer, held: Held, record: Record, checks: list[Check]) -> None:
        self.trainer, self.held, self.record, self.checks = trainer, held, record, checks
        self.config, self.ends_early = record.config, False
        self.has_users_parts = bool(self.config.origins())
        self.metrics = MetricsLog(held.path, trainer.frames, record.metrics_bytes)
        self.metrics.write_settings(self.config.recipe() | {"seed": self.config.seed})
        self.started = time.monotonic() - record.seconds
        self.lap = time.monotonic(), trainer.frames
        self.next_save = time.monotonic() + self.config.save_every_seconds

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def run(self, save_first: bool = False) -> None:
        trainer = self.trainer
        self.bar = progress_bar(initial=trainer.frames, total=self.config.frames, unit=" frames")
        with closing(self.metrics), caught_signals() as self.signals, self.bar:
            if save_first:
                self._save()
            config_file.write(self.held.path, self.record)
            while work := self._next_work():
                try:
                    work(self)
                except torch.OutOfMemoryError:
                    resume = self._resume("--device", "cpu")
                    raise InputError(
                        f"the GPU ran out of memory; carry on with: {resume}"
                    ) from None
                if not self._next_work():
                    self._save(last=True)
                elif self.signals:
                    self._save()
                    message = f"Saved at frame {trainer.frames:,}. Carry on with: {self._resume()}"
                    raise Stopped(message, self.signals[0])
                elif time.monotonic() >= self.next_save:
                    self._save()

    def has_reached(self, every_frames: int) -> bool:
        """Whether the last tick reached a multiple of this, or the end of the budget."""
        return self.trainer.reached(every_frames) or self.config.is_spent_at(self.trainer.frames)

    def off_the_clock(self, work: Callable[[], T]) -> T | None:
        """For work that changes nothing. A signal cuts it short, and the result is then None."""
        self._require_sound()
        began, result = time.monotonic(), self.signals.unless_stopped(work)
        self.lap = self.lap[0] + time.monotonic() - began, self.lap[1]
        return result

    def note(self, **progress: Any) -> None:
        self.record = self.record.model_copy(update=progress)

    def log(self, more: dict[str, float]) -> dict[str, float]:
        """Adds a point to the curves."""
        self._require_sound()
        trainer, now, (then, frames_then) = self.trainer, time.monotonic(), self.lap
        curves = {
            **{f"train/{name}": mean for name, mean in trainer.meters.take_means().items()},
            "train/epsilon": self.config.epsilon_at(trainer.frames),
            "train/learning_rate": self.config.learning_rate_at(trainer.frames),
            "speed/frames_per_second": (trainer.frames - frames_then) / max(now - then, 1e-9),
            "speed/seconds": self.seconds,
            "speed/memory_mb": psutil.Process().memory_info().rss / 1e6,
            **more,
        }
        layers = (dict(m.named_parameters(recurse=False)) for m in trainer.learner.online.modules())
        first_layer = {f"weights/first_layer_{k}": v for k, v in next(filter(None, layers)).items()}
        self.metrics.write(trainer.frames, curves, first_layer)
        self.lap = time.monotonic(), trainer.frames
        return curves

    def save_agent(self, name: str) -> None:
        network, frames = self.trainer.learner.average, self.trainer.frames
        save_agent(self.held.path / name, self.config, network, frames, self.config.seed)

    def _next_work(self) -> Callable[["Loop"], None] | None:
        if self.ends_early or (self.record.solved and self.config.stop_when_solved):
            return None
        if due := next((check for check in self.checks if check.is_due(self)), None):
            return due.run
        return None if self.config.is_spent_at(self.trainer.frames) else Loop._tick

    def _tick(self) -> None:
        trainer, config = self.trainer, self.config
        if self.has_users_parts:  # which may draw from the global generators
            seed = hash((config.seed, trainer.frames)) % 2**32
            torchs = torch.default_generator if trainer.played.is_cpu else torch
            for set_seed in random.seed, np.random.seed, torchs.manual_seed:
                set_seed(seed)
        trainer.tick()
        if trainer.reached(config.restock_every_frames):
            trainer.environment.arena.restock()
        self.bar.update(config.games)
        logs_anyway = self.has_reached(config.evaluate_every_frames)
        if trainer.reached(config.log_every_frames) and not logs_anyway:
            self.log({})

    def _save(self, last: bool = False) -> None:
        self._require_sound()
        began = time.monotonic()
        self.note(seconds=self.seconds, metrics_bytes=self.metrics.sync())
        if last:
            self.save_agent(FINAL_FILE)  # before the state that says it exists
        needs_replay = not last or self.ends_early or self.config.keep_replay
        state = stored_state(self.trainer, needs_replay and self.trainer.replay_rows > 0)
        run_folder.write_state(self.held.path, self.record, state)
        now = time.monotonic()
        pause = (now - began) / MOST_TIME_SPENT_SAVING
        self.next_save = now + max(self.config.save_every_seconds, pause)

    def _require_sound(self) -> None:
        learner, frames = self.trainer.learner, self.trainer.frames
        tensors = *self.trainer.meters.buffers(), *learner.online.parameters()
        if not torch.stack([tensor.sum().isfinite() for tensor in tensors]).all():
            resume = self._resume("--learning-rate", f"{self.config.learning_rate / 10:g}")
            raise InputError(
                f"the loss is no longer finite at frame {frames:,}; "
                f"the last good save is kept, so try: {resume}"
            )
        if type(learner.loss) is Histogram:
            targets, centres = learner.loss.latest_targets, learner.loss.centres
            margin = (centres[-1] - centres[0]) / 4
            if ((targets < centres[0] - margin) | (targets > centres[-1] + margin)).any():
                raise InputError(
                    f"targets from {targets.min():.3g} to {targets.max():.3g} do not fit the bins, "
                    f"{centres[0]:.3g} to {centres[-1]:.3g}; give --value-range LOW HIGH, or use "
                    "--loss adaptive-histogram"
                )

    def _resume(self, *flags: str) -> str:
        return command("train", "--resume", self.held.path, *flags)
