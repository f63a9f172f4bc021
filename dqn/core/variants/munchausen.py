"""Munchausen DQN (Vieillard et al. 2020): the policy's log-probability is added to the reward."""

from pydantic import Field
from torch import Tensor

from dqn.core.replay import Batch
from dqn.core.targets import Networks, taken

LOWEST_BONUS = -1


def munchausen(
    batch: Batch,
    q: Tensor,
    networks: Networks,
    *,
    munchausen_scale: float = Field(
        0.9, ge=0, lt=1, description="The share of the log-policy that is added (alpha)."
    ),
    munchausen_temperature: float = Field(
        0.03, gt=0, description="The temperature of the softmax policy (tau)."
    ),
) -> Tensor:
    """Of an n-step return, only the first action gets the bonus."""
    tau = munchausen_temperature
    log_policy = (networks.target(batch.stack) / tau).log_softmax(dim=1)
    bonus = munchausen_scale * (tau * taken(log_policy, batch.action)).clamp(min=LOWEST_BONUS)
    soft_value = tau * (networks.target(batch.next_stack) / tau).logsumexp(dim=1)
    return batch.reward + bonus + batch.discount * soft_value
