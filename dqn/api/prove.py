"""`prove`: walks every state that an agent can reach."""

import logging
from pathlib import Path
from typing import Any

import tomli_w

from dqn.api.agents import AgentLike, opened
from dqn.api.boundary import PathLike, public
from dqn.games.flappy.walk import MOST_STATES, Walk
from dqn.system import devices, outputs
from dqn.system.atomic import free_name, replacing
from dqn.system.progress import progress_bar
from game.errors import InputError
from game.settings import Count

log = logging.getLogger(__name__)


class Options(devices.DeviceSettings):
    """The walk."""

    most_states: Count = MOST_STATES
    """Give up after this many states. A million take about 0.3 GB."""
    most_crashes: Count | None = None
    """Stop once this many crashes are found; by default, count them all."""


@public
def prove(
    agent: AgentLike = "flappy",
    *,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Returns what `prove --json` prints. The pipes that lead to a crash are written to `out`."""
    if "precision" in settings:
        raise InputError("precision would have no effect: a proof is always in float32")
    options, path = Options.take(settings), Path(out) if out else None
    player, task = opened(agent, settings, seed=0, game="flappy")
    task.refuse_memory("prove")
    outputs.check(path, force=force)
    hardware = devices.set_up(options.model_copy(update={"precision": "float32"}))
    walk = Walk(task, player.network_on(hardware))
    log.info("Device: %s. Values within %.1e count as tied.", hardware, walk.choices.tolerance)
    with progress_bar(unit=" states") as bar:
        for states in walk.run(options.most_states, options.most_crashes):
            bar.set_postfix_str(f"crashes: {len(walk.crashes):,}", refresh=False)
            bar.update(states - bar.n)
    if walk.crashes:
        with replacing(path := path or free_name(Path("crash.toml"))) as draft:
            draft.write_text(tomli_w.dumps(walk.course_to(walk.crashes[0]).model_dump()))
    return {
        "result": "proved" if walk.proved else "crashes" if walk.crashes else "incomplete",
        "complete": walk.complete,
        "tolerance": walk.choices.tolerance,
        "states": walk.states,
        "stacks": len(walk.choices.stacks),
        "ties": walk.choices.ties,
        "crashes": len(walk.crashes),
        "course": str(path) if walk.crashes else None,
        "first_crash_move": walk.crashes[0].level + 1 if walk.crashes else None,
    }
