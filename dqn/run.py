"""Starts a run, or resumes one: everything that is checked and loaded before the first tick."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

import torch

from dqn import cards, configure, devices, version
from dqn.agent import Agent, agent_file, load_agent
from dqn.config import NOT_LEARNED, Config
from dqn.final_test import final_test
from dqn.loop import Loop
from dqn.outside.sight import require_visible
from dqn.storage import config_file, run_folder, tensor_file
from dqn.storage.run_folder import Record
from dqn.trainer import Trainer
from game.dice import Stream
from game.errors import InputError

# Beside replay, a GPU holds the networks, its libraries' buffers and each layer's outputs.
WORKING_BYTES, BYTES_A_STACK = 300_000_000, 400_000
log = logging.getLogger(__name__)


def new_run(*layers: configure.Layer, init_from: Path | None = None) -> tuple[Record, Agent | None]:
    """The settings of a new run, and the agent that it starts from."""
    if not init_from:
        return Record(config=configure.new_config(*layers), made_by=(version.described(),)), None
    agent, path = load_agent(init_from), agent_file(init_from)
    config = configure.new_config(configure.from_agent(agent.task, init_from, *layers), *layers)
    what = f"a run that starts from {init_from}"
    configure.refuse_changes(agent.task.network, config.network, {"initialisation"}, what)
    tensor_file.check_fit(path, agent.network.state_dict(), config.make_network().state_dict())
    source = f"{path.name}, SHA-256 {hashlib.sha256(path.read_bytes()).hexdigest()[:12]}"
    return Record(config=config, made_by=(version.described(),), started_from=source), agent


def start(record: Record, folder: Path | None = None, agent: Agent | None = None) -> Loop:
    """Trains a new run to the end of its budget."""
    config = record.config
    if folder:
        run_folder.refuse_if_used(folder)
    if config.kind == "gym":
        require_visible(config, folder or Path())
    trainer = make_trainer(config)
    if agent:
        trainer.learner.start_from(agent.network.state_dict())
    folder = folder or run_folder.new_folder(config.game)
    with run_folder.locked(folder) as held:
        run_folder.refuse_if_used(folder)  # again, now that nobody else can be writing
        log.info("Run: %s", folder)
        run_folder.write_state(folder, record, trainer.state_without_replay())
        return _tested(Loop(trainer, held, record).run())


def resumed_run(folder: Path, *layers: configure.Layer) -> Record:
    """A stored run's record, with any settings that the layers change."""
    record = run_folder.read_record(folder)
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
    changes = tuple(
        f"At frame {frames:,}, {key} changed from {was} to {now}."
        for key, (was, now) in differences.items()
    )
    made_by = tuple(dict.fromkeys((*record.made_by, version.described())))
    return record.model_copy(
        update={"config": config, "changes": record.changes + changes, "made_by": made_by}
    )


def resume(folder: Path, *layers: configure.Layer) -> Loop:
    """Carries a run on from its last save, with any settings that the layers change."""
    run_folder.read_record(folder)  # so that a mistyped folder is not made by locking it
    with run_folder.locked(folder) as held:
        stored, record = run_folder.read_record(folder), resumed_run(folder, *layers)
        trainer = make_trainer(config := record.config)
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
        for change in (changes := record.changes[len(stored.changes) :]):
            log.info(change)
        with suppress(InputError):  # a damaged one is about to be replaced
            if changes and (test := run_folder.read_test(folder)):
                run_folder.write_test(folder, test)  # an older one now says which frame it is of
        return _tested(Loop(trainer, held, record).run(save_first=bool(changes)))


def _tested(loop: Loop) -> Loop:
    config, trainer = loop.config, loop.trainer
    test = final_test(loop.held.path, config, trainer.hardware.device, config.frames_in_the_test)
    loop.folder = loop.held.path
    progress = {"trained_frames": trainer.frames, "budget": config.frames}
    run_folder.write_test(loop.folder, test.model_copy(update=progress))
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
