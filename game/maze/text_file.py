"""Reads mazes as people type them and as spreadsheets save them."""

import csv
import itertools
import re
from collections.abc import Mapping, Sequence

import numpy as np

from game.errors import InputError
from game.maze import text_forms
from game.maze.grid import FLOOR, MOST_TILES_A_SIDE, START, TOO_LARGE, TRAP, TREASURE, WALL, Grid

KINDS = {"floor": FLOOR, "wall": WALL, "trap": TRAP, "treasure": TREASURE, "start": START}
USUAL_SYMBOLS = {"floor": ".0", "wall": "#1█", "trap": "TH", "treasure": "GE$", "start": "S"}
BLANK = 5  # a space or an empty cell, until we know what it stands for
HEADER = (
    "the numbers up to line {lines} are a header, whose meaning we cannot know; delete them, "
    "and give any places with --start ROW,COLUMN and --goal ROW,COLUMN"
)

Row = tuple[int, list[str]]  # a line's number, and its symbols; "" is a blank


def parse_legend(entries: Sequence[str]) -> dict[str, int]:
    """Reads entries such as `A=start`, apart or joined by commas."""
    legend = {}
    for entry in re.split(r"(?<=\w)[,\s]+", " ".join(entries).strip()) if entries else ():
        symbol, _, kind = entry.rpartition("=")
        if symbol.lower() in KINDS and kind.lower() not in KINDS:  # as in start=A
            symbol, kind = kind, symbol
        kind = kind.lower().replace("goal", "treasure")
        if not symbol or kind not in KINDS:
            raise InputError(f"legend entry {entry!r} should be SYMBOL={'|'.join(KINDS)}")
        legend[symbol] = KINDS[kind]
    return legend


def read(text: str, legend: Mapping[str, int], has_goal: bool) -> tuple[list[Grid], list[str]]:
    """The tiles, and remarks on how they were read.

    If blanks are floor and surround the maze, they may be a margin or part of it. Then the tiles
    come without them, and again with them.
    """
    table = {s: KINDS[kind] for kind, symbols in USUAL_SYMBOLS.items() for s in symbols}
    table |= {symbol.upper(): kind for symbol, kind in legend.items()}
    text, notes = text_forms.plain(text, legend)
    if text_forms.has_thin_walls(text, {s for s, kind in legend.items() if kind == FLOOR}):
        text, table = text_forms.from_thin_walls(text), table | {"#": WALL, ".": FLOOR}
        legend = {symbol: kind for symbol, kind in legend.items() if symbol not in "#."}
        notes.append("thin walls are read as tiles")
    rows, delimited = _split(text, legend)
    rows = _without_title(_without_header(rows), {*table, "F"})
    kinds, remarks = _meanings(rows, table, legend, has_goal)
    remarks += notes
    width = max(len(symbols) for _, symbols in rows)
    grid = np.full((len(rows), width), BLANK, np.uint8)
    for index, (_, symbols) in enumerate(rows):
        grid[index, : len(symbols)] = [kinds[symbol] for symbol in symbols]

    if not (marked := grid != BLANK).any():
        raise InputError("it holds no maze")
    (top, *_, bottom), (left, *_, right) = (np.flatnonzero(marked.any(a)).repeat(2) for a in (1, 0))
    inside = grid[top : bottom + 1, left : right + 1]
    if not delimited and (narrow := _at_single_width(inside)) is not None:
        return [narrow], [*remarks, "a tile is two characters wide"]
    if not (inside == FLOOR).any():  # so floor is drawn as blanks
        for number, symbols in rows[top:bottom]:
            if not symbols:
                raise InputError(f"line {number} is empty; delete it, or fill it if it is floor")
        typed = grid[[bool(symbols) for _, symbols in rows]]
        readings = [inside] if typed.shape == inside.shape else [inside, typed]
        return [np.where(tiles == BLANK, FLOOR, tiles) for tiles in readings], remarks

    kept = (inside != BLANK).any(axis=1)
    inside, blank = inside[kept], inside[kept] == BLANK
    if delimited and blank.any():
        row, column = np.argwhere(blank)[0]
        line = rows[top + np.flatnonzero(kept)[row]][0]
        raise InputError(f"line {line}, column {left + column + 1} is empty; is it floor or wall?")
    past_the_end = np.logical_and.accumulate(blank[:, ::-1], axis=1)[:, ::-1]
    inside[blank], inside[past_the_end] = FLOOR, WALL
    return [inside], remarks + ["short rows end in walls"] * bool(past_the_end.any())


