"""One measurement of one side. Each is made in a process of its own."""

import itertools
import time
from typing import NamedTuple

import psutil
import torch
from scipy.special import gammaincinv
from torch import nn

from benchmarks.peers.sides import Ours, Peer
from dqn.games.flappy.evaluation import skill_of
from dqn.system import devices
from dqn.training.config import Config

GOALS = 100, 1_000  # pipes per crash
SNAPSHOTS = 18  # over a run's budget
ENOUGH_CRASHES = 20
FEWEST_BLOCKS = 4  # to pass: 1,000 frames of each game
FINAL_BLOCKS = 8
Side = type[Ours] | type[Peer]


class Race(NamedTuple):
    seconds: dict[int, float]  # to each goal that was reached
    trained_seconds: float
    final_skill: float
    peak_mb: float


def frames_per_second(kind: Side, config: Config, seconds: float) -> float:
    """While learning, after a short warm-up."""
    side, chunk = kind(config), 8 * max(config.games, config.frames_per_update)
    side.train(config.warmup_frames + 4 * chunk)
    first, started = side.frames, time.perf_counter()
    while side.frames == first or time.perf_counter() - started < seconds:
        side.train(chunk)
    return (side.frames - first) / (time.perf_counter() - started)


def race(kind: Side, config: Config, cap_seconds: float, final_blocks: int = FINAL_BLOCKS) -> Race:
    """Trains to the budget or the cap, and only then judges the snapshots, off the clock."""
    side, peak = kind(config), 0
    snapshots: list[tuple[float, nn.Module]] = []
    started = time.perf_counter()
    while side.frames < config.frames and time.perf_counter() - started < cap_seconds:
        side.train(max(config.games, 128))
        share = max(side.frames / config.frames, (time.perf_counter() - started) / cap_seconds)
        side.scheduled_frame = int(share * config.frames)
        if share * SNAPSHOTS >= len(snapshots) + 1:
            snapshots.append((time.perf_counter() - started, side.snapshot()))
            peak = max(peak, psutil.Process().memory_info().rss)
    reached: dict[int, float] = {}
    for seconds, network in snapshots:
        for goal in (goal for goal in GOALS if goal not in reached):
            if not reaches(side, network, goal):
                break
            reached[goal] = seconds
    with torch.no_grad():
        blocks = itertools.islice(side.play(snapshots[-1][1]), final_blocks)
        pipes, crashes = map(sum, zip(*blocks, strict=True))
    return Race(reached, snapshots[-1][0], skill_of(pipes, crashes, 0).estimate, peak / 1e6)


@torch.no_grad()
def reaches(side: Ours | Peer, network: nn.Module, goal: int) -> bool:
    """Plays until a 95% bound clears or excludes the goal, or else 20 crashes decide."""
    pipes = crashes = 0
    for block, (more_pipes, more_crashes) in enumerate(side.play(network), 1):
        pipes, crashes = pipes + more_pipes, crashes + more_crashes
        skill = skill_of(pipes, crashes, 0)
        excluded = crashes and pipes / gammaincinv(crashes, 0.05) < goal
        decided = skill.floor >= goal or crashes >= ENOUGH_CRASHES
        if excluded or (decided and block >= FEWEST_BLOCKS):
            break
    return skill.estimate >= goal


def floor_updates_per_second(config: Config) -> float:
    """If the plain network's multiply-adds ran at the speed of one large matrix product."""
    hardware = devices.set_up(config)
    size = 8_192 if hardware.device.type == "cuda" else 2_048
    matrix, best = torch.randn(size, size).to(hardware.device, hardware.precision), float("inf")
    for _ in range(10):
        started = time.perf_counter()
        float((matrix @ matrix)[0, 0])
        best = min(best, time.perf_counter() - started)
    layers = (m for m in config.make_network().modules() if isinstance(m, nn.Conv2d | nn.Linear))
    first, *rest = (
        layer.weight.numel() * places
        for layer, places in zip(layers, (400, 25, 25, 1, 1), strict=True)
    )
    forward, backward = first + sum(rest), first + 2 * sum(rest)  # pixels need no gradient
    work = forward * config.frames_per_update + (2 * forward + backward) * config.batch_size
    return size**3 / best / work
