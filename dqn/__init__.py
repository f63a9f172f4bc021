"""Deep Q-learning from pixels. The names here are the way in for other programs."""

import importlib
from typing import TYPE_CHECKING, Any

from dqn.siblings import own_packages

with own_packages():
    from game.errors import InputError

if TYPE_CHECKING:
    from dqn.adapters.sb3 import SB3VecEnv as SB3VecEnv  # not in __all__: it needs an extra
    from dqn.adapters.single import GameEnv
    from dqn.adapters.vector import VectorGameEnv
    from dqn.adapters.wrapper import PipelineWrapper
    from dqn.agent import load_agent

__all__ = ["GameEnv", "InputError", "PipelineWrapper", "VectorGameEnv", "load_agent"]
_HOMES = {
    "GameEnv": "adapters.single",
    "PipelineWrapper": "adapters.wrapper",
    "SB3VecEnv": "adapters.sb3",
    "VectorGameEnv": "adapters.vector",
    "load_agent": "agent",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that commands which need no torch do not wait for it.
    if name not in _HOMES:
        raise AttributeError(f"module 'dqn' has no attribute {name!r}")
    with own_packages():
        return getattr(importlib.import_module(f"dqn.{_HOMES[name]}"), name)
