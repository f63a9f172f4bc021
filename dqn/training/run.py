"""A run from end to end: what is checked and loaded before the loop, and the test after it."""

import hashlib
import logging
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import torch

from dqn.core.trainer import Trainer
from dqn.system import tensor_file
from dqn.system.devices import Hardware
from dqn.task import registry
from dqn.task.agent import Agent, agent_file, load_agent
from dqn.task.task import Layer
from dqn.training import config_file, configure, run_folder
from dqn.training.build import make_trainer, place_bins
from dqn.training.checks import Callback, Evaluation, Keeping
from dqn.training.config import NOT_LEARNED, Config
from dqn.training.loop import Loop
from dqn.training.run_folder import Held, Record, Test
from dqn.training.state import load_state, stored_state
from game.errors import InputError
from game.rng import Stream

log = logging.getLogger(__name__)


def new_run(*layers: Layer, init_from: Path | None = None) -> tuple[Record, Agent | None]:
    """The settings of a new run, and the agent that it starts from."""
    if not init_from:
        return Record.of(configure.new_config(*layers)), None
    agent, path = load_agent(init_from), agent_file(init_from)
    config = configure.new_config(configure.from_agent(agent.task, init_from, *layers), *layers)
    what = f"a run that starts from {init_from}"
    configure.refuse_changes(agent.task.network, config.network, {"initialisation"}, what)
    tensor_file.check_fit(path, agent.network.state_dict(), config.make_network().state_dict())
    source = f"{path.name}, SHA-256 {hashlib.sha256(path.read_bytes()).hexdigest()[:12]}"
    return Record.of(config, source), agent


def start(
    record: Record,
    folder: Path | None = None,
    agent: Agent | None = None,
    on_evaluation: Callback | None = None,
) -> Path:
    """Trains a new run to the end of its budget, and returns its folder."""
    config = record.config
    if folder:
        run_folder.refuse_if_used(folder)
    trainer = make_trainer(config)
    with closing(trainer):
        if agent:
            for network in trainer.learner.online, trainer.learner.target, trainer.learner.average:
                network.load_state_dict(agent.network.state_dict())
            place_bins(trainer.learner, config)
        folder = folder or run_folder.new_folder(config.game)
        with run_folder.locked(folder) as held:
            run_folder.refuse_if_used(folder)  # again, now that nobody else can be writing
            log.info("Run: %s", folder)
            config.spec.describe_input(config, folder)
            run_folder.write_state(folder, record, stored_state(trainer, with_replay=False))
            return _train_and_test(trainer, held, record, on_evaluation)


def resumed_run(folder: Path, *layers: Layer) -> Record:
    """A stored run's record, with any settings that the layers change."""
    record = run_folder.read_record(folder)
    for part in record.config.parts():
        if not part.origin and part.name in record.code and part.name in registry.REPLACEABLE:
            raise registry.not_imported(part.kind, part.name, record.config.imports)
    record = record.model_copy(update={"config": record.config.with_parts()})
    record.config.spec.require_complete(record.config)
    record = record.model_copy(update={"config": record.config.completed(record.config.seed)})
    config = configure.resumed_config(record.config, *layers)
    config_file.refuse_ignored_edits(folder, record, config)
    frames, has_replay = run_folder.read_progress(folder)
    differences = record.config.differences(config)
    solved = record.solved and config.stop_when_solved
    if learned := sorted(differences.keys() - NOT_LEARNED):
        if solved:
            raise InputError("this run has solved its game; to go on, add --no-stop-when-solved")
        needed = frames + config.games if has_replay else config.first_update_frame(frames)
        if config.frames < needed:
            why = "" if has_replay else ", since the run kept no replay and must warm up again"
            raise InputError(
                f"no update would follow this change of {learned[0]}: frames must be at least "
                f"{needed}{why}"
            )
    now = Record.of(config)
    for name, code in now.code.items():
        if code and record.code.get(name) not in (None, code):
            differences[f"code.{name}"] = record.code[name], code
    changes = tuple(
        f"At frame {frames:,}, {key} changed from {was} to {new}."
        for key, (was, new) in differences.items()
    )
    update: dict[str, Any] = {"config": config, "code": now.code}
    update["changes"] = record.changes + changes
    update["made_by"] = tuple(dict.fromkeys(record.made_by + now.made_by))
    if record.evaluated_to_frame is None:
        update["evaluated_to_frame"] = frames
    return record.model_copy(update=update)


def resume(folder: Path, *layers: Layer, on_evaluation: Callback | None = None) -> Path:
    """Carries a run on from its last save, with any settings that the layers change."""
    run_folder.read_record(folder)  # so that a mistyped folder is not made by locking it
    with run_folder.locked(folder) as held:
        stored, record = run_folder.read_record(folder), resumed_run(folder, *layers)
        trainer = make_trainer(config := record.config)
        load_state(trainer, folder / run_folder.STATE_FILE)
        place_bins(trainer.learner, config)
        log.info("Run: %s, at frame %s of %s", folder, f"{trainer.frames:,}", f"{config.frames:,}")
        if trainer.frames and not trainer.replay_rows and not config.is_spent_at(trainer.frames):
            log.info("The run kept no replay, so it plays its warm-up again before it learns.")
        for change in (changes := record.changes[len(stored.changes) :]):
            log.info(change)
        with suppress(InputError):  # a damaged one is about to be replaced
            if changes and (test := run_folder.read_test(folder)):
                run_folder.write_test(folder, test)  # an older one now says which frame it is of
        with closing(trainer):
            return _train_and_test(trainer, held, record, on_evaluation, save_first=bool(changes))


def _train_and_test(
    trainer: Trainer,
    held: Held,
    record: Record,
    callback: Callback | None,
    save_first: bool = False,
) -> Path:
    config = record.config
    checks = [Keeping(), Evaluation(callback), *config.spec.checks(config)]
    Loop(trainer, held, record, checks).run(save_first)
    test = final_test(held.path, config, trainer.played.device, config.frames_in_the_test)
    progress = {"trained_frames": trainer.frames, "budget": config.frames}
    run_folder.write_test(held.path, test.model_copy(update=progress))
    return held.path


def final_test(folder: Path, config: Config, device: torch.device, frames: int) -> Test:
    """The best agent, on games that nothing so far has used, in float32 as `play` runs it."""
    network = load_agent(folder).network_on(Hardware(device, torch.float32))
    skill = config.evaluate(network, frames, config.seed, Stream.TEST_GAMES, progress=True)
    facts = {"score": skill.score, "summary": str(skill), "results": skill.results}
    return Test.parse({**facts, "at_least": skill.at_least, "test_frames": frames})
