"""Brings other conventions to plain rows of symbols, and names those that we do not read."""

import ast
import json
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np

from game.errors import InputError
from game.maze import lattice
from game.maze.grid import MOST_TILES_A_SIDE, TOO_LARGE

STARTS = {  # of files that are not text
    b"PK\x03\x04": "a workbook or another zip file; save the maze as CSV",
    b"\xd0\xcf\x11\xe0": "an old Office file; save the maze as CSV",
    b"%PDF": "a PDF; save the maze as PNG",
    b"<?xml": "SVG or other XML; save the maze as PNG",
    b"<svg": "SVG; save the maze as PNG",
    b"{\\rtf": "rich text; save it as plain text",
    b"\x89PNG": "a picture; end its name in .png",
    b"\xff\xd8\xff": "a picture; end its name in .jpg",
}
MOVING_AI = re.compile(r"type \w+\s+height \d+\s+width \d+\s+map\s*\n")
BOX = "".join(map(chr, range(0x2500, 0x2580)))
DASHED = re.compile(rf"(?m)^\s*(([+o*.:]|[{BOX}])[-={BOX}]+[+o*.:{BOX}]|[ ._]*_[ ._]*_\s*$)")


def refuse_other_files(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(8)
    if kind := next((kind for mark, kind in STARTS.items() if start.startswith(mark)), None):
        raise InputError(f"it is {kind}")


def from_array(path: Path) -> str:
    try:
        array = np.load(path, mmap_mode="r")
    except (ValueError, OSError, EOFError):
        raise InputError("it is not a whole NumPy array of numbers or letters") from None
    if getattr(array, "ndim", 0) != 2:
        raise InputError("it should be one array with 2 dimensions, rows and columns")
    if max(array.shape) > MOST_TILES_A_SIDE:
        raise InputError(TOO_LARGE)
    return _from_rows(array.astype(str).tolist() if array.dtype.kind == "S" else array.tolist())


def plain(text: str, legend: Container[str]) -> tuple[str, list[str]]:
    """The text without its wrapping, and remarks. A dropped line stays as an empty one."""
    if "\ufffd" in text or "\0" in text:
        raise InputError("it is not text in UTF-8 or UTF-16; save it with the encoding UTF-8")
    if re.match(r"\W*cell\W+E\W+W\W+N\W+S", text):
        raise InputError(
            "it lists each cell's open sides (E, W, N, S), which we do not read; "
            "give a symbol for each tile, or a picture"
        )
    if header := MOVING_AI.match(text):
        tiles = text[header.end() :].translate(str.maketrans("@OTWGS", "####.."))
        return "\n" * header[0].count("\n") + tiles, ["it is a Moving AI map"]
    if (opening := re.match(r"\s*(\w+\s*=\s*)?(?=\[)", text)) and "[" not in legend:
        return _from_list(text[opening.end() :]), []
    lines, remarks = text.split("\n"), []
    for number, line in enumerate(lines):
        if re.match(r"\W?(#+ |// ?)[^#]*[a-z]{3}[^#]*$", line) and not re.search("[#1]", line[-1]):
            lines[number], remarks = "", ["comments are left out"]
        elif line.strip(" \t,;"):
            break
    return "\n".join(lines), remarks


def _from_list(text: str) -> str:
    for parse in json.loads, ast.literal_eval:
        try:
            return _from_rows(parse(text))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise InputError("it begins like a list of rows, but is none in JSON or Python")


def _from_rows(rows: Any) -> str:
    def symbol(cell: Any) -> str:
        return str(int(cell) if isinstance(cell, bool) else cell)

    return "\n".join(row if isinstance(row, str) else "\t".join(map(symbol, row)) for row in rows)


def has_thin_walls(text: str, floors: Container[str]) -> bool:
    """Whether lines such as +---+ are drawn between the cells."""
    has_uprights = "|" in text or re.search(f"[{BOX}]", text)
    return bool(has_uprights and DASHED.search(text)) and "-" not in floors


def from_thin_walls(text: str) -> str:
    """One symbol for each tile: n cells make 2n + 1 of them."""
    lines = [line.rstrip(" \t,;") for line in text.replace("\xa0", " ").split("\n")]
    drawn = [n for n, line in enumerate(lines) if re.search(f"[-_|{BOX}].*[-_|{BOX}]", line)]
    lines = [line.strip('"') for line in lines[drawn[0] : drawn[-1] + 1]] if drawn else [""]
    lines = lines if any(lines[1::2]) else lines[::2]  # double-spaced
    if any("\t" in line for line in lines):
        raise InputError("its thin walls are spaced with tabs, whose width is unknown; use spaces")
    if max(len(lines), *map(len, lines)) > 4 * MOST_TILES_A_SIDE:
        raise InputError(TOO_LARGE)
    if lines[0].startswith("_ _") and lines[-1].startswith("|"):  # an indent that was lost
        lines[0] = f" {lines[0]}"
    width = max(map(len, lines))
    symbols = np.array([line.ljust(width) for line in lines]).view("U1").reshape(len(lines), -1)
    symbols = symbols[:, (symbols != " ").any(axis=0).argmax() :]
    if (symbols[0] == "_").any():  # a row of text holds both a cell and the wall below it
        below = np.where(np.isin(symbols, ["_", "|"]), symbols, " ")
        below[:-1][symbols[1:] == "|"] = "|"
        both = np.stack([np.where(symbols == "_", " ", symbols), below], axis=1)
        symbols = both.reshape(-1, symbols.shape[1])[1:]
    walls = np.isin(symbols, [*"-=_|+", *BOX, symbols[0, 0].strip(" .")])
    if not (found := lattice.of_cells(walls)):
        raise InputError("its thin walls lie on no even grid; make all cells equally wide")
    tiles = np.where(found.sample(walls), "#", ".")
    for y, x in np.argwhere(~walls & ~np.isin(symbols, [*" .:"])).tolist():
        tiles[found.tile_at(y, x)] = symbols[y, x]
    tiles[::2, ::2] = "#"
    return "\n".join(map("".join, tiles.tolist()))
