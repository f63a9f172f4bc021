"""A run's folder: who may write it, and the state that a resume carries on from."""

import itertools
import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import psutil
from pydantic import Field, ValidationError, field_validator
from torch import Tensor

from dqn.system import tensor_file, version
from dqn.system.atomic import portable_name, replacing
from dqn.system.shell import command
from dqn.task.agent import BEST_FILE, FINAL_FILE, KEPT_FOLDER
from dqn.task.agent import STATE_FILE as STATE_FILE
from dqn.training.config import Config
from dqn.training.metrics import METRICS_FILE
from game.errors import InputError
from game.settings import Settings, flattened, without

CONFIG_FILE, TEST_FILE, LOCK_FILE = "config.toml", "test.json", ".lock"
REQUEST_FILE = "request.toml"  # the settings that a sweep asked for
log = logging.getLogger(__name__)


class Record(Settings):
    """The part of a run's state that is not tensors."""

    config: Config
    changes: tuple[str, ...] = ()  # settings changed at resumes, one line each
    seconds: float = Field(0, ge=0)  # spent in the loop, over all resumes
    metrics_bytes: int = Field(0, ge=0)
    best_floor: float | None = None  # the highest `Skill.floor` so far
    solved: bool = False  # whether the last evaluation was `Skill.perfect`, or a proof held
    proofs_to_frame: int = Field(0, ge=0)  # the frame of the last proof that was seen through
    kept_to_frame: int = Field(0, ge=0)  # likewise for a kept agent
    evaluated_to_frame: int | None = None  # likewise; before 0.4.0 no evaluation was left undone
    code: dict[str, str | None] = {}  # noqa: RUF012  # a hash of each of the user's parts
    made_by: tuple[str, ...] = ()  # each version that has trained it
    started_from: str | None = None  # the agent that gave the first weights

    @classmethod
    def of(cls, config: Config, started_from: str | None = None) -> "Record":
        """For a new run."""
        code = {part.name: part.code for part in config.parts() if part.origin}
        made = {"code": code, "made_by": (version.described(),), "started_from": started_from}
        return cls.parse({"config": config, "evaluated_to_frame": 0, **made})

    @field_validator("config", mode="before")
    @classmethod
    def _with_newer_settings_aside(cls, config: Any) -> Any:
        """They go beside those of unknown parts, where only `Config.with_parts` refuses them."""
        if not isinstance(config, dict):
            return config
        known = {key for key, _ in Config.leaves()}
        sections = {key.partition(".")[0] for key in known if "." in key}
        flat = flattened({name: config[name] for name in sections & config.keys()})
        newer = {key: value for key, value in flat.items() if key not in known}
        return without(config, newer) | newer

    def is_finished_at(self, frame: int) -> bool:
        return self.config.is_spent_at(frame) or (self.solved and self.config.stop_when_solved)

    def recipe(self) -> dict[str, Any]:
        """What the run has really trained with. Runs that differ only in their seed share it."""
        recipe = self.config.recipe() | {f"code.{name}": hash for name, hash in self.code.items()}
        changed = (re.match(r"At frame \S+ (\S+) changed", change) for change in self.changes)
        changes = " ".join(found.string for found in changed if found and found[1] in recipe)
        return {**recipe, "changes": changes or None, "init_from": self.started_from}


class Test(Settings):
    """The result of the test that ends a run."""

    score: float
    summary: str
    results: dict[str, int | float | None]  # as `evaluate --json` prints them
    at_least: bool = False  # the test was too short to find the agent's limit
    trained_frames: int | None = None  # where the run stood; these three tell a stale test
    budget: int | None = None
    test_frames: int | None = None


def new_folder(name: str) -> Path:
    """Makes a folder under runs/ that no other run has, even one started in the same second."""
    stem = f"{portable_name(name)[:100]}-{time.strftime('%Y%m%d-%H%M%S')}"
    Path("runs").mkdir(exist_ok=True)
    for attempt in itertools.count(1):
        folder = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


class Held:
    """A folder that we have locked. It is followed if it is renamed meanwhile."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self._path, self._descriptor = path, descriptor

    @property
    def path(self) -> Path:
        with suppress(OSError):
            if os.path.samestat((self._path / LOCK_FILE).stat(), os.fstat(self._descriptor)):
                return self._path
        for file in psutil.Process().open_files():
            if file.fd == self._descriptor and Path(file.path).name == LOCK_FILE:
                self._path = Path(file.path).parent
                log.info("The run's folder has moved to %s.", self._path)
                return self._path
        if (self._path / STATE_FILE).exists():  # only the lock's file was deleted
            return self._path
        raise InputError(f"{self._path} was deleted, or moved to another disk, during training")


@contextmanager
def locked(folder: Path) -> Iterator[Held]:
    """Makes this process the folder's only writer. The system frees the lock if it dies."""
    lock = filelock.FileLock(folder / LOCK_FILE, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another process is training in {folder}") from None
    except OSError as error:
        raise InputError(f"cannot write to the folder {folder}: {error.strerror}") from None
    try:
        with (folder / LOCK_FILE).open("rb") as file:
            yield Held(folder, file.fileno())
    finally:
        lock.release()


def is_sweep(folder: Path) -> bool:
    return any(folder.glob(f"*/*/{REQUEST_FILE}"))


def refuse_if_used(folder: Path) -> None:
    if (folder / STATE_FILE).exists():
        raise InputError(
            f"{folder} already holds a run; choose another --out, or carry it on with: "
            + command("train", "--resume", folder)
        )
    if is_sweep(folder):
        raise InputError(f"{folder} holds a sweep; choose another --out")
    for name in BEST_FILE, FINAL_FILE, KEPT_FOLDER, METRICS_FILE, CONFIG_FILE, TEST_FILE:
        if (folder / name).exists():
            raise InputError(f"a new run would overwrite {folder / name}; choose another --out")


def write_state(folder: Path, record: Record, tensors: Mapping[str, Tensor]) -> None:
    header = {"record": record.model_dump(mode="json")}
    tensor_file.write(folder / STATE_FILE, "run state", header, tensors)


def read_record(folder: Path) -> Record:
    """It may name parts and settings that are not registered; see `Config.with_parts`."""
    path = folder / STATE_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no run to resume: it has no {STATE_FILE}")
    header = tensor_file.read_header(path, "run state")
    try:
        record = Record.parse(header.get("record"))
    except InputError as error:
        raise InputError(f"cannot use {path}: {error}") from None
    return record


def read_progress(folder: Path) -> tuple[int, bool]:
    """The frame of the last save, and whether that holds replay."""
    found = tensor_file.read_tensors(folder / STATE_FILE, {"played", "replay.added"})
    return int(found.get("played", 0)), "replay.added" in found


def write_test(folder: Path, test: Test) -> None:
    with replacing(folder / TEST_FILE) as draft:
        draft.write_text(test.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_test(folder: Path) -> Test | None:
    """The test that ended the run, or None if there is none or the run has gone on since."""
    if not (folder / TEST_FILE).exists():
        return None
    try:
        test = Test.model_validate_json((folder / TEST_FILE).read_bytes())
    except ValidationError:
        again = command("train", "--resume", folder)
        raise InputError(f"{folder / TEST_FILE} is damaged; write it anew with: {again}") from None
    config = read_record(folder).config
    now = {"trained_frames": read_progress(folder)[0], "budget": config.frames}
    now["test_frames"] = config.frames_in_the_test
    if test.trained_frames is None:  # from before 0.4.0, when a run that went on removed it
        return test.model_copy(update=now | {"at_least": test.results.get("crashes") == 0})
    return test if test == test.model_copy(update=now) else None
