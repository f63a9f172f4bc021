"""Generated mazes, drawn in each convention that people use, and read back."""

import contextlib
import csv
import io
import json
import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import dqn
from game.errors import InputError
from game.maze import files
from game.maze.generate import Recipe, generate
from game.maze.grid import FLOOR, WALL

BOX = " ╵╶└╷│┌├╴┘─┴┐┤┬┼"  # by the walls that meet at a post: up 1, right 2, down 4, left 8
SEEDS = range(25)


def maze_of(seed):
    """Its walls, its ends in two opposite cells, and a generator for the drawing."""
    rng = random.Random(seed)
    name = f"{rng.choice(['dfs', 'prim'])}:{rng.randint(3, 14)}x{rng.randint(3, 14)}"
    walls = generate(Recipe.named(name, rng.randint(0, 2), 0), seed).tiles == WALL
    walls[::2, ::2] = True
    return walls, {"start": (1, 1), "goal": (len(walls) - 2, walls.shape[1] - 2)}, rng


def symbols_of(walls, wall="#", floor=" "):
    symbols = np.where(walls, wall, floor)
    symbols[1, 1], symbols[-2, -2] = "S", "G"
    return symbols


def thin(walls, rng, boxes=False):
    symbols, width, height = symbols_of(walls), rng.randint(1, 4), rng.randint(1, 2)
    symbols[::2][walls[::2]], symbols[1::2][walls[1::2]] = "─│" if boxes else "-|"
    near = np.pad(walls, 1).astype(int)
    meeting = near[:-2, 1:-1] + 2 * near[1:-1, 2:] + 4 * near[2:, 1:-1] + 8 * near[1:-1, :-2]
    symbols[::2, ::2] = np.array([*BOX])[meeting[::2, ::2]] if boxes else rng.choice("+o*")
    lines = []
    for y, row in enumerate(symbols):
        wide = (
            s.center(width) if s in "SG" else s * (width if x % 2 else 1) for x, s in enumerate(row)
        )
        line = "".join(wide)
        lines += [line, *[line.replace("S", " ").replace("G", " ")] * (y % 2 * (height - 1))]
    return "\n".join(lines)


def underscores(walls, _):
    def row(y):
        sides, below = walls[y] & (y > 0), walls[y + 1]
        return "".join(
            " _"[int(below[x])] if x % 2 else " |"[int(sides[x])] for x in range(len(below))
        )

    return "\n".join(map(row, range(-1, len(walls) - 1, 2)))


def rows(symbols, between=""):
    return "\n".join(map(between.join, symbols.tolist()))


TEXTS = {
    "thin": thin,
    "boxes": lambda walls, rng: thin(walls, rng, boxes=True),
    "underscores": underscores,
    "double": lambda walls, _: rows(symbols_of(walls, "█").repeat(2, axis=1)).replace("SS", "S "),
    "json": lambda walls, _: json.dumps(walls.tolist()),
    "python": lambda walls, _: f"maze = {walls.astype(int).tolist()}".replace("], ", "],\n "),
    "strings": lambda walls, _: repr(rows(symbols_of(walls)).split("\n")),
    "moving ai": lambda w, _: (
        "type octile\nheight {}\nwidth {}\nmap\n".format(*w.shape) + rows(np.where(w, "@", "."))
    ),
    "size first": lambda w, _: "{} {}\n".format(*w.shape) + rows(np.where(w, "1", "0"), " "),
    "comment": lambda walls, _: "# test\n" + rows(symbols_of(walls)),
}


