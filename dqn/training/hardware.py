"""Chooses the device for a run, and checks that the run fits on it."""

import logging
from collections.abc import Callable

import torch

from dqn.core.replay import Replay
from dqn.system import cards, devices
from dqn.training.config import Config
from game.errors import InputError

# Beside replay, a GPU holds the networks, its libraries' buffers and each layer's outputs.
WORKING_BYTES, BYTES_A_PIXEL = 300_000_000, 62.5
log = logging.getLogger(__name__)


def choose_hardware(config: Config, make_replay: Callable[[], Replay]) -> devices.Hardware:
    with torch.device("meta"):  # has shapes, but takes no memory
        replay_bytes = sum(buffer.nbytes for buffer in make_replay().buffers())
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
    return hardware


def _shortage(config: Config, replay_bytes: int, hardware: devices.Hardware) -> str | None:
    """If the run does not fit in the device's free memory, what to do about it."""
    stack_bytes = BYTES_A_PIXEL * config.pipeline.image_size**2
    stacks = config.games + 2 * config.batch_size
    if config.network.memory_units:  # the target network runs on beyond each sequence
        stacks += config.n_step * config.batch_size // config.sequence_length
    working = WORKING_BYTES + stack_bytes * stacks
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
