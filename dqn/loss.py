"""The cost that training lowers."""

from torch import Tensor

from dqn.replay import Batch


def q_learning_loss(
    q: Tensor, next_target_q: Tensor, batch: Batch, gap_increase: float = 0
) -> Tensor:
    """The mean squared error of n-step Q-learning (Mnih et al. 2015; Sutton and Barto, ch. 7).

    `q` is the online network's view of `batch.stack`, and `next_target_q` the target network's
    view of `batch.next_stack`, each [B, actions]. `gap_increase` lowers the target of a worse
    action by a share of how much worse it is: advantage learning (Bellemare et al. 2016).
    """
    played = q.gather(1, batch.action[:, None]).squeeze(1)
    target = batch.reward + batch.discount * next_target_q.amax(dim=1)
    target = target - gap_increase * (q.amax(dim=1) - played)
    return (played - target.detach()).square().mean()
