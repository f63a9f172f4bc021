"""Deep Q-learning from pixels. The names here are the way in for other programs."""

from typing import TYPE_CHECKING, Any

from dqn.system import siblings
from dqn.system.version import __version__ as __version__

if TYPE_CHECKING:
    from dqn.api.agents import evaluate, export, load_agent
    from dqn.api.play import play, record
    from dqn.api.prove import prove
    from dqn.api.register import register
    from dqn.api.report import report
    from dqn.api.solve import solve
    from dqn.api.sweep import sweep
    from dqn.api.train import Run, dry_run, load_run, new_agent, train
    from dqn.task.agent import Agent
    from dqn.tools.adapters.sb3 import SB3VecEnv as SB3VecEnv  # not in __all__: it needs an extra
    from dqn.tools.adapters.single import GameEnv
    from dqn.tools.adapters.vector import VectorGameEnv
    from dqn.tools.adapters.wrapper import PipelineWrapper
    from game.contract import Game, Outcome
    from game.errors import InputError
    from game.scene import Scene, Sprites, Tiles
    from game.settings import Settings

__all__ = ["Run", "dry_run", "load_run", "new_agent", "train"]
__all__ += ["Agent", "InputError", "load_agent"]
__all__ += ["evaluate", "export", "play", "prove", "record", "report", "solve", "sweep"]
__all__ += ["Game", "Outcome", "Scene", "Settings", "Sprites", "Tiles", "register"]
__all__ += ["GameEnv", "PipelineWrapper", "VectorGameEnv"]
_HOMES = {
    "dqn.api.agents": ("evaluate", "export", "load_agent"),
    "dqn.api.play": ("play", "record"),
    "dqn.api.train": ("Run", "dry_run", "load_run", "new_agent", "train"),
    "dqn.task.agent": ("Agent",),
    "dqn.tools.adapters.sb3": ("SB3VecEnv",),
    "dqn.tools.adapters.single": ("GameEnv",),
    "dqn.tools.adapters.vector": ("VectorGameEnv",),
    "dqn.tools.adapters.wrapper": ("PipelineWrapper",),
    "game.contract": ("Game", "Outcome"),
    "game.errors": ("InputError",),
    "game.scene": ("Scene", "Sprites", "Tiles"),
    "game.settings": ("Settings",),
    **{f"dqn.api.{name}": (name,) for name in ("prove", "register", "report", "solve", "sweep")},
}
siblings.load("game")  # which registers our games with Gymnasium


def __getattr__(name: str) -> Any:
    # Imported on first use, so that commands which need no torch do not wait for it.
    for home, names in _HOMES.items():
        if name in names:
            return getattr(siblings.load(home), name)
    raise AttributeError(f"module 'dqn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
