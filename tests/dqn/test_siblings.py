"""Our top-level names are generic, and a user's folder comes first on the path."""

import subprocess
import sys
from pathlib import Path

import pytest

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
