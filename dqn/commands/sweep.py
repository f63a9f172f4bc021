"""`sweep`: variants times seeds. Run it again, and it does only what is left."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from dqn import extras
from dqn.commands.flags import Parser
from dqn.shell import command
from dqn.storage import run_folder
from dqn.sweep import earlier, local
from dqn.sweep.plan import Job, Sweep
from game.errors import Failed
from game.settings import Settings, Whole
from game.text import read_toml

log = logging.getLogger(__name__)


class Options(Settings):
    jobs: Whole | None = Field(None, ge=1, le=10_000)
    """Runs at once; by default one for each GPU, or else each core. On Slurm, all."""


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.toml", help="Seeds and variants.")
    parser.add_argument("--out", type=Path, metavar="DIR", help="By default, runs/FILE.")
    parser.add_argument("--slurm", action="store_true", help="Submit the runs to Slurm.")
    parser.add_json()
    parser.add_settings(Options)
    given, flags = parser.read(arguments)
    count, sweep = Options.take(flags).jobs, Sweep.parse(read_toml(given.file))
    folder = given.out or Path("runs", given.file.stem)
    jobs = sweep.jobs(folder)

    def run(left: list[Job]) -> Iterator[Job]:
        if not given.slurm:
            return local.run(left, count)
        extras.require("slurm", "submitit")
        from dqn.sweep import slurm

        return slurm.run(left, count, sweep.slurm, folder)

    if (folder / run_folder.STATE_FILE).exists() and not run_folder.is_sweep(folder):
        parser.error(f"{folder} holds a run; choose another --out")
    with run_folder.locked(folder):
        failures: dict[str, str] = {}
        left = []
        for variant in {job.folder.parent: None for job in jobs}:
            good, bad = earlier.checked([job for job in jobs if job.folder.parent == variant])
            left += [job for job in good if not job.finished]
            failures |= bad
        left.sort(key=lambda job: sweep.seeds.index(job.settings["seed"]))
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
    if given.json:
        print(json.dumps({"folder": str(folder), "finished": finished, "failed": failures}))
    elif finished:
        print(f"Runs finished: {len(finished)}. Compare them: {command('report', folder)}")
    for name, cause in failures.items():
        raise Failed(f"{len(failures)} of {len(jobs)} runs failed, such as {name}: {cause}")


def _last_words(job: Job) -> str:
    lines = job.log.read_text(errors="replace").strip().splitlines() if job.log.exists() else []
    return f"{lines[-1]} (see {job.log})" if lines else "it ended before training began"
