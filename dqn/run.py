"""Starts a run, or resumes one: everything that is checked and loaded before the first tick."""

import logging
from pathlib import Path

import torch

from dqn import cards, configure, devices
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

# Beside replay, a GPU holds the networks, its libraries' buffers and each layer's outputs.
WORKING_BYTES, BYTES_A_STACK = 300_000_000, 400_000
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
    arena = config.make_games(config.games, config.seed, Stream.TRAINING_GAMES)
    environment = config.make_environment(arena, config.pygame_frames)
    with torch.device("meta"):  # has shapes, but takes no memory
        replay_bytes = sum(b.nbytes for b in config.make_replay(environment.frames).buffers())

    hardware = devices.set_up(config)
    shortage = _shortage(config, replay_bytes, hardware)
    if config.device == "auto":
        reason = shortage if hardware.device.type == "cuda" else cards.advice()
        if reason:
            log.warning("Training on the CPU, because %s.", reason)
            hardware = devices.set_up(config.model_copy(update={"device": "cpu"}))
            shortage = _shortage(config, replay_bytes, hardware)
    if shortage:
        raise InputError(shortage)
    log.info("Device: %s. Preset: %s.", hardware, config.preset)
    log.info("Replay takes %s MB.", f"{replay_bytes / 1e6:,.0f}")
    return Trainer(config, environment, hardware)


def _shortage(config: Config, replay_bytes: int, hardware: devices.Hardware) -> str | None:
    """If the run does not fit in the device's free memory, what to do about it."""
    working = WORKING_BYTES + BYTES_A_STACK * (config.games + 2 * config.batch_size)
    if hardware.device.type != "cuda" or config.observation != "pixels":
        working = 0
    free = hardware.free_bytes()
    if (room := 0.9 * free - working) >= replay_bytes:
        return None
    frames = int(config.replay_frames * room / replay_bytes) // 10_000 * 10_000
    if frames >= max(config.warmup_frames, config.warmup_rows * config.games):
        fix = f"a new run would fit there with --replay-frames {frames}"
    else:
        fix = "close the programs that use that memory, or lower --games and --batch-size"
    return (
        f"the run needs {(replay_bytes + working) / 0.9e6:,.0f} MB, with {free / 1e6:,.0f} MB free "
        f"on {hardware.device}; {fix}"
    )


def _starting_weights(path: Path, config: Config) -> dict[str, torch.Tensor]:
    agent = load_agent(path)
    agent.task.require_game(config.game, path)
    what = f"a run that starts from {path}"
    configure.refuse_changes(agent.task.network, config.network, {"initialisation"}, what)
    weights = agent.network.state_dict()
    tensor_file.check_fit(path, weights, config.make_network().state_dict())
    return weights
