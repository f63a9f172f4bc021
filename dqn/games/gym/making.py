"""Makes one copy of an outside game, and finds out what it is like."""

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import gymnasium
from gymnasium.spaces import Box, Discrete

from dqn.games.gym import observations
from dqn.games.gym.settings import MEASURED, MOST_ACTIONS, GymSettings
from dqn.system import user_code
from dqn.task.pictures import SMALLEST_SIDE, picture_reader, rendering_of
from dqn.task.task import Task
from game.display import has_server
from game.errors import InputError

Env = gymnasium.Env[Any, Any]
Maker = Callable[..., Env]
OLD_INTERFACE = (
    "the game has the old gym interface; Gymnasium expects reset(seed=None, options=None) to "
    "return (observation, info), and step to return (observation, reward, terminated, "
    "truncated, info)"
)


@contextlib.contextmanager
def contained() -> Iterator[None]:
    """For making and closing games. One copy's `pygame.quit` would break the others."""
    drivers = ["SDL_AUDIODRIVER"] if has_server() else ["SDL_AUDIODRIVER", "SDL_VIDEODRIVER"]
    # Without these, pygame's search for a screen or a sound card prints errors.
    silent = {name: os.getenv(name, "dummy") for name in drivers}
    with (
        contextlib.redirect_stdout(sys.stderr),  # standard output belongs to results
        warnings.catch_warnings(action="ignore"),  # which are for the game's authors
        mock.patch.dict(os.environ, silent),
        mock.patch("pygame.quit"),
        mock.patch("pygame.display.quit"),
    ):
        yield


def make(task: Task, maker: Maker | None, renders: bool) -> Env:
    """Call it inside `contained`."""
    *packages, name = task.game.removeprefix("gym:").split(":")  # Gymnasium would import those
    keywords = task.rules.keywords()
    if name.startswith("ALE/"):  # our own extra needs no naming
        with contextlib.suppress(ImportError):
            __import__("ale_py")
    try:
        if maker:
            env = maker(**keywords)
        else:
            keywords |= {"render_mode": "rgb_array"} if renders else {}
            env = _registered(name, keywords)
    except gymnasium.error.UnregisteredEnv as error:
        flags = " ".join(f"--import {user_code.shown(package)}" for package in packages)
        hint = (
            f"If you trust it, add {flags}" if flags else "If a package provides it: gym:PACKAGE:ID"
        )
        raise InputError(f"{error} {hint}") from None
    except Exception as error:  # whatever another project's code makes of the options
        raise InputError(f"cannot make {name}: {type(error).__name__}: {error}") from None
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"{name} should make a gymnasium.Env, not {type(env).__name__}")
    for part in task.parts():
        if part.kind == "wrapper":
            env = part.make(env, **task.settings_of(part))
    if not isinstance(env.action_space, Discrete) or env.action_space.n > MOST_ACTIONS:
        raise InputError(
            f"a DQN needs up to {MOST_ACTIONS} discrete actions, but {name} has {env.action_space}"
        )
    return env


def _registered(name: str, keywords: dict[str, Any]) -> Env:
    try:
        return gymnasium.make(name, disable_env_checker=True, **keywords)
    except TypeError:
        if keywords.pop("render_mode", None) is None:
            raise
        return gymnasium.make(name, disable_env_checker=True, **keywords)  # it cannot render


def observes_pictures(task: Task, maker: Maker | None) -> bool:
    with contained(), make(task, maker, renders=False) as env:
        space = env.observation_space
    return picture_reader(space) is not None


def measured(task: Task, maker: Maker | None) -> GymSettings:
    """The settings, with what the game says of itself."""
    rules, sees_pixels = task.rules, task.observation == "pixels"
    with contained(), make(task, maker, renders=sees_pixels and rules.rendered is not False) as env:
        assert isinstance(env.action_space, Discrete)
        observation, space = _first_observation(env), env.observation_space
        facts: dict[str, Any] = {"action_count": int(env.action_space.n)}
        facts["first_action"] = int(env.action_space.start)
        facts["space"] = json.dumps(description := observations.described(space))
        if env.spec and not (rules.options or rules.wrapper):  # which may change the rewards
            facts["reward_threshold"] = env.spec.reward_threshold
        if sees_pixels:
            read = picture_reader(space)
            is_from_before_0_4 = rules.rendered is None and rules.picture_size
            rendered = rules.rendered or not read or (is_from_before_0_4 and not _is_rgb(space))
            picture = rendering_of(env) if rendered or not read else read(observation)
            facts |= {"rendered": bool(rendered), "picture_size": picture.shape[1::-1]}
            task.pipeline.cropped(picture)
        elif not description:
            raise InputError(
                f"{task.game} observes {space}, which has no numbers; try --observation pixels"
            )
    for key in MEASURED:
        if getattr(rules, key) not in (GymSettings.model_fields[key].default, facts.get(key)):
            raise InputError(f"{key} is {facts.get(key)} in {task.game}, not {getattr(rules, key)}")
    return rules.model_copy(update=facts)


def _is_rgb(space: gymnasium.Space[Any]) -> bool:
    """The only pictures that releases before 0.4.0 took from the observation."""
    is_bytes = isinstance(space, Box) and space.dtype == "uint8" and space.shape[2:] == (3,)
    return is_bytes and min((space.shape or ())[:2]) >= SMALLEST_SIDE


def _first_observation(env: Env) -> Any:
    """Gymnasium's wrappers would answer the old interface with a puzzle."""
    bare: Any = env.unwrapped
    try:
        started = bare.reset(seed=0, options=None)
    except TypeError as error:
        if "unexpected keyword" not in str(error):
            raise
        raise InputError(OLD_INTERFACE) from None
    is_pair = isinstance(started, tuple) and len(started) == 2 and isinstance(started[1], dict)
    if not is_pair or len(bare.step(bare.action_space.sample())) != 5:
        raise InputError(OLD_INTERFACE)
    return env.reset(seed=0)[0]
