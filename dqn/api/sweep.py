"""`sweep`: trains every variant with every seed. Run it again, and it does only what is left."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from dqn.api.boundary import PathLike, public
from dqn.system import extras
from dqn.system.siblings import load
from dqn.tools.sweep import earlier, local
from dqn.tools.sweep.plan import Job, Sweep
from dqn.training import run_folder
from game.errors import InputError
from game.settings import Settings, Whole
from game.text import read_toml

log = logging.getLogger(__name__)


class Options(Settings):
    """Where it runs."""

    out: Path | None = None
    """The sweep's folder; by default runs/NAME, after the file."""
    jobs: Whole | None = Field(None, ge=1, le=10_000)
    """Runs at once; by default one for each GPU, or else each core. On Slurm, all."""
    slurm: bool = False
    """Submit the runs to Slurm."""


@public
def sweep(file: PathLike, **settings: Any) -> dict[str, Any]:
    """Returns what `sweep --json` prints: the `folder`, and the runs `finished` and `failed`."""
    options, plan = Options.parse(settings), Sweep.parse(read_toml(Path(file)))
    folder = options.out or Path("runs", Path(file).stem)
    jobs = plan.jobs(folder)

    def run(left: list[Job]) -> Iterator[Job]:
        if not options.slurm:
            return local.run(left, options.jobs)
        extras.require("slurm", "submitit")
        return load("dqn.tools.sweep.slurm").run(left, options.jobs, plan.slurm, folder)

    if (folder / run_folder.STATE_FILE).exists() and not run_folder.is_sweep(folder):
        raise InputError(f"{folder} holds a run; choose another --out")
    with run_folder.locked(folder):
        failures: dict[str, str] = {}
        left = []
        for variant in {job.folder.parent: None for job in jobs}:
            good, bad = earlier.checked([job for job in jobs if job.folder.parent == variant])
            left += [job for job in good if not job.finished]
            failures |= bad
        left.sort(key=lambda job: plan.seeds.index(job.settings["seed"]))
        for job in left:
            job.prepare()
        log.info("Sweep: %s, with %d of %d runs to do.", folder, len(left), len(jobs))
        for number, job in enumerate(run(left) if left else (), 1):
            test = run_folder.read_test(job.folder)
            if not test:
                failures[job.name] = _last_words(job)
            outcome = test.summary if test else failures[job.name]
            log.info("[%d/%d] %s: %s", number, len(left), job.name, outcome)

    finished = [job.name for job in jobs if job.name not in failures]
    return {"folder": str(folder), "finished": finished, "failed": failures}


def _last_words(job: Job) -> str:
    lines = job.log.read_text(errors="replace").strip().splitlines() if job.log.exists() else []
    return f"{lines[-1]} (see {job.log})" if lines else "it ended before training began"
