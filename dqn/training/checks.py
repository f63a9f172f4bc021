"""Work between ticks. The loop runs each check that is due, and knows none of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from dqn.task.agent import BEST_FILE, KEPT_FOLDER
from game.rng import Stream

if TYPE_CHECKING:
    from dqn.training.loop import Loop

Callback = Callable[[int, dict[str, float]], object]  # gets the frame and the logged values


class Check(ABC):
    """A signal may cut one short. It must then still be due, so that a resume starts it again."""

    @abstractmethod
    def is_due(self, loop: Loop) -> bool: ...

    @abstractmethod
    def run(self, loop: Loop) -> None: ...


class Evaluation(Check):
    """Measures the agent's skill, and keeps the best agent."""

    def __init__(self, callback: Callback | None) -> None:
        self.callback = callback

    def is_due(self, loop: Loop) -> bool:
        done = loop.record.evaluated_to_frame or 0
        return loop.has_reached(loop.config.evaluate_every_frames) and loop.trainer.frames > done

    def run(self, loop: Loop) -> None:
        config, network, frame = loop.config, loop.trainer.learner.average, loop.trainer.frames
        frames, stream = config.frames_in_an_evaluation, Stream.SELECTION_GAMES
        skill = loop.off_the_clock(lambda: config.evaluate(network, frames, config.seed, stream))
        if not skill:
            return
        # Evaluations are short, and the highest of many is mostly luck. So the newest agent is the
        # best unless an earlier one has been shown, with confidence, to be better.
        floor = skill.floor if loop.record.best_floor is None else loop.record.best_floor
        if skill.estimate >= floor:
            loop.save_agent(BEST_FILE)
        loop.note(
            best_floor=max(floor, skill.floor), solved=skill.perfect, evaluated_to_frame=frame
        )
        logged = loop.log({f"skill/{name}": value for name, value in skill.curves.items()})
        loop.bar.set_postfix_str(skill.headline, refresh=False)
        if self.callback and self.callback(frame, logged):
            loop.ends_early = True


class Keeping(Check):
    """Keeps the agent at several ages."""

    def is_due(self, loop: Loop) -> bool:
        every, done = loop.config.keep_every_frames, loop.record.kept_to_frame
        return every > 0 and loop.has_reached(every) and loop.trainer.frames > done

    def run(self, loop: Loop) -> None:
        loop.save_agent(f"{KEPT_FOLDER}/{loop.trainer.frames}.safetensors")
        loop.note(kept_to_frame=loop.trainer.frames)
