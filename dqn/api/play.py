"""`play` and `record`: a window or a video, with an agent or a person at the controls."""

import base64
import secrets
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from dqn.api.agents import AgentLike, opened, rules_of
from dqn.api.boundary import PathLike, public
from dqn.games.flappy.view import CourseSession
from dqn.system import outputs
from dqn.task import registry
from dqn.task.agent import SHIPPED, Agent, Policy, kept_files
from dqn.task.task import DEFAULT_GAME, Task, game_of
from dqn.tools.viewer import check_can_show, show
from dqn.tools.viewer.following import Follower
from dqn.tools.viewer.saved_games import SavedGames
from dqn.tools.viewer.session import Session
from dqn.training.configure import import_named
from game.errors import InputError
from game.flappy.course import Course
from game.settings import Real, Seed, Settings, Whole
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
    follow: bool = False
    """For a run that is training: always play with the newest weights that it has saved."""
    ages: Whole | None = Field(None, ge=2, le=8)
    """Show this many of a run's kept agents side by side, from the youngest to the oldest."""
    save_games: Path | None = None
    """Write every state, action and reward to this .npz file."""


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
    _refuse_conflicts(options, agent)
    seed = options.seed
    if seed is None:
        seed = 0 if options.record else secrets.randbelow(2**32)
    check_can_show(options.record)
    outputs.check(options.record, options.save_games, force=options.force)
    import_named({"game": settings.get("game")})
    with ExitStack() as cleanup:

        def start(agent: AgentLike | None) -> Session:
            session = _session(agent, settings, options, seed)
            cleanup.enter_context(closing(session.arena))
            return session

        if options.ages:
            ages = _ages(Path(agent), options.ages)  # type: ignore[arg-type]
            sessions = {f"{frames:,} frames": start(file) for frames, file in ages.items()}
            show(sessions, options.record, options.seconds)
            return
        session = start(Follower(Path(agent)) if options.follow else agent)  # type: ignore[arg-type]
        if options.save_games:  # even after Ctrl-C
            session.saved = SavedGames(as_images=session.task.observation == "pixels")
            cleanup.callback(session.saved.write, options.save_games)
        show(session, options.record, options.seconds)


def _refuse_conflicts(options: Options, agent: AgentLike | None) -> None:
    if options.human and options.record:
        raise InputError("--record opens no window, so --human cannot play in it")
    if options.ages and (options.human or options.follow or options.save_games):
        raise InputError("--ages cannot be combined with --human or --follow or --save-games")
    is_folder = agent and not isinstance(agent, Agent) and Path(agent).is_dir()
    if (options.ages or options.follow) and not is_folder:
        raise InputError(f"{'--ages' if options.ages else '--follow'} needs a run's folder")
    if options.save_games and options.save_games.suffix.lower() != ".npz":
        raise InputError(f"cannot save games to {options.save_games}: the name must end in .npz")


def _ages(folder: Path, count: int) -> dict[int, Path]:
    if len(kept := [*kept_files(folder).items()]) < 2:
        raise InputError(f"{folder} has not kept two agents; train with --keep-every-frames N")
    return dict(kept[round(place)] for place in np.linspace(0, len(kept) - 1, count))


def _session(
    agent: AgentLike | None, settings: dict[str, Any], options: Options, seed: int
) -> Session:
    layer = rules_of(settings, None)
    game = game_of(layer) or DEFAULT_GAME
    policy: Policy | None = None
    if options.human and not agent:
        task = Task.parse({**layer, "game": game}).completed(seed)
        task.refuse_idle(layer, task.spec.practice_keys + task.spec.reward_keys)
    else:
        player, task = opened(agent or _shipped(game, layer), settings, seed)
        policy = agent.policy if isinstance(agent, Follower) else player.network.policy
    if options.course:
        course = Course.parse(read_toml(options.course))
        session: Session = CourseSession(course, task, seed, policy, options.human)
    else:
        session = Session(task, seed, policy, options.human)
    if isinstance(agent, Follower):
        session.note = lambda: f"at frame {agent.frames:,}"
    return session


def _shipped(game: str, layer: dict[str, Any]) -> Path:
    spec = registry.find("game", game.partition(":")[0]).make
    if not (name := spec.shipped_agent(layer.get(spec.section, {}))):
        raise InputError(f"no agent is shipped for {game}; name one, or add --human")
    return SHIPPED / f"{name}.safetensors"
