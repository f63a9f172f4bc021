"""Skill at any game: the mean return over whole episodes."""

import itertools
import math
from contextlib import closing
from typing import Any

import numpy as np
import scipy
import torch

from dqn.core.exploration import EpsilonGreedy
from dqn.core.network import QNetwork
from dqn.system.progress import counted
from dqn.task.skill import Skill
from game.rng import Rng, Stream

FRAMES_AN_EPISODE = 1_000  # turns a budget of frames into a number of episodes
FEWEST_EPISODES, MOST_GAMES = 2, 32


@torch.inference_mode()
def measure(
    network: QNetwork, task: Any, frames: int, seed: int, stream: Stream, progress: bool
) -> Skill:
    """The episodes begin together, and each is played out. A race would favour the short ones."""
    episodes = max(frames // FRAMES_AN_EPISODE, FEWEST_EPISODES)
    rounds, cap = math.ceil(episodes / MOST_GAMES), task.spec.episode_cap(task)
    games, device = math.ceil(episodes / rounds), network.head.weight.device
    weights, epsilon = [1] * len(task.actions), task.spec.evaluation_epsilon
    choose = EpsilonGreedy(random_action_weights=weights, rng=Rng(seed, stream)).to(device)
    returns, unfinished = [], 0
    with closing(task.make_arena(games, seed, stream)) as arena:
        environment = task.make_environment(arena).to(device)
        for _ in range(rounds):
            arena.ended.fill_(True)
            playing, total = arena.ended.clone(), torch.zeros(games, device=device)
            for _ in itertools.islice(counted(itertools.count(), "evaluating", progress), cap + 1):
                q = network.policy(environment)
                step = environment.step(choose(q, epsilon) if epsilon else q.argmax(dim=1))
                total += step.reward * playing
                if not playing.logical_and_(~step.last).any():
                    break
            returns += total.tolist()
            unfinished += int(playing.sum())
    return skill_of(returns, unfinished, cap)


def skill_of(returns: list[float], unfinished: int, cap: int) -> Skill:
    count, mean = len(returns), float(np.mean(returns))
    low = mean - float(
        scipy.special.stdtrit(count - 1, 0.95) * np.std(returns, ddof=1) / count**0.5
    )
    results: dict[str, float | None] = {"mean_return": mean, "mean_return_low": low}
    results |= {"episodes": count, "unfinished": unfinished}
    headline = f"mean return {mean:,.2f}" if abs(mean) >= 0.1 else f"mean return {mean:.2g}"
    cut = f", of which {unfinished} cut off after {cap:,} frames" if unfinished else ""
    evidence = f"episodes: {count:,}{cut}; 95% sure of {low:,.2f}"
    return Skill(results, {"mean_return": mean}, headline, evidence, mean, low)
