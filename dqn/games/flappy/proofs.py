"""Proofs between ticks, whose crashes the drills then practise."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import torch
from pydantic import Field

from dqn.games.flappy.drills import Drills
from dqn.games.flappy.walk import Walk, widening_walks
from dqn.system.devices import Hardware
from dqn.task.agent import BEST_FILE, copy_of
from dqn.training.checks import Check
from game.settings import Frames, Settings

if TYPE_CHECKING:
    from dqn.training.config import Config
    from dqn.training.loop import Loop


class ProofSettings(Settings):
    """Proofs in training, for Flappy Bird."""

    prove_every_frames: Frames = Field(0, frozen=True)
    """Frames between proofs; a quarter of the games then practise their crashes. 0 is never."""
    prove_after_frames: Frames = 0
    """No proof is tried before this frame."""


class Proofs(Check):
    def __init__(self, config: Config) -> None:
        self.settings = ProofSettings.take(dict(config))

    def is_due(self, loop: Loop) -> bool:
        first = max(loop.record.proofs_to_frame + 1, self.settings.prove_after_frames)
        return loop.trainer.frames >= first and loop.has_reached(self.settings.prove_every_frames)

    def run(self, loop: Loop) -> None:
        if not (walk := loop.off_the_clock(lambda: self._walk(loop))):
            return
        drills = loop.trainer.start_rules["drills"]
        assert isinstance(drills, Drills)
        loop.note(solved=walk.proved, proofs_to_frame=loop.trainer.frames)
        if walk.proved:
            loop.save_agent(BEST_FILE)
            loop.note(best_floor=sys.float_info.max)  # no mere evaluation can replace it
        elif walk.crashes:
            drills.add(walk)
        counts = {"proof/states": walk.states, "proof/crashes": len(walk.crashes)}
        loop.metrics.write(loop.trainer.frames, {**counts, "speed/seconds": loop.seconds}, {})

    def _walk(self, loop: Loop) -> Walk:
        hardware = Hardware(loop.trainer.played.device, torch.float32)
        network = copy_of(loop.trainer.learner.average, loop.config, hardware)
        for walk in widening_walks(loop.config, network):
            found = f"{walk.states:,} states, {len(walk.crashes)} crashes"
            loop.bar.set_postfix_str(f"proving: {found}", refresh=False)
            loop.bar.update(0)
        return walk
