"""The cost that training lowers: n-step Q-learning (Mnih et al. 2015), and its variants."""

from typing import Literal

import torch
from torch import Tensor

from dqn.replay import Batch


def next_value(target_q: Tensor, choosing_q: Tensor, random_chances: Tensor | None) -> Tensor:
    """What each next state is worth, [B], from the target network's values [B, actions].

    The best action is picked by `choosing_q`: the same values in plain DQN, and the online
    network's in Double DQN (van Hasselt et al. 2016). Given the chance of playing each action at
    random, the value is that of the exploring policy: Expected Sarsa (van Seijen et al. 2009).
    """
    best = target_q.gather(1, choosing_q.argmax(dim=1, keepdim=True))
    if random_chances is None:
        return best[:, 0]
    return best[:, 0] - ((best - target_q) * random_chances).sum(dim=1)


def played(values: Tensor, action: Tensor) -> Tensor:
    """From [B, actions, ...], the played actions' entries."""
    index = action.view(-1, *[1] * (values.dim() - 1)).expand(-1, 1, *values.shape[2:])
    return values.gather(1, index).squeeze(1)


@torch.no_grad()
def targets(q: Tensor, next_values: Tensor, batch: Batch, gap_increase: float = 0) -> Tensor:
    """What the played actions' values, among `q` [B, actions], should be.

    `gap_increase` lowers the target of a worse action by a share of how much worse it is:
    advantage learning (Bellemare et al. 2016).
    """
    target = batch.reward.addcmul(batch.discount, next_values)
    if not gap_increase:
        return target
    return target - gap_increase * (q.amax(dim=1) - played(q, batch.action))


def costs(errors: Tensor, loss: Literal["squared", "huber"]) -> Tensor:
    """Huber's is doubled, so that the two are equal for errors up to 1 and their curves compare."""
    if loss == "squared":
        return errors.square()
    return torch.where(errors.abs() <= 1, errors.square(), 2 * errors.abs() - 1)
