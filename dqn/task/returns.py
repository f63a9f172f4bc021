"""Skill at any game: the mean return."""

from contextlib import closing
from typing import Any

import numpy as np
import torch
from scipy.special import stdtrit

from dqn.core.network import QNetwork
from dqn.system.progress import counted
from dqn.task.skill import Skill
from game.rng import Stream

FRAMES_A_GAME, MOST_GAMES = 1_000, 16


@torch.no_grad()
def measure(
    network: QNetwork, task: Any, frames: int, seed: int, stream: Stream, progress: bool
) -> Skill:
    """Episodes start until `frames` are played, and then get as long again to end.

    Dropping those in flight would favour short ones. Any that still go on count as they stand.
    """
    games = min(max(frames // FRAMES_A_GAME, 1), MOST_GAMES)
    steps = max(-(-frames // games), FRAMES_A_GAME)
    returns: list[float] = []
    with closing(task.make_arena(games, seed, stream)) as arena:
        environment = task.make_environment(arena).to(network.head.weight.device)
        totals = torch.zeros_like(arena.ended, dtype=torch.float32)
        counts = torch.ones_like(arena.ended)  # whether each game's episode began in time
        for index in counted(range(2 * steps), "evaluating", progress):
            step = environment.step(network(environment.stacks).argmax(dim=1))
            totals = totals * ~step.first + step.reward
            returns += totals[step.last & counts].tolist()
            counts &= ~step.last | (index < steps - 1)
            if not counts.any():
                break
        return skill_of(returns, totals[counts].tolist())


def skill_of(finished: list[float], unfinished: list[float]) -> Skill:
    returns = np.array(finished + unfinished)
    count, mean = len(returns), float(returns.mean())
    low = None
    if count > 1:
        low = mean - float(stdtrit(count - 1, 0.95) * returns.std(ddof=1) / count**0.5)
    results = {
        "mean_return": mean,
        "mean_return_low": low,
        "episodes": count,
        "unfinished": len(unfinished),
    }
    evidence = f"episodes: {count:,}, of which unfinished: {len(unfinished)}"
    evidence += "" if low is None else f"; 95% sure of {low:,.2f}"
    floor = mean if low is None else low
    return Skill(results, {"mean_return": mean}, f"mean return {mean:,.2f}", evidence, mean, floor)
