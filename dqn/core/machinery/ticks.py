"""Counts frames, decides how many updates are due, and runs a tick in the fastest way."""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from dqn.core.machinery.capture import captured
from dqn.core.machinery.threads import side_by_side
from game.arena import Step
from game.rng import drawing_ahead


class Ticks(nn.Module):
    """The base of `Trainer`, which has the parts that are named here."""

    settings: Any
    environment: Any
    replay: Any
    schedules: Any
    learner: Any
    act: Callable[[], None]
    step: Callable[[], Step]
    learn: Callable[[], None]
    store: Callable[[Step], None]

    def __init__(self) -> None:
        super().__init__()
        self.played = nn.Buffer(torch.zeros((), dtype=torch.int64))  # frames
        self.frames = self.replay_rows = 0  # the host's copies; reading a GPU's would make it wait
        self.capturable = True  # whether every part can run as a graph
        self.overlaps = False  # whether it pays, and is safe, to play beside learning
        self.works: dict[int, Callable[[], None]] = {}  # by the number of updates
        self.register_load_state_dict_post_hook(Ticks._read_counters)

    def tick(self) -> None:
        """One step of every game, and the updates that have become due."""
        games, period = self.settings.games, self.settings.frames_per_update
        needed = self.settings.warmup_rows
        updates = (self.frames % period + games) // period if self.replay_rows >= needed else 0
        self.schedules.set(self.frames, self.frames + games)
        if updates not in self.works:
            self.works[updates] = self.work(updates)
        self.works[updates]()
        self.frames += games
        self.replay_rows += 1

    def reached(self, every_frames: int) -> bool:
        """Whether the last tick reached a multiple of `every_frames`."""
        return self.frames % every_frames < self.settings.games

    def close(self) -> None:
        """The works refer back to this, and would keep replay's memory from being freed."""
        self.works.clear()
        self.environment.arena.close()

    def _read_counters(self, *_: object) -> None:
        self.frames, self.replay_rows = int(self.played), int(self.replay.added)

    def work(self, updates: int) -> Callable[[], None]:
        act, learn = self.act, self.learn

        def work() -> None:
            if self.overlaps and updates and torch.get_num_threads() > 1:
                self._play_beside_learning(updates)
            else:
                act()
                step = self.step()
                for _ in range(updates):
                    learn()
                self.store(step)
            self.played.add_(self.settings.games)

        if not self.capturable:
            return work
        if not self.environment.needs_host:
            return captured(drawing_ahead(work, self), self.played.device)
        act, learn = (captured(each, self.played.device) for each in (act, learn))  # the host steps
        return work

    def _play_beside_learning(self, updates: int) -> None:
        """Gives the same result as doing one thing after the other.

        No weight changes until the games have acted, and nothing is stored until the last update
        has finished with replay, which it has when its gradients begin to flow.
        """
        has_acted, replay_is_free = threading.Event(), threading.Event()
        updates_left = updates

        def at_the_first_gradient(_: object) -> None:
            if updates_left == 1:
                replay_is_free.set()

        def before_the_optimiser(*_: object) -> None:
            has_acted.wait()

        def play() -> None:
            try:
                self.act()
            finally:
                has_acted.set()
            step = self.step()
            replay_is_free.wait()
            self.store(step)

        def learn() -> None:
            nonlocal updates_left
            try:
                while updates_left:
                    self.learn()
                    updates_left -= 1
            finally:
                replay_is_free.set()

        with (
            self.learner.online.head.bias.register_hook(at_the_first_gradient),
            self.learner.optimiser.register_forward_pre_hook(before_the_optimiser),
        ):
            side_by_side(play, learn)  # some games work only on the main thread
