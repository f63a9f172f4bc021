"""Lets Ctrl-C and the like stop work at a point where it can be saved."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK", "SIGUSR2"  # the last is Slurm's warning
T = TypeVar("T")


class _Abandoned(BaseException):
    pass


class Signals(list[int]):
    """The numbers of the signals that have come."""

    abandons = False

    def receive(self, number: int, _: object) -> None:
        self.append(number)
        if self.abandons:
            self.abandons = False
            raise _Abandoned

    def unless_stopped(self, work: Callable[[], T]) -> T | None:
        """Does work that changes nothing, and so can be dropped as soon as a signal comes."""
        with suppress(_Abandoned):
            try:
                self.abandons = True
                if not self:
                    return work()
            finally:
                self.abandons = False
        return None


@contextmanager
def caught_signals() -> Iterator[Signals]:
    caught = Signals()
    numbers = [number for number in signal.Signals if number.name in NAMES]
    on_main_thread = threading.current_thread() is threading.main_thread()
    earlier = {
        number: signal.signal(number, caught.receive)
        for number in numbers
        if on_main_thread and signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield caught
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
