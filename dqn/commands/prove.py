"""`prove`: walks every state that an agent can reach."""

import json
import logging
from pathlib import Path

import tomli_w

from dqn import devices
from dqn.agent import agent_file, load_agent
from dqn.commands.flags import Parser, as_flags
from dqn.progress import progress_bar
from dqn.proof.walk import MOST_STATES, Walk
from dqn.shell import command
from dqn.storage import outputs
from dqn.storage.atomic import free_name, replacing
from dqn.task import Task
from game.flappy.course import Course
from game.settings import Count

log = logging.getLogger(__name__)


class Options(devices.DeviceSettings):
    most_states: Count = MOST_STATES
    """Past this many states the answer is incomplete. A million take about 0.3 GB."""
    most_crashes: Count | None = None
    """Stop once this many are found; by default, count them all."""


def main(parser: Parser, arguments: list[str]) -> int:
    parser.add_agent()
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="For a crash's pipes. [crash.toml]"
    )
    parser.add_force()
    parser.add_json()
    parser.add_settings(Options, only={"device", "threads", "most_states", "most_crashes"})
    parser.add_rules(Task, only={"flappy"})
    given, flags = parser.read(arguments)
    options = Options.take(flags)
    agent = load_agent(given.agent)
    agent.task.require_game("flappy", agent_file(given.agent))
    task = agent.task.with_rules(flags, given.agent, 0)
    outputs.check(given.out, force=given.force)
    hardware = devices.set_up(options.model_copy(update={"precision": "float32"}))
    walk = Walk(task, agent.network_on(hardware))
    log.info("Device: %s. Values within %.1e count as tied.", hardware, walk.choices.tolerance)

    with progress_bar(unit=" states") as bar:
        for states in walk.run(options.most_states, options.most_crashes):
            bar.set_postfix_str(f"crashes: {len(walk.crashes):,}", refresh=False)
            bar.update(states - bar.n)

    result = "proved" if walk.proved else "crashes" if walk.crashes else "incomplete"
    counts = {"states": walk.states, "stacks": len(walk.choices.stacks), "ties": walk.choices.ties}
    counts["crashes"] = len(walk.crashes)
    path = None
    if walk.crashes:
        path = given.out or free_name(Path("crash.toml"))
        _save(path, walk.course_to(walk.crashes[0]))
    if given.json:
        facts = {"result": result, "complete": walk.complete, "tolerance": walk.choices.tolerance}
        print(json.dumps({**facts, **counts, "course": path and str(path)}))
        return 0 if walk.proved else 1
    verdicts = {
        "proved": "Proved: no row of pipes makes this agent crash",
        "crashes": "This agent can crash" + ", and the walk is incomplete" * (not walk.complete),
        "incomplete": "Incomplete: no crash so far, but the walk passed --most-states",
    }
    print(f"{verdicts[result]} ({', '.join(f'{k}: {v:,}' for k, v in counts.items())}).")
    if path:
        watch = command("play", given.agent, "--course", path, *as_flags(flags.get("flappy", {})))
        print(f"The soonest crash is on move {walk.crashes[0].level + 1}. Watch it: {watch}")
    return 0 if walk.proved else 1


def _save(path: Path, course: Course) -> None:
    with replacing(path) as draft:
        draft.write_text(tomli_w.dumps(course.model_dump()))
