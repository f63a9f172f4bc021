"""Checks an agent's Q-values against the discounted returns that it goes on to collect."""

import math
from contextlib import closing
from typing import NamedTuple

import torch
from torch import Tensor

from dqn.task.agent import Agent
from dqn.training.build import make_reward
from dqn.training.config import Config
from game.arena import Step
from game.rng import Stream

GAMES, STEPS_A_GAME, LONGEST_HORIZON = 32, 200, 1_000
MOST_UNSEEN = 0.01  # the weight that a return may leave to frames that were never played


class Values(NamedTuple):
    """Means over the same states of greedy play. Both are NaN if no return was seen out."""

    max_q: float
    collected: float


@torch.no_grad()
def measure_values(agent: Agent, config: Config) -> Values:
    network, task, discount = agent.network, agent.task, config.discount
    horizon = next(
        (h for h in range(LONGEST_HORIZON) if discount**h < MOST_UNSEEN), LONGEST_HORIZON
    )
    max_q, steps, action = [], [], torch.zeros(GAMES, dtype=torch.int64)
    with closing(task.make_arena(GAMES, config.seed, Stream.TEST_GAMES)) as games:
        environment = task.make_environment(games)
        reward = make_reward(config, environment, network)
        for _ in range(STEPS_A_GAME + horizon):
            step = environment.step(action)
            steps.append(step._replace(reward=reward(step, action)))
            value, action = network.policy(environment).max(dim=1)
            max_q.append(value)
    history = Step(*map(torch.stack, zip(*steps, strict=True)))
    return compare(torch.stack(max_q), history, discount, STEPS_A_GAME)


def compare(max_q: Tensor, steps: Step, discount: float, starts: int) -> Values:
    """Takes [T, N] tensors, and the states of the first `starts` steps.

    Later states would count only if their game ended soon, which would bias the mean. Where play
    was cut off, the agent's own value stands in for the rest.
    """
    returns, unseen = torch.zeros_like(max_q), torch.zeros_like(max_q)
    for now in reversed(range(len(max_q))):
        later = min(now + 1, len(max_q) - 1)
        stops, alive = steps.last[now] | (later == now), ~steps.terminal[now]
        onward = steps.reward[later] + discount * returns[later]
        returns[now] = torch.where(stops, max_q[now] * alive, onward)
        unseen[now] = torch.where(stops, alive, discount * unseen[later])
    counted = (~steps.last & (unseen < MOST_UNSEEN))[:starts]
    if not counted.any():
        return Values(math.nan, math.nan)
    return Values(float(max_q[:starts][counted].mean()), float(returns[:starts][counted].mean()))
