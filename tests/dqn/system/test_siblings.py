"""Our top-level names are generic, and a user's folder comes first on the path."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.helpers import ROOT, TINY

SCRIPT = """
{before}
import gymnasium
from dqn import InputError, load_agent
import assets, game, preprocess

env = gymnasium.make("FlappyDQN/FlappyBird-v0")
assert load_agent().act(env.reset()[0]) in (0, 1)
try:
    load_agent("checkpoints/none.safetensors")
except InputError:
    print(game.OWNER, assets.OWNER, preprocess.OWNER)
"""


@pytest.fixture(autouse=True)
def users_folder():
    for name in "assets", "checkpoints":
        Path(name).mkdir()
    for name in "game.py", "preprocess.py", "assets/__init__.py":
        Path(name).write_text("OWNER = 'user'")


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("before", ["", "import game, assets"])
def test_the_library_and_the_users_modules_work_side_by_side(before):
    assert python("-c", SCRIPT.format(before=before)).stdout == "user user user\n"


def test_the_command_works_there_and_help_needs_no_torch():
    assert "reached the treasure" in python("-m", "dqn", "solve", "garden").stdout
    done = python("-X", "importtime", "-m", "dqn", "--help")
    assert "export" in done.stdout and " torch" not in done.stderr


def test_every_part_of_the_library_works_beside_them():
    Image.fromarray(np.uint8([[0, 255, 0]] * 3)).save("maze.png")
    script = f"""
import game, gymnasium, dqn
gymnasium.make("dqn:FlappyDQN/Maze-v0", source="maze.png").reset()
dqn.solve("maze.png", method="sarsa", picture="a.png", record="a.gif")
run = dqn.train(**{TINY}, maze="room", on_evaluation=lambda *_: print(__import__("game").OWNER))
dqn.report(run)
"""
    assert python("-c", script).stdout == "user\n"


def test_the_users_own_game_module_can_be_imported_by_a_command():
    shutil.copy(ROOT / "examples/catch.py", "game.py")
    Path("mine.py").write_text("import game; assert game.CELLS")
    done = python(str(ROOT / "train.py"), "--import=mine", "--game=catch", "--dry-run")
    assert "most_balls = 20" in done.stdout
