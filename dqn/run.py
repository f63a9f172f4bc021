"""Starts a run, or resumes one: everything that is checked and loaded before the first tick."""

import logging
from pathlib import Path

import torch

from dqn import configure, devices
from dqn.agent import load_agent
from dqn.config import Config
from dqn.final_test import final_test
from dqn.loop import Loop
from dqn.outside.sight import require_visible
from dqn.storage import run_folder, tensor_file
from dqn.storage.run_folder import Record
from dqn.trainer import Trainer
from game.dice import Stream
from game.errors import InputError

log = logging.getLogger(__name__)


def start(config: Config, folder: Path | None = None, init_from: Path | None = None) -> Loop:
    """Trains a new run to the end of its budget."""
    if folder:
        run_folder.refuse_if_used(folder)
    if config.kind == "gym":
        require_visible(config, folder or Path())
    weights = _starting_weights(init_from, config) if init_from else None
    trainer = make_trainer(config)
    if weights:
        trainer.learner.start_from(weights)
    folder = folder or run_folder.new_folder(config.game)
    with run_folder.locked(folder):
        run_folder.refuse_if_used(folder)  # again, now that nobody else can be writing
        log.info("Run: %s", folder)
        record = Record(config=config)
        run_folder.write_state(folder, record, trainer.state_without_replay())
        return _tested(Loop(trainer, folder, record).run())


def resume(folder: Path, *layers: configure.Layer) -> Loop:
    """Carries a run on from its last save, with any settings that the layers change."""
    run_folder.read_record(folder)  # so that a mistyped folder is not made by locking it
    with run_folder.locked(folder):
        record = run_folder.read_record(folder)
        config = configure.resumed_config(record.config, *layers)
        if record.solved and config.stop_when_solved and config.frames > record.config.frames:
            raise InputError("this run has solved its game; to go on, add --no-stop-when-solved")
        trainer = make_trainer(config)
        path = folder / run_folder.STATE_FILE
        state = tensor_file.read_tensors(path)
        has_replay = "replay.added" in state
        needed = trainer.state_dict() if has_replay else trainer.state_without_replay()
        tensor_file.check_fit(path, state, needed)
        trainer.load_state_dict(state, strict=has_replay)
        del state

        log.info("Run: %s, at frame %s of %s", folder, f"{trainer.frames:,}", f"{config.frames:,}")
        if trainer.frames and not has_replay and not trainer.budget_spent:
            log.info("The run kept no replay, so it plays its warm-up again before it learns.")
        changes = tuple(
            f"At frame {trainer.frames:,}, {key} changed from {was} to {now}."
            for key, (was, now) in record.config.differences(config).items()
        )
        for change in changes:
            log.info(change)
        record = record.model_copy(update={"config": config, "changes": record.changes + changes})
        return _tested(Loop(trainer, folder, record).run(save_first=bool(changes)))


def _tested(loop: Loop) -> Loop:
    run_folder.write_test(loop.folder, final_test(loop.folder, loop.config, loop.trainer.hardware))
    return loop


def make_trainer(config: Config) -> Trainer:
    hardware = devices.set_up(config)
    log.info("Device: %s. Preset: %s.", hardware, config.preset)
    if config.device == "auto" and (hint := devices.unused_card_hint()):
        log.warning("Training on the CPU, though %s", hint)

    arena = config.make_games(config.games, config.seed, Stream.TRAINING_GAMES)
    environment = config.make_environment(arena, config.pygame_frames)
    with torch.device("meta"):  # has shapes, but takes no memory
        replay = config.make_replay(environment.frames)
    needed, free = sum(buffer.nbytes for buffer in replay.buffers()), hardware.free_bytes()
    memory = f"{needed / 1e6:,.0f} MB of the {free / 1e6:,.0f} MB free on {hardware.device}"
    if needed > 0.9 * free:
        raise InputError(f"replay would take {memory}; lower replay_frames")
    log.info("Replay takes %s.", memory)
    return Trainer(config, environment, hardware)


def _starting_weights(path: Path, config: Config) -> dict[str, torch.Tensor]:
    agent = load_agent(path)
    agent.task.require_game(config.game, path)
    what = f"a run that starts from {path}"
    configure.refuse_changes(agent.task.network, config.network, {"initialisation"}, what)
    weights = agent.network.state_dict()
    tensor_file.check_fit(path, weights, config.make_network().state_dict())
    return weights
