"""Our one container: a safetensors file with a versioned JSON header. Nothing is ever unpickled."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from dqn.system.atomic import replacing
from game.errors import InputError

HEADER_KEY = "flappy-dqn"
VERSIONS = {"agent": 1, "run state": 1}


def write(path: Path, kind: str, header: dict[str, Any], tensors: Mapping[str, Tensor]) -> None:
    text = json.dumps({"kind": kind, "version": VERSIONS[kind], **header})
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as draft:
        try:
            save_file(plain, draft, {HEADER_KEY: text})
        except SafetensorError as error:
            raise OSError(str(error)) from error


def read_header(path: Path, kind: str) -> dict[str, Any]:
    with _opened(path) as file:
        text = (file.metadata() or {}).get(HEADER_KEY)
    if text is None:
        raise InputError(f"{path} is a safetensors file of some other program")
    try:
        header = json.loads(text)
        found, version = header["kind"], int(header["version"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise InputError(f"{path} has a damaged header") from None
    if found != kind:
        raise InputError(f"{path} is of the kind {found!r:.40}, not {kind!r}")
    if version > VERSIONS[kind]:
        raise InputError(f"{path} has format {version}, from a newer flappy-dqn; please upgrade")
    return dict(header)


def read_tensors(path: Path, only: set[str] | None = None) -> dict[str, Tensor]:
    with _opened(path) as file:
        names = (name for name in file.offset_keys() if only is None or name in only)
        return {name: file.get_tensor(name) for name in names}


def check_fit(path: Path, found: Mapping[str, Tensor], needed: Mapping[str, Tensor]) -> None:
    """Refuses tensors whose names, shapes or types are not those that the settings call for."""

    def describe(tensor: Tensor | None) -> str:
        return "nothing" if tensor is None else f"{tensor.dtype} {list(tensor.shape)}"

    for name in sorted({*found, *needed}):
        has, needs = describe(found.get(name)), describe(needed.get(name))
        if has != needs:
            raise InputError(f"{path} holds {has} as {name!r:.80}, but its settings need {needs}")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safe_open(path, "pt") as file:
            yield file
    except SafetensorError as error:
        with path.open("rb") as file:
            start = file.read(9)
        if start[8:] == b"{":
            problem = f"is cut short or damaged ({error})"
        elif start.startswith((b"PK\x03\x04", b"\x80")):
            problem = "is a pickle, as .pt files are; those can run code, so we never load them"
        else:
            problem = "is not a safetensors file" if start else "is empty"
        raise InputError(f"{path} {problem}") from None
