"""Reads the text files that users write."""

import json
import tomllib
from pathlib import Path
from typing import Any

from game.errors import InputError


def read_text(path: Path, most_bytes: int) -> str:
    """Accepts UTF-8 and UTF-16, with or without a byte-order mark, and any line ends."""
    with path.open("rb") as file:
        data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise InputError(f"{path} is larger than the limit of {most_bytes:,} bytes")
    text = data.decode(json.detect_encoding(data), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, most_bytes=2**20))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
