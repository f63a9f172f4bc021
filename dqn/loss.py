"""The cost that training lowers."""

from torch import Tensor

from dqn.replay import Batch


def q_learning_loss(q: Tensor, next_target_q: Tensor, batch: Batch) -> Tensor:
    """The mean squared error of n-step Q-learning (Mnih et al. 2015; Sutton and Barto, ch. 7).

    `q` is the online network's view of `batch.stack`, and `next_target_q` the target network's
    view of `batch.next_stack`, each [B, actions].
    """
    target = batch.reward + batch.discount * next_target_q.amax(dim=1)
    played = q.gather(1, batch.action[:, None]).squeeze(1)
    return (played - target.detach()).square().mean()
