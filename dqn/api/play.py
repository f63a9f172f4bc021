"""`play` and `record`: a window or a video, with an agent or a person at the controls."""

import base64
import secrets
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import Field

from dqn.api.agents import AgentLike, opened, rules_of
from dqn.api.boundary import PathLike, public
from dqn.games.flappy.view import CourseSession
from dqn.system import outputs
from dqn.task import registry
from dqn.task.agent import SHIPPED, network_policy
from dqn.task.task import DEFAULT_GAME, Task, game_of
from dqn.tools.viewer import check_can_show, show
from dqn.tools.viewer.session import Session
from dqn.training.configure import import_named
from game.errors import InputError
from game.flappy.course import Course
from game.settings import Real, Seed, Settings
from game.text import read_toml


class Options(Settings):
    """What to show."""

    human: bool = False
    """Play yourself. An agent, if you name one, only shows its Q-values."""
    record: Path | None = None
    """Write a .gif or an .mp4, and open no window."""
    force: bool = False
    """Replace a file that exists."""
    course: Path | None = None
    """Meet the pipes in this file, such as one that `prove` has written."""
    seed: Seed | None = None
    """Decides the games; by default a window gets new ones each time, and a recording seed 0."""
    seconds: Real | None = Field(None, gt=0, le=86_400)
    """Stop after this many seconds; by default a recording takes 20 and a window stays open."""


class Clip:
    """A recording, which a notebook shows inline."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Clip {self.path}>"

    def _repr_html_(self) -> str:
        data = base64.b64encode(self.path.read_bytes()).decode()
        if self.path.suffix.lower() == ".gif":
            return f'<img alt="A recording" src="data:image/gif;base64,{data}">'
        return f'<video controls autoplay loop muted src="data:video/mp4;base64,{data}"></video>'


def record(agent: AgentLike, file: PathLike, **settings: Any) -> Clip:
    """Writes a .gif or an .mp4 of the agent's play. It needs no display."""
    play(agent, record=file, **settings)
    return Clip(Path(file))


@public
def play(agent: AgentLike | None = None, **settings: Any) -> None:
    """Opens a window. Without an agent, the shipped one plays, or with `human=True`, only you."""
    options = Options.take(settings)
    if options.human and options.record:
        raise InputError("--record opens no window, so --human cannot play in it")
    seed = options.seed
    if seed is None:
        seed = 0 if options.record else secrets.randbelow(2**32)
    check_can_show(options.record)
    outputs.check(options.record, force=options.force)

    import_named({"game": settings.get("game")})
    layer = rules_of(settings, None)
    game = game_of(layer) or DEFAULT_GAME
    if options.human and not agent:
        task, policy = Task.parse({**layer, "game": game}).completed(seed), None
        task.refuse_idle(layer, task.spec.practice_keys + task.spec.reward_keys)
    else:
        player, task = opened(agent or _shipped(game, layer), settings, seed)
        policy = network_policy(player.network)
    if options.course:
        course = Course.parse(read_toml(options.course))
        session: Session = CourseSession(course, task, seed, policy, options.human)
    else:
        session = Session(task, seed, policy, options.human)
    with closing(session.arena):
        show(session, options.record, options.seconds)


def _shipped(game: str, layer: dict[str, Any]) -> Path:
    spec = registry.find("game", game.partition(":")[0]).make
    if not (name := spec.shipped_agent(layer.get(spec.section, {}))):
        raise InputError(f"no agent is shipped for {game}; name one, or add --human")
    return SHIPPED / f"{name}.safetensors"
