"""Holds a sweep to the runs that it began earlier, so that a variant's seeds are always alike."""

from typing import Any

from dqn.tools.sweep.plan import MACHINE_KEYS, Job, resolved
from dqn.training.run_folder import REQUEST_FILE, Record, read_record, read_test
from game.errors import InputError
from game.settings import without
from game.text import read_toml

WAY_OUT = "rename the variant, or choose another --out"


def checked(jobs: list[Job]) -> tuple[list[Job], dict[str, str]]:
    """For one variant's jobs: those that may go ahead, and why each of the others may not."""
    records, failures = {}, {}
    for job in jobs:
        try:
            if job.started:
                read_test(job.folder)
                records[job.name] = read_record(job.folder)
        except InputError as error:
            failures[job.name] = str(error)
    if not records:
        return [job for job in jobs if job.name not in failures], failures

    preset = jobs[0].settings.get("preset", next(iter(records.values())).config.preset)
    wanted = Record.of(resolved({**jobs[0].settings, "preset": preset}, 0)).recipe()
    outdated = ""  # how the runs that are still the file's differ from a new one
    for job in (job for job in jobs if job.name in records):
        recipe = records[job.name].recipe()
        keys = [key for key in wanted if recipe.get(key, wanted[key]) != wanted[key]]
        if keys and not _only_our_defaults_changed(job, keys):
            cause = f"holds a run with other settings ({_described(keys, recipe)})"
            failures[job.name] = f"{job.folder} {cause}; {WAY_OUT}"
        if keys and "changes" not in keys:
            outdated = _described(keys, recipe)
    for job in jobs:
        if outdated and not job.started:
            cause = f"the variant's earlier runs have other settings ({outdated})"
            failures[job.name] = f"{cause}; put those in the file, {WAY_OUT}"
    return [job._replace(preset=preset) for job in jobs if job.name not in failures], failures


def _only_our_defaults_changed(job: Job, keys: list[str]) -> bool:
    """As after an upgrade. The run is then still what the file asked for."""
    request = job.folder / REQUEST_FILE
    from_files = any(key.startswith("code.") or key.endswith(".layout") for key in keys)
    if from_files or {"changes", "init_from"} & {*keys} or not request.exists():
        return False
    return without(read_toml(request), MACHINE_KEYS) == without(job.settings, MACHINE_KEYS)


def _described(keys: list[str], recipe: dict[str, Any]) -> str:
    if "changes" in keys:
        return recipe["changes"]
    return ", ".join(f"{key} = {recipe.get(key)!s:.30}" for key in keys)
