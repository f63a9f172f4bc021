"""Skill at Flappy Bird: pipes per crash."""

import math
from collections.abc import Callable, Mapping

import scipy
import torch
from torch import Tensor

from dqn.core.machinery.capture import captured
from dqn.core.machinery.environment import Environment
from dqn.core.network import QNetwork
from dqn.system.progress import counted
from dqn.task.skill import Skill
from dqn.task.task import Task
from game.rng import Stream, drawing_ahead

FEWEST_FRAMES_A_GAME = 1_000
SHORT_LOOK_FRAMES, ENOUGH_CRASHES = 16_000, 2
STEPS_A_CALL = 10
CARD_BYTES_A_GAME = 2**22  # several times its need, since training holds memory too


def measure(
    network: QNetwork, task: Task, frames: int, seed: int, stream: Stream, progress: bool
) -> Skill:
    """In training, the whole length is spent only on an agent that a short look cannot judge."""
    if stream == Stream.SELECTION_GAMES and frames > 2 * SHORT_LOOK_FRAMES:
        skill = count(network, task, SHORT_LOOK_FRAMES, seed, stream, progress)
        if (skill.results["crashes"] or 0) >= ENOUGH_CRASHES:
            return skill
    return count(network, task, frames, seed, stream, progress)


def count(
    network: QNetwork, task: Task, frames: int, seed: int, stream: Stream, progress: bool
) -> Skill:
    """Counts pipes and crashes over a fixed number of frames.

    A mean over finished games would favour short ones, and never come for a perfect agent.
    """
    device = network.head.weight.device
    games = min(max(frames // FEWEST_FRAMES_A_GAME, 1), most_games(device))
    calls = math.ceil(max(frames / games, FEWEST_FRAMES_A_GAME) / STEPS_A_CALL)
    environment = task.make_environment(task.make_arena(games, seed, stream)).to(device)
    play, totals = greedy_play(network, environment)
    for _ in counted(range(calls), "evaluating", progress):
        play()
    pipes, crashes = totals.sum(dim=1).tolist()
    return skill_of(pipes, crashes, games * calls * STEPS_A_CALL)


def greedy_play(network: QNetwork, environment: Environment) -> tuple[Callable[[], None], Tensor]:
    """A function that plays some steps, and the pipes and crashes that it adds up, [2, games]."""
    totals = torch.zeros_like(environment.arena.score).repeat(2, 1)

    @torch.inference_mode()
    def play() -> None:
        for _ in range(STEPS_A_CALL):
            step = environment.step(network.policy(environment).argmax(dim=1))
            totals.add_(torch.stack([step.point, step.terminal]))

    if environment.needs_host:
        return play, totals
    return captured(drawing_ahead(play, environment), totals.device), totals


def most_games(device: torch.device) -> int:
    if device.type != "cuda":
        return 256
    return min(torch.cuda.get_device_properties(device).total_memory // CARD_BYTES_A_GAME, 4_096)


def skill_of(pipes: int, crashes: int, frames: int) -> Skill:
    # Crashes are rare and independent, so Poisson: this is the one-sided 95% limit on their mean.
    low = pipes / float(scipy.special.gammaincinv(crashes + 1, 0.95))
    estimate = pipes / max(crashes, 1)
    results = {
        "pipes": pipes,
        "crashes": crashes,
        "pipes_per_crash": estimate if crashes else None,
        "pipes_per_crash_low": low,
        "frames": frames,
    }
    curves = {"pipes_per_crash": estimate, "pipes_per_crash_low": low}
    headline = f"{estimate:,.1f} pipes per crash" if crashes else f"{pipes:,} pipes, no crash"
    evidence = f"pipes: {pipes:,}, crashes: {crashes:,}; 95% sure of {low:,.1f} pipes per crash"
    return Skill(results, curves, headline, evidence, estimate, low, at_least=not crashes)


def had_no_crash(curves: Mapping[str, float]) -> bool:
    """For a logged evaluation: only then is its estimate this many times its bound."""
    bound = curves["skill/pipes_per_crash_low"] * float(scipy.special.gammaincinv(1, 0.95))
    return bound > 0 and math.isclose(curves["skill/pipes_per_crash"], bound)
