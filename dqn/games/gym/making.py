"""Makes one copy of an outside game."""

import contextlib
import sys
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.spaces import Discrete

from dqn.games.gym.settings import MOST_ACTIONS, GymSettings
from dqn.system import user_code
from dqn.task.task import Task
from dqn.tools.adapters.pictures import observes_pictures, picture_of
from game.errors import InputError

Env = gymnasium.Env[Any, Any]
Maker = Callable[..., Env]


def make(task: Task, maker: Maker | None) -> Env:
    *packages, name = task.game.removeprefix("gym:").split(":")  # Gymnasium would import those
    keywords = task.rules.keywords()
    try:
        with contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
            env = (
                maker(**keywords)
                if maker
                else gymnasium.make(name, disable_env_checker=True, **keywords)
            )
            if (
                not maker
                and not observes_pictures(env)
                and "rgb_array" in env.metadata.get("render_modes", ())
            ):
                env.close()
                env = gymnasium.make(
                    name, disable_env_checker=True, render_mode="rgb_array", **keywords
                )
    except gymnasium.error.UnregisteredEnv as error:
        flags = " ".join(f"--import {user_code.shown(package)}" for package in packages)
        hint = (
            f"If you trust it, add {flags}"
            if flags
            else "If a package provides it, name that too: gym:PACKAGE:ID"
        )
        raise InputError(f"{error} {hint}") from None
    except Exception as error:  # whatever another project's code makes of the options
        raise InputError(f"cannot make {name}: {type(error).__name__}: {error}") from None
    for part in task.parts():
        if part.kind == "wrapper":
            env = part.make(env, **task.settings_of(part))
    if not isinstance(env.action_space, Discrete) or env.action_space.n > MOST_ACTIONS:
        raise InputError(
            f"a DQN needs up to {MOST_ACTIONS} discrete actions, but {name} has {env.action_space}"
        )
    return env


def measured(task: Task, maker: Maker | None) -> GymSettings:
    """The settings, with what the game says of itself."""
    rules, game = task.rules, task.game
    with make(task, maker) as env:
        assert isinstance(env.action_space, Discrete)
        height, width, _ = picture_of(env, env.reset(seed=0)[0]).shape
        facts = {"action_count": int(env.action_space.n), "picture_size": (width, height)}
    if rules.action_count not in (0, facts["action_count"]):
        raise InputError(f"{game} has {facts['action_count']} actions, not {rules.action_count}")
    if rules.picture_size not in ((), facts["picture_size"]):
        raise InputError(f"picture_size is {width} {height} in {game}; to see less, use crop")
    return rules.model_copy(update=facts)
