"""Runs jobs on this machine, each in a process of its own."""

import signal
import subprocess
import time
from collections import deque
from collections.abc import Iterator

import psutil
import torch

from dqn.system import cards
from dqn.system.shell import python_command
from dqn.system.signals import caught_signals
from dqn.tools.sweep.plan import Job
from game.errors import Stopped

BYTES_A_RUN = 1.5e9  # with torch loaded, and the default replay
TRAIN = "from dqn.__main__ import main; sys.exit(main())"
# On Windows, only Ctrl-Break can be sent to one process, if it has its own group, and be caught.
STOP = getattr(signal, "CTRL_BREAK_EVENT", signal.SIGTERM)
OWN_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


def slots(jobs: list[Job], count: int | None) -> list[dict[str, str]]:
    """The device settings of each run that may go at once: one a GPU, or else one a core."""
    wants_cards = any(job.settings.get("device") != "cpu" for job in jobs)
    if wants_cards and (devices := [f"cuda:{index}" for index in cards.working_for_others()]):
        return [{"device": devices[i % len(devices)]} for i in range(count or len(devices))]
    threads = max(int(job.settings.get("threads", 1)) for job in jobs)
    fitting = min(
        torch.get_num_threads() // threads, psutil.virtual_memory().available / BYTES_A_RUN
    )
    return [{"threads": "1"}] * (count or max(int(fitting), 1))


def run(jobs: list[Job], count: int | None) -> Iterator[Job]:
    """Yields each job as it ends, well or not. On a signal, every run saves before this stops."""
    waiting, free = deque(jobs), deque(slots(jobs, count))
    running: dict[subprocess.Popen[bytes], tuple[Job, dict[str, str]]] = {}
    with caught_signals() as signals:
        try:
            while (waiting or running) and not signals:
                while waiting and free:
                    job, slot = waiting.popleft(), free.popleft()
                    running[_start(job, slot)] = job, slot
                time.sleep(0.1)
                for process in [p for p in running if p.poll() is not None and not signals]:
                    job, slot = running.pop(process)
                    free.append(slot)
                    yield job
        finally:
            for process in running:
                process.send_signal(STOP)
            for process in running:
                process.wait()
    if signals:
        raise Stopped("Stopped, with the runs saved. The same command carries on.", signals[0])


def _start(job: Job, slot: dict[str, str]) -> subprocess.Popen[bytes]:
    with job.log.open("ab") as log:
        command = [*python_command(TRAIN), *job.arguments(slot)]
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, creationflags=OWN_GROUP
        )
