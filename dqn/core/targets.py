"""The TD target: what the Bellman equation says that a Q-value should be."""

from typing import NamedTuple

from pydantic import Field
from torch import Tensor

from dqn.core.machinery.remembering import Remembering
from dqn.core.replay import Batch
from game.settings import Real, Settings


class TargetSettings(Settings):
    """The TD target."""

    target: str = "q-learning"
    """The rule for the TD target: q-learning, munchausen, or your own."""
    double: bool = False
    """Double DQN: the online network picks the next action, and the target network values it."""
    sarsa: bool = False
    """Expected Sarsa: value the next state under epsilon-greedy play, not greedy play."""
    gap_increase: Real = Field(0, ge=0, lt=1)
    """Advantage learning (alpha): the best action's lead grows 1 / (1 - alpha) times."""


class Networks(NamedTuple):
    """Each turns stacks into Q-values, [B, actions]."""

    online: Remembering
    target: Remembering


def q_learning(
    batch: Batch,
    q: Tensor,
    networks: Networks,
    *,
    double: bool,
    sarsa: bool,
    gap_increase: float,
    epsilon: Tensor,
    random_probabilities: Tensor,
) -> Tensor:
    """n-step Q-learning (Mnih et al. 2015), [B]. `q` has the online values of `batch.stack`."""
    next_q = networks.target(batch.next_stack)
    if double:  # van Hasselt et al. 2016
        next_value = taken(next_q, networks.online(batch.next_stack).argmax(dim=1))
    else:
        next_value = next_q.amax(dim=1)
    if sarsa:  # van Seijen et al. 2009
        regrets = (next_value[:, None] - next_q) * (epsilon * random_probabilities)
        next_value = next_value - regrets.sum(dim=1)
    targets = batch.reward.addcmul(batch.discount, next_value)  # reward + discount * next_value
    if gap_increase:  # Bellemare et al. 2016
        targets = targets - gap_increase * (q.amax(dim=1) - taken(q, batch.action))
    return targets


def taken(values: Tensor, action: Tensor) -> Tensor:
    """From [B, actions, ...], the entries of the given actions."""
    index = action.view(-1, *[1] * (values.dim() - 1)).expand(-1, 1, *values.shape[2:])
    return values.gather(1, index).squeeze(1)
