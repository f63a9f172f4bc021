"""Runs jobs as a Slurm array, through submitit."""

import contextlib
import logging
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import submitit

from dqn.system.siblings import load
from dqn.tools.sweep.plan import Job
from game.errors import InputError, Stopped

MOST_TIMEOUTS = 100  # times that a run may reach Slurm's time limit and be queued again
POLL_SECONDS = 10
SQUEUE = "squeue", "--me", "--all", "--array", "--noheader", "--format=%i"
log = logging.getLogger(__name__)


class Train(submitit.helpers.Checkpointable):
    """A job that is queued again is simply called again, and then resumes its run."""

    def __call__(self, job: Job) -> None:
        with job.log.open("a", buffering=1) as file, contextlib.redirect_stderr(file):
            logging.getLogger("submitit").propagate = False
            while (code := load("dqn.commands").main(job.arguments({}))) > 128:
                # The run has saved. Now submitit may see the signal: it queues the job again if
                # that was the warning of a time limit, and otherwise training goes on until
                # Slurm ends it.
                signal.raise_signal(code - 128)


def run(
    jobs: list[Job], count: int | None, options: Mapping[str, str | int], folder: Path
) -> Iterator[Job]:
    """Yields each job as it ends, well or not."""
    if not shutil.which("sbatch"):
        raise InputError("there is no sbatch here; run this on a Slurm cluster, or drop --slurm")
    python = shlex.join([sys.executable, "-P"])  # or a dqn.py in this folder would replace ours
    executor = submitit.SlurmExecutor(
        folder / "slurm", max_num_timeout=MOST_TIMEOUTS, python=python
    )
    given = {key.replace("-", "_"): value for key, value in options.items()}
    minutes = given.pop("time", 60)
    if not isinstance(minutes, int) or minutes < 3:
        raise InputError(f"slurm.time should be whole minutes, 3 or more, not {minutes!r}")
    executor.update_parameters(
        job_name=given.pop("job_name", "flappy-dqn"),
        time=minutes,
        cpus_per_task=given.pop("cpus_per_task", 1),
        array_parallelism=count or len(jobs),
        additional_parameters={"requeue": True, **given},
    )
    try:
        submitted = executor.map_array(Train(), jobs)
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"sbatch refused the jobs: {error}") from None
    number = submitted[0].job_id.partition("_")[0]
    log.info("Slurm job %s has %d runs.", number, len(jobs))
    left = {handle.job_id: job for handle, job in zip(submitted, jobs, strict=True)}
    try:
        while left:
            time.sleep(POLL_SECONDS)
            # Not submitit's own check, which needs Slurm's optional accounting to see a job die.
            queue = subprocess.run(SQUEUE, capture_output=True, text=True, check=False)
            for ended in [] if queue.returncode else sorted(left.keys() - queue.stdout.split()):
                yield left.pop(ended)
    except KeyboardInterrupt:
        raise Stopped(f"The runs go on. To stop them: scancel {number}", signal.SIGINT) from None
