"""A run's config.toml: a copy of its settings for people, and for `--config`."""

import logging
import re
import shutil
from pathlib import Path

import tomli_w

from dqn.system.atomic import free_name, replacing
from dqn.training import configure
from dqn.training.config import Config
from dqn.training.run_folder import CONFIG_FILE, Record
from game.errors import InputError
from game.text import read_text

NOTE = f"{configure.RUNS_FILE_NOTE} To change one, pass its flag with --resume."
log = logging.getLogger(__name__)


def text_of(record: Record) -> str:
    values = tomli_w.dumps(record.config.model_dump(mode="json", exclude_none=True))
    return "".join(f"# {note}\n" for note in _notes(record)) + values


def write(folder: Path, record: Record) -> None:
    """If the user has added comments, their file is kept under another name."""
    path = folder / CONFIG_FILE
    if path.exists():
        outside_quotes = re.sub(r'"[^"\n]*"', "", read_text(path, 2**20))
        comments = {comment.strip() for comment in re.findall("#(.*)", outside_quotes)}
        if comments - {re.sub(r'"[^"\n]*"', "", note) for note in _notes(record)}:
            kept = shutil.copyfile(path, free_name(path.with_stem("config-edited")))
            log.info("Your comments in %s are kept in %s.", CONFIG_FILE, kept)
    with replacing(path) as draft:
        draft.write_text(text_of(record), encoding="utf-8")


def refuse_ignored_edits(folder: Path, record: Record, config: Config) -> None:
    """`config` is what the run is about to go on with."""
    path = folder / CONFIG_FILE
    if not path.exists():
        return
    way_out = "or delete the file, and it is written anew"
    try:
        edited = Config.parse(configure.read_config(path)).completed(config.seed)
    except InputError as error:
        raise InputError(f"{path} has been edited: {error}; mend that, {way_out}") from None
    # A kill just after a change was saved leaves the file from before that change.
    unnoted = " ".join(set(record.changes) - set(re.findall("# (.*)", read_text(path, 2**20))))
    ignored = edited.differences(config).keys() - record.config.differences(config).keys()
    for key in sorted(ignored):
        if f" {key} changed" not in unnoted:
            raise InputError(
                f"{key} has been edited in {path}; to apply that, add --config with that file, "
                + way_out
            )


def _notes(record: Record) -> list[str]:
    start = [f"Started from {record.started_from!r}."] if record.started_from else []
    return [NOTE, *(f"Trained by {code}." for code in record.made_by), *start, *record.changes]
