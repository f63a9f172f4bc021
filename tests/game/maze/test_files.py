import contextlib
import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from game.errors import InputError
from game.maze import files
from tests.helpers import damaged

ROWS = ("S..#", "##.#", "G...")
MATRIX = "S,0,0,1\n1,1,0,1\nG,0,0,0\n"
SAME_MAZE = {
    "plain": "S..#\n##.#\nG...\n",
    "lower case, no last newline": "s..#\n##.#\ng...",
    "Windows": "\ufeffS..#\r\n##.#\r\nG...\r\n",
    "old Mac": "S..#\r##.#\rG...\r",
    "UTF-16": "S..#\n##.#\nG...\n".encode("utf-16"),
    "title": "Maze 2, the easy one\n\nS..#\n##.#\nG...\n\n\n",
    "indented, with trailing blanks": "  S..#  \n  ##.#\t\n  G... \n",
    "double-spaced": "S..#\n\n##.#\n\nG...\n",
    "blank floor": "S  █\n██ █\nE\n",
    "short rows": "S..\n##.\nG...\n",
    "spaced": "S . . #\n# # . #\nG . . .\n",
    "spaced, blank floor": "S     #\n# #   #\nG\n",
    "FrozenLake's floor": "SFF#\n##F#\nGFFF\n",
    "CSV": MATRIX,
    "CSV with F to finish": MATRIX.replace("G", "F").replace(",", ", "),
    "semicolons, title, empty rows": "Mine;;;\n;;;\n" + MATRIX.replace(",", ";") + ";;;\n",
    "tabs": MATRIX.replace(",", "\t"),
    "bars": MATRIX.replace(",", "|"),
    "spaces": MATRIX.replace(",", "  "),
    "quotes and a trailing comma": MATRIX.replace("1", '"1"').replace("\n", ",\n"),
    "decimals": MATRIX.replace("0", "0.0").replace("1", "1.0"),
    "exponents": MATRIX.replace("0", "0E+00").replace("1", "1E+00"),
    "Excel's hint": "sep=;\n" + MATRIX.replace(",", ";"),
    "empty cells as floor": "S,,,#\n#,#,,#\nG,,,\n",
}


def load(content, name="maze.txt", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return files.load(Path(name), **options)


def png(rows, scale=1, margin=0, mode="1"):
    white = np.array([[symbol != "#" for symbol in row] for row in rows])
    white = np.pad(white.repeat(scale, 0).repeat(scale, 1), margin, constant_values=True)
    Image.fromarray(white).convert(mode).save("drawn.png")
    return Path("drawn.png").read_bytes()


@pytest.mark.parametrize("form", SAME_MAZE)
def test_every_way_to_write_a_maze_gives_the_same_one(form):
    maze, route, _ = load(SAME_MAZE[form])
    assert (maze.rows(), route.moves) == (ROWS, 6)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Aoox\nxxox\nBooo", {"legend": ["A=start", "B=goal", "o=floor,x=wall"]}),
        ("Aaa#\n##a#\nTaaa", {"legend": ["start=A", "a=floor", "T=treasure"]}),
        ("0,0,0,1\n1,1,0,1\n0,0,0,0", {"start": (0, 0), "goal": (2, 0)}),
        ("S 1 1 0\n0 0 1 0\nG 1 1 1", {"legend": ["0=wall", "1=floor"]}),
        ("G.S#\n##.#\n....", {"start": (0, 0), "goal": (2, 0)}),
    ],
)
def test_a_legend_a_start_and_a_goal(text, options):
    assert load(text, **options)[0].rows() == ROWS


def test_traps_are_avoided_and_the_nearest_treasure_counts():
    maze, route, remarks = load("STG\nFHF\nFFG")
    assert (maze.rows(), route.moves) == (("STG", ".T.", "..G"), 4)
    assert [remark[:11] for remark in remarks] == ["F is floor", "T is a trap"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Title\n\nS..\n.?G", {}, r"unknown symbol '\?' at line 4, column 2"),
        ("S,0\n0,7\nG,0", {}, "unknown symbol '7' at line 2, column 2"),
        ("..G", {}, "no start"),
        ("S..", {}, "no treasure"),
        ("SFF\nFFF", {}, "no treasure"),
        ("S#G", {}, "no path"),
        ("STG", {}, "no path"),
        ("SSG", {}, "2 starts"),
        ("", {}, "no maze"),
        ("S,0,0\n0,,1\nG,0,0", {}, "line 2, column 2 is empty"),
        ("S#G\n\n###", {}, "line 2 is empty"),
        (" S#\n ##\n G#", {}, "may be floor or a margin"),
        ("S.G", {"start": (0, 3)}, "outside the 1x3 maze"),
        ("S#.G", {"goal": (0, 1)}, "is a wall"),
        ("S.G", {"legend": ["x=lava"]}, "legend entry 'x=lava'"),
        ("S" + "." * 2_000 + "G", {}, "limit of 2,001 tiles"),
    ],
)
def test_each_problem_has_its_own_message(text, options, message):
    with pytest.raises(InputError, match=message):
        load(text, **options)


@pytest.mark.parametrize(("scale", "margin", "mode"), [(1, 0, "1"), (7, 0, "RGB"), (4, 3, "RGBA")])
def test_a_picture_runs_from_gap_to_gap(scale, margin, mode):
    picture = png(["#.###", "#...#", "###.#"], scale, margin, mode)
    assert load(picture, "maze.PNG")[0].rows() == ("#S###", "#...#", "###G#")


def test_a_picture_without_gaps_needs_its_ends_given():
    picture = png(["####", "#..#", "####"])
    with pytest.raises(InputError, match="needs 2 gaps and has 0"):
        load(picture, "maze.png")
    assert load(picture, "maze.png", start=(1, 1), goal=(1, 2))[1].moves == 1


@pytest.mark.parametrize("path", sorted(files.SAMPLES.iterdir()), ids=lambda path: path.stem)
def test_the_samples_load(path):
    assert files.load(files.find(path.stem))[0].rows() == tuple(path.read_text().split())


def test_damaged_files_give_a_maze_or_our_own_error():
    rng, loaded = random.Random(0), 0
    texts = [text.encode() if isinstance(text, str) else text for text in SAME_MAZE.values()]
    pictures = [png(["#.###", "#...#", "###.#"], 3)] * 5
    for original in (texts + pictures) * 60:
        with contextlib.suppress(InputError):
            name = "maze.png" if original in pictures else "maze.txt"
            assert load(damaged(original, rng), name)[1].solved
            loaded += 1
    assert 50 < loaded < 1_500
