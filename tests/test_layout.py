"""Rules of the source that import-linter cannot hold."""

import ast
import re

import pytest

from tests.helpers import ROOT

OURS = "dqn", "game", "preprocess", "assets"
SOURCES = [path for name in OURS for path in sorted((ROOT / name).rglob("*.py"))]


def test_the_algorithm_is_short_and_names_no_game():
    text = "".join(path.read_text() for path in (ROOT / "dqn/core").glob("*.py"))
    assert 500 < text.count("\n") <= 750
    assert not re.search(r"(?i)flap|bird|pipe\b|maze|gym|atari", text)


def test_only_a_games_own_folder_switches_on_a_game():
    for path in SOURCES:
        if path.is_relative_to(ROOT / "dqn") and not path.is_relative_to(ROOT / "dqn/games"):
            tests = (n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.Compare))
            assert not any(re.search("'(flappy|maze|gym)'", ast.unparse(n)) for n in tests), path


@pytest.mark.parametrize("package", OURS)
def test_no_function_imports_our_modules_by_name(package):
    """By then the name `game` may be the user's again. `siblings.load` finds ours."""
    for path in (path for path in SOURCES if path.is_relative_to(ROOT / package)):
        tree = ast.parse(path.read_text())
        for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
            imports = (n for n in ast.walk(function) if isinstance(n, ast.Import | ast.ImportFrom))
            assert not any(ast.unparse(n).split()[1].startswith(OURS) for n in imports), path
