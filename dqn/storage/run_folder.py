"""A run's folder: who may write it, and the state that a resume carries on from."""

import itertools
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import filelock
import tomli_w
from pydantic import Field, ValidationError
from torch import Tensor

from dqn.agent import BEST_FILE, FINAL_FILE
from dqn.config import Config
from dqn.shell import command
from dqn.storage import tensor_file
from dqn.storage.atomic import portable_name, replacing
from dqn.storage.metrics import METRICS_FILE
from game.errors import InputError
from game.settings import Settings

STATE_FILE, CONFIG_FILE, TEST_FILE = "state.safetensors", "config.toml", "test.json"


class Record(Settings):
    """The part of a run's state that is not tensors."""

    config: Config
    changes: tuple[str, ...] = ()  # settings changed at resumes, one line each
    seconds: float = Field(0, ge=0)  # spent in the loop, over all resumes
    metrics_bytes: int = Field(0, ge=0)
    best_floor: float | None = None  # the highest `Skill.floor` so far
    solved: bool = False  # whether the last evaluation was `Skill.perfect`, or a proof held
    proofs_to_frame: int = Field(0, ge=0)  # the frame of the last proof that was seen through


class Test(Settings):
    """The result of the test that ends a run."""

    score: float
    summary: str
    results: dict[str, int | float | None]  # as `evaluate --json` prints them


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


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes this process the folder's only writer. The system frees the lock if it dies."""
    lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another process is training in {folder}") from None
    except OSError as error:
        raise InputError(f"cannot write to the folder {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def refuse_if_used(folder: Path) -> None:
    if (folder / STATE_FILE).exists():
        raise InputError(
            f"{folder} already holds a run; choose another --out, or carry it on with: "
            + command("train", "--resume", folder)
        )
    for name in BEST_FILE, FINAL_FILE, METRICS_FILE, CONFIG_FILE, TEST_FILE:
        if (folder / name).exists():
            raise InputError(f"a new run would overwrite {folder / name}; choose another --out")


def write_state(folder: Path, record: Record, tensors: Mapping[str, Tensor]) -> None:
    header = {"record": record.model_dump(mode="json")}
    tensor_file.write(folder / STATE_FILE, "run state", header, tensors)


def read_record(folder: Path) -> Record:
    path = folder / STATE_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no run to resume: it has no {STATE_FILE}")
    header = tensor_file.read_header(path, "run state")
    try:
        record = Record.parse(header.get("record"))
        record.config.require_complete()
    except InputError as error:
        raise InputError(f"{path} has unusable settings: {error}") from None
    return record


def write_config(folder: Path, record: Record) -> None:
    """A copy for people, and for `--config`."""
    notes = ["This run's settings. To change one, pass its flag with --resume.", *record.changes]
    values = tomli_w.dumps(record.config.model_dump(mode="json", exclude_none=True))
    with replacing(folder / CONFIG_FILE) as draft:
        draft.write_text("".join(f"# {note}\n" for note in notes) + values, encoding="utf-8")


def write_test(folder: Path, test: Test) -> None:
    with replacing(folder / TEST_FILE) as draft:
        draft.write_text(test.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_test(folder: Path) -> Test:
    try:
        return Test.model_validate_json((folder / TEST_FILE).read_bytes())
    except ValidationError:
        again = command("train", "--resume", folder)
        raise InputError(f"{folder / TEST_FILE} is damaged; write it anew with: {again}") from None