def read(content, name="maze.txt", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return files.load(Path(name), **options)[0]


@pytest.mark.parametrize("form", TEXTS)
def test_text_in_each_convention_reads_back(form):
    for seed in SEEDS:
        walls, ends, rng = maze_of(seed)
        text = TEXTS[form](walls, rng)
        if form in ("thin", "boxes", "underscores", "double"):
            indent = " " * rng.randint(0, 3)
            text = "\n" * rng.randint(0, 2) + "".join(
                f"{indent}{line}\n" for line in text.split("\n")
            )
        data = text.replace("\n", rng.choice(["\n", "\r\n"])).encode(
            rng.choice(["utf-8", "utf-8-sig", "utf-16"])
        )
        maze = read(data, **({} if "S" in text else ends))
        assert np.array_equal(maze.tiles == WALL, walls) and maze.start == (1, 1), (seed, text)


@pytest.mark.parametrize(
    "form", ["thin", "blocks", "scaled", "smoothed", "jpeg", "colours", "white"]
)
def test_a_picture_in_each_convention_reads_back(form):
    for seed in SEEDS:
        walls, _, rng = maze_of(seed)
        if form != "colours":
            walls[0, 1] = walls[-1, -2] = False
        rgb = np.where(walls[..., None] ^ (form == "white"), 0, [255] * 3).astype(np.uint8)
        if form == "colours":
            rgb[1, 1], rgb[-2, -2] = (0, 180, 0), (220, 20, 20)
        wall = rng.randint(1 if form in ("thin", "blocks") else 3, 6)
        widths = np.resize([wall, wall if form == "blocks" else rng.randint(wall + 1, 24)], 99)
        image = Image.fromarray(rgb.repeat(widths[: len(rgb)], 0).repeat(widths[: rgb.shape[1]], 1))
        margin = tuple(rng.randint(0, 9) for _ in range(4))
        image = ImageOps.expand(image, margin, "black" if form == "white" else "white")
        if form in ("scaled", "smoothed"):
            factor, how = (
                rng.uniform(0.9, 2.5),
                Image.NEAREST if form == "scaled" else Image.BICUBIC,
            )
            image = ImageOps.scale(image, factor, how)
        image.save(data := io.BytesIO(), "JPEG" if form == "jpeg" else "PNG", quality=60)
        legend = ["white=wall"] if form == "white" else []
        maze = read(data.getvalue(), "maze.jpg" if form == "jpeg" else "maze.png", legend=legend)
        assert np.array_equal(maze.tiles == WALL, walls), seed
        assert maze.start == ((1, 1) if form == "colours" else (0, 1))


def through_a_spreadsheet(text, delimiter, quoting):
    writer = csv.writer(saved := io.StringIO(), delimiter=delimiter, quoting=quoting)
    writer.writerows([line, ""] for line in text.split("\n"))
    return saved.getvalue()


RESAVED = [
    lambda text: through_a_spreadsheet(text, ",", csv.QUOTE_MINIMAL),
    lambda text: through_a_spreadsheet(text, ";", csv.QUOTE_ALL),
    lambda text: through_a_spreadsheet(text, "\t", csv.QUOTE_MINIMAL),
    lambda text: text.replace("    ", "\t"),
    lambda text: text.replace(" ", "\xa0"),
    lambda text: text.replace("---", "\N{EM DASH}"),
    lambda text: text.replace("\n", "\n\n"),
    lambda text: "\n".join(line.strip() for line in text.split("\n")),
    lambda text: "Week 3 - mazes - by hand\n\n" + text,
    lambda text: text.encode("cp1252", "replace"),
]


@pytest.mark.parametrize("form", TEXTS)
def test_text_that_was_saved_again_is_the_same_maze_or_refused(form):
    for seed in range(6):
        walls, ends, rng = maze_of(seed)
        text = TEXTS[form](walls, rng)
        for number, resaved in enumerate(RESAVED):
            with contextlib.suppress(InputError):
                maze = read(resaved(text), **({} if "S" in text else ends))
                assert np.array_equal(maze.tiles == WALL, walls), (seed, number)


def test_where_wall_and_floor_may_be_swapped_the_message_has_the_flag():
    for seed in SEEDS:
        walls = maze_of(seed)[0]
        text = rows(symbols_of(walls, "0", "1"), ",")
        with pytest.raises(InputError, match=r"--legend (1=floor|0=wall)") as refusal:
            read(text)
        assert np.array_equal(
            read(text, legend=str(refusal.value).split()[-1:]).tiles == WALL, walls
        )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04...", "workbook"),
        ("██S\n██G".encode("gbk"), "encoding UTF-8"),
        ("1 1\n2 4\n1 1 1 1 1 1\n1 0 0 0 0 1\n1 1 1 1 0 1", "up to line 2 are a header"),
        ("3 2\n#S#\n#G#", "up to line 1 are a header"),
        ("2,4,7\n10,6,9\n12,5,3", "walls as bits"),
        ('cell,E,W,N,S\n"(1, 1)",1,0,0,0', "open sides"),
        ("[[1 0]\n [0 1]]", "like a list"),
        ("+--+--+\n|S\t G|\n+--+--+", "tabs"),
        ("+-----+---------+\n|S    |        G|\n+-----+---------+", "no even grid"),
    ],
)
def test_a_file_that_we_do_not_read_is_named_for_what_it_is(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_room_is_no_matrix_and_keeps_its_size():
    room = "%%%%%%%\n%  %  %\n%  % P%\n%     %\n%     %\n%.    %\n%%%%%%%"
    assert read(room, legend=["%=wall", "P=start", ".=treasure"]).tiles.shape == (7, 7)


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.npy", "a.png"])
def test_a_saved_maze_reads_back(name):
    assert dqn.solve("prim:4x6", save_maze=name) == dqn.solve(name)
    assert Path(name).read_bytes().startswith(b"\x89PNG") == (name == "a.png")


def test_a_picture_that_would_lose_traps_is_not_saved():
    with pytest.raises(InputError, match="cannot hold traps"):
        dqn.solve("dfs:5", loops=4, traps=2, save_maze="a.png")
    assert not any(Path().iterdir())


def test_the_path_is_drawn_on_the_users_own_picture():
    path = dqn.solve("dfs:2", save_maze="mine.png")["path"]
    dqn.solve("mine.png", picture="solved.png")
    before, after = (np.array(Image.open(name)) for name in ("mine.png", "solved.png"))
    changed = (before != after).any(axis=2)
    assert {*map(tuple, np.argwhere(changed[60::120, 60::120]).tolist())} == {*path}
    assert before[changed].any(axis=1).all()  # no wall


def test_a_dash_can_begin_a_legend(cli):
    Path("dashes.txt").write_text("S-G\n...")
    assert json.loads(cli("solve", "dashes.txt", "--legend", "-=wall", "--json"))["moves"] == 4
    assert read("S-G", legend=["-=floor"]).tiles[0, 1] == FLOOR
