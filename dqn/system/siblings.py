"""Finds this project's own `assets`, `game` and `preprocess`, whatever else has those names.

A user's folder comes first on Python's path, and may well hold a `game.py` that they import too.
"""

import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).parents[2]
NAMES = "assets", "game", "preprocess"
_hidden: dict[str, ModuleType] = {}  # ours, while the user's have their names


@contextmanager
def own_packages() -> Iterator[None]:
    """Inside the block those names import ours. Afterwards they mean what they did before."""
    taken = [name for name in NAMES if not _is_ours(name)]
    theirs = _remove(taken)
    try:
        for name in taken:
            sys.modules.update({k: v for k, v in _hidden.items() if k.partition(".")[0] == name})
            if name not in sys.modules:
                _load(name)
        yield
    finally:
        _hidden.update(_remove(taken))
        sys.modules.update(theirs)


def load(module: str) -> ModuleType:
    """Imports one of our modules."""
    with own_packages():
        return importlib.import_module(module)


def step_aside(folder: Path) -> None:
    """Gives up the names that the user's folder has too, before code there is imported."""
    if folder.resolve() != ROOT.resolve():
        files = ("{}.py", "{}/__init__.py")
        theirs = [name for name in NAMES if any((folder / f.format(name)).exists() for f in files)]
        _hidden.update(_remove([name for name in theirs if _is_ours(name)]))


def _is_ours(name: str) -> bool:
    module = sys.modules.get(name)
    spec = module.__spec__ if module else importlib.util.find_spec(name)
    return bool(spec and spec.origin and Path(spec.origin).resolve() == _file(name).resolve())


def _file(name: str) -> Path:
    return ROOT / name / "__init__.py"


def _load(name: str) -> None:
    spec = importlib.util.spec_from_file_location(name, _file(name))
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _remove(packages: list[str]) -> dict[str, ModuleType]:
    names = [name for name in sys.modules if name.partition(".")[0] in packages]
    return {name: sys.modules.pop(name) for name in names}
