"""Skill at Flappy Bird: pipes per crash."""

import torch
from scipy.special import gammaincinv

from dqn.capture import captured
from dqn.evaluation.skill import Skill
from dqn.network import QNetwork
from dqn.progress import counted
from dqn.task import Task
from game.dice import Stream

FEWEST_FRAMES_A_GAME = 1_000
MOST_GAMES = {"cpu": 256, "mps": 512, "cuda": 4_096}


def measure(
    network: QNetwork, task: Task, frames: int, seed: int, stream: Stream, progress: bool
) -> Skill:
    """Counts pipes and crashes over a fixed number of frames.

    A mean over finished games would favour short ones, and never come for a perfect agent.
    """
    device = network.head.weight.device
    games = min(max(frames // FEWEST_FRAMES_A_GAME, 1), MOST_GAMES[device.type])
    steps = max(-(-frames // games), FEWEST_FRAMES_A_GAME)
    environment = task.make_environment(task.make_arena(games, seed, stream)).to(device)
    totals = torch.zeros(2, dtype=torch.int64, device=device)

    @torch.inference_mode()
    def play() -> None:
        step = environment.step(network(environment.stacks).argmax(dim=1))
        totals.add_(torch.stack([step.point, step.terminal]).sum(dim=1))

    play_step = play if environment.needs_host else captured(play, device)
    for _ in counted(range(steps), "evaluating", progress):
        play_step()
    pipes, crashes = totals.tolist()
    return skill_of(pipes, crashes, games * steps)


def skill_of(pipes: int, crashes: int, frames: int) -> Skill:
    # Crashes are rare and independent, so Poisson: this is the one-sided 95% limit on their mean.
    low = pipes / float(gammaincinv(crashes + 1, 0.95))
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
    return Skill(results, curves, headline, evidence, estimate, low)
