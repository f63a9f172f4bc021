"""The training loop: ticks, and between them logging, evaluating and saving."""

import sys
import time
from contextlib import closing
from typing import Any, Self

import psutil
import torch
from tqdm import tqdm

from dqn.agent import BEST_FILE, FINAL_FILE, save_agent
from dqn.evaluation import evaluate
from dqn.progress import progress_bar
from dqn.proof.walk import widening_walks
from dqn.shell import command
from dqn.signals import Signals, caught_signals
from dqn.storage import config_file, run_folder
from dqn.storage.metrics import MetricsLog
from dqn.storage.run_folder import Held, Record
from dqn.trainer import Trainer
from game.dice import Stream
from game.errors import InputError, Stopped

MOST_TIME_SPENT_SAVING = 0.04


class Loop:
    """Only saving goes by the clock. All else goes by frames, so that a resume repeats it."""

    def __init__(self, trainer: Trainer, held: Held, record: Record) -> None:
        self.trainer, self.held, self.record = trainer, held, record
        self.folder = folder = held.path
        self.config = record.config
        self.metrics = MetricsLog(folder, trainer.frames, record.metrics_bytes)
        self.started = time.monotonic() - record.seconds
        self.lap = time.monotonic(), trainer.frames
        self.next_save = time.monotonic() + self.config.save_every_seconds

    @property
    def finished(self) -> bool:
        spent = self.trainer.budget_spent and not (self._proof_is_due or self.record.evaluation_due)
        return spent or (self.record.solved and self.config.stop_when_solved)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def run(self, save_first: bool = False) -> Self:
        trainer, config = self.trainer, self.config
        bar = progress_bar(initial=trainer.frames, total=config.frames, unit=" frames")
        with closing(self.metrics), caught_signals() as signals, bar:
            if save_first:
                self._save()
            config_file.write(self.folder, self.record)
            while not self.finished:
                try:
                    if self.record.evaluation_due:
                        self._evaluate(bar, signals)
                    elif self._proof_is_due:
                        self._prove(bar, signals)
                    else:
                        self._tick(bar)
                except torch.OutOfMemoryError:
                    resume = command("train", "--resume", self.folder, "--device", "cpu")
                    raise InputError(
                        f"the GPU has run out of memory; carry on from the last save with: {resume}"
                    ) from None

                if self.finished:
                    self._save()
                elif signals:
                    self._save()
                    resume = command("train", "--resume", self.folder)
                    message = f"Saved at frame {trainer.frames:,}. Carry on with: {resume}"
                    raise Stopped(message, signals[0])
                elif time.monotonic() >= self.next_save:
                    self._save()
        return self

    def _tick(self, bar: "tqdm[Any]") -> None:
        trainer, config = self.trainer, self.config
        trainer.tick()
        bar.update(config.games)
        if trainer.budget_spent or trainer.reached(config.evaluate_every_frames):
            self.record = self.record.model_copy(update={"evaluation_due": True})
        elif trainer.reached(config.log_every_frames):
            self._log(self._training_curves())

    @property
    def _proof_is_due(self) -> bool:
        trainer, every = self.trainer, self.config.prove_every_frames
        return (
            every > 0
            and trainer.frames > self.record.proofs_to_frame
            and trainer.frames >= self.config.prove_after_frames
            and (trainer.reached(every) or trainer.budget_spent)
        )

    def _prove(self, bar: "tqdm[Any]", signals: list[int]) -> None:
        """A signal cuts it short, and a resume then starts it again."""
        trainer = self.trainer
        network = self.config.make_network().to(trainer.hardware.device)
        network.load_state_dict(trainer.learner.average.state_dict())
        for walk in widening_walks(self.config, network):
            crashes = len(walk.crashes)
            bar.set_postfix_str(f"proving: {walk.states:,} states, {crashes} crashes", False)
            bar.update(0)
            if signals:
                return
        progress: dict[str, Any] = {"solved": walk.proved, "proofs_to_frame": trainer.frames}
        if walk.proved:
            self._save_agent(BEST_FILE)
            progress["best_floor"] = sys.float_info.max  # no mere evaluation can replace it
        elif walk.crashes and trainer.drills:
            trainer.drills.add(walk)
        self.record = self.record.model_copy(update=progress)
        counts = {"proof/states": walk.states, "proof/crashes": len(walk.crashes)}
        self.metrics.write(trainer.frames, {**counts, "speed/seconds": self.seconds}, {})
        self.lap = time.monotonic(), trainer.frames

    def _evaluate(self, bar: "tqdm[Any]", signals: Signals) -> None:
        """A signal cuts it short, and a resume then starts it again."""
        self._require_finite()
        config, began = self.config, time.monotonic()
        network, frames = self.trainer.learner.average, config.frames_in_an_evaluation
        skill = signals.unless_stopped(
            lambda: evaluate(network, config, frames, config.seed, Stream.SELECTION_GAMES)
        )
        if not skill:
            return
        self.lap = self.lap[0] + time.monotonic() - began, self.lap[1]
        # Evaluations are short, and the highest of many is mostly luck. So the newest agent is the
        # best unless an earlier one has been shown, with confidence, to be better.
        floor = skill.floor if self.record.best_floor is None else self.record.best_floor
        if skill.estimate >= floor:
            self._save_agent(BEST_FILE)
        progress = {"best_floor": max(floor, skill.floor), "solved": skill.perfect}
        progress["evaluation_due"] = False
        self.record = self.record.model_copy(update=progress)
        curves = self._training_curves()
        self._log(curves | {f"skill/{name}": value for name, value in skill.curves.items()})
        bar.set_postfix_str(skill.headline, refresh=False)

    def _training_curves(self) -> dict[str, float]:
        self._require_finite()
        trainer, now, (then, frames_then) = self.trainer, time.monotonic(), self.lap
        return {
            **{f"train/{name}": mean for name, mean in trainer.meters.take_means().items()},
            "train/epsilon": trainer.epsilon(trainer.frames),
            "train/learning_rate": trainer.learning_rate(trainer.frames),
            "speed/frames_per_second": (trainer.frames - frames_then) / max(now - then, 1e-9),
            "speed/seconds": self.seconds,
            "speed/memory_mb": psutil.Process().memory_info().rss / 1e6,
        }

    def _log(self, curves: dict[str, float]) -> None:
        first_layer = self.trainer.learner.online.layers()[0]
        histograms = {f"first_layer/{name}": p for name, p in first_layer.named_parameters()}
        self.metrics.write(self.trainer.frames, curves, histograms)
        self.lap = time.monotonic(), self.trainer.frames

    def _save_agent(self, name: str) -> None:
        trainer = self.trainer
        self.folder, network = self.held.path, trainer.learner.average
        save_agent(self.folder / name, self.config, network, trainer.frames, self.config.seed)

    def _save(self) -> None:
        self._require_finite()
        self.folder, trainer, began = self.held.path, self.trainer, time.monotonic()
        progress = {"seconds": self.seconds, "metrics_bytes": self.metrics.sync()}
        if self.finished:
            self._save_agent(FINAL_FILE)  # before the state that says it exists
        spent = self.finished and not self.config.keep_replay
        whole = trainer.replay_rows_added and not spent
        state = trainer.state_dict() if whole else trainer.state_without_replay()
        run_folder.write_state(self.folder, self.record.model_copy(update=progress), state)
        now = time.monotonic()
        pause = (now - began) / MOST_TIME_SPENT_SAVING
        self.next_save = now + max(self.config.save_every_seconds, pause)

    def _require_finite(self) -> None:
        trainer = self.trainer
        tensors = *trainer.meters.buffers(), *trainer.learner.state_dict().values()
        if not torch.stack([tensor.sum().isfinite() for tensor in tensors]).all():
            rate = f"{self.config.learning_rate / 10:g}"
            resume = command("train", "--resume", self.folder, "--learning-rate", rate)
            raise InputError(
                f"the cost is no longer finite at frame {trainer.frames:,}; "
                f"the last good save is kept, so try: {resume}"
            )