def _split(text: str, legend: Mapping[str, int]) -> tuple[list[Row], bool]:
    """Each line's symbols, and whether something stood between them."""
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel's hint
    lines = text.replace("\xa0", " ").removesuffix("\n").split("\n")
    filled = [line for line in lines if line.strip()]
    if len(lines) > 2 * MOST_TILES_A_SIDE or max(map(len, lines)) > 30 * MOST_TILES_A_SIDE:
        raise InputError(TOO_LARGE)

    def on_most_lines(pattern: str) -> bool:  # not on all, as there may be a title
        return 2 * sum(bool(re.search(pattern, line.strip())) for line in filled) > len(filled)

    # A room's rows look like a matrix's, but it has a wall without spaces too.
    is_matrix = on_most_lines(r"^(\S|\d\.\d\S*|\d\d)( +(\S|\d\.\d\S*|\d\d))+$")
    is_matrix &= not any(re.fullmatch(r"\s*(\W)\1\1+\s*", line) for line in filled)
    delimiters = [d for d in "\t;,|" if d not in legend and on_most_lines(re.escape(d))]
    delimited = True
    if header := re.match(r"\s*(\d+[ x,]+\d+ *\n)+(?=\s*[^\d\s,]{3})", text):
        raise InputError(HEADER.format(lines=header[0].count("\n")))
    if delimiters:
        reader = csv.reader(lines, delimiter=delimiters[0], skipinitialspace=True)
        try:
            cells = [[cell.strip() for cell in row] for row in reader]
        except csv.Error as error:
            raise InputError(f"line {reader.line_num}: {error}") from None
    elif is_matrix and re.search(r"[.0]", text):
        cells = [line.split() for line in lines]
    else:
        # Some leave a space between symbols, to make tiles look square, and floor blank too.
        spaced = not any(line[1::2].strip() for line in filled[1:]) and len(filled) > 1
        cells = [[symbol.strip() for symbol in line[:: 1 + spaced]] for line in lines]
        delimited = False
    return list(enumerate(cells, start=1)), delimited


def _without_header(rows: list[Row]) -> list[Row]:
    """Drops a first line that states the size. Other numbers there may be places, in any order."""
    filled = [(number, [s for s in symbols if s]) for number, symbols in rows if any(symbols)]
    width = len(filled[-1][1]) if filled else 0
    header = [
        *itertools.takewhile(
            lambda row: 2 * len(row[1]) < width and all(map(str.isdecimal, row[1])), filled
        )
    ]
    if not header or len({len(symbols) for _, symbols in filled[len(header) :]}) > 1:
        return rows
    if len(header) == 1 and {*header[0][1]} == {str(width), str(len(filled) - 1)}:
        return [row for row in rows if row[0] != header[0][0]]
    raise InputError(HEADER.format(lines=header[-1][0]))


def _at_single_width(tiles: Grid) -> Grid | None:
    """If a walled maze has each wall twice, to look square, then its tiles with each one once."""
    wall = tiles == WALL
    if tiles.shape[1] % 2 or tiles.shape[1] < 6 or wall[:, [0, -1]].mean() < 0.6:
        return None
    if (wall[:, ::2] != wall[:, 1::2]).any() or np.array_equal(wall[::2], wall[1::2]):
        return None
    tiles = np.where(tiles == BLANK, FLOOR, tiles)
    return np.maximum(tiles[:, ::2], tiles[:, 1::2])


def _without_title(rows: list[Row], known: set[str]) -> list[Row]:
    """Drops a first line of words that has a blank line after it."""
    first = next((index for index, (_, symbols) in enumerate(rows) if any(symbols)), len(rows))
    if first + 1 < len(rows) and not any(rows[first + 1][1]):
        letters = [symbol for symbol in "".join(rows[first][1]).upper() if symbol.isalpha()]
        if len(letters) > 1 and set(letters) - known:
            return rows[first + 1 :]
    return rows


def _meanings(
    rows: list[Row], table: dict[str, int], legend: Mapping[str, int], has_goal: bool
) -> tuple[dict[str, int], list[str]]:
    """The kind of tile that each symbol in the file stands for."""
    used = {symbol: _plain(symbol) for symbol in set().union(*(symbols for _, symbols in rows))}
    remarks = []
    if "F" in used.values() and "F" not in table:
        has_goal = has_goal or any(table.get(symbol) == TREASURE for symbol in used.values())
        table = {**table, "F": FLOOR if has_goal else TREASURE}
        if not has_goal and sum(symbols.count(f) for _, symbols in rows for f in "Ff") > 1:
            raise InputError("there is no treasure, unless each F is one: mark it G, or use --goal")
        remarks.append("F is floor" if has_goal else "F is the finish")
    if "T" in used.values() and "T" not in map(str.upper, legend):
        remarks.append("T is a trap (or pass --legend T=treasure)")

    table = {**table, "": BLANK}
    if unknown := {symbol for symbol, plain in used.items() if plain not in table}:
        if len(unknown) > 3 and all(s.isdecimal() and int(s) < 16 for s in {*used.values()} - {""}):
            raise InputError(
                "its numbers seem to hold each cell's walls as bits, whose order differs from "
                "program to program; give a 1 or a 0 for each tile, or a picture"
            )
        line, symbols = next(row for row in rows if not unknown.isdisjoint(row[1]))
        column, symbol = next(pair for pair in enumerate(symbols, 1) if pair[1] in unknown)
        raise InputError(
            f"unknown symbol {symbol!r:.40} at line {line}, column {column}; "
            f"give its meaning with --legend SYMBOL={'|'.join(KINDS)}"
        )
    return {symbol: legend.get(symbol, table[plain]) for symbol, plain in used.items()}, remarks


def _plain(symbol: str) -> str:
    """In capitals, and a number such as `1.0`, `1,00` or `1E+00` as `1`."""
    try:
        return f"{float(symbol.replace(',', '.')):g}".upper()
    except ValueError:
        return symbol.upper()
