"""Deep Q-learning from pixels. `load_agent` is the way in for other programs."""

from typing import TYPE_CHECKING, Any

from game.errors import InputError

if TYPE_CHECKING:
    from dqn.agent import load_agent

__all__ = ["InputError", "load_agent"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that commands which need no torch do not wait for it.
    if name == "load_agent":
        from dqn.agent import load_agent

        return load_agent
    raise AttributeError(f"module 'dqn' has no attribute {name!r}")
