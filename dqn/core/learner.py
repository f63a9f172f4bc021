"""The three networks, and the update that trains them."""

import copy

import torch
from pydantic import Field
from torch import Tensor, nn

from dqn.core.machinery.joined import Joined
from dqn.core.machinery.remembering import Remembering
from dqn.core.network import QNetwork
from dqn.core.replay import Batch
from dqn.core.targets import Networks, taken
from game.settings import Count, Real, Settings


class LearnerSettings(Settings):
    """The update, the target network and the average."""

    target_sync_updates: Count = 20
    """Updates between two moves of the target network."""
    target_blend: Real = Field(1, gt=0, le=1)
    """How far it moves towards the online network (tau). 1 is a hard copy."""
    average_decay: Real = Field(0.99, ge=0, lt=1)
    """The decay of the moving average of the weights, which is the saved agent. 0 means none."""
    max_grad_norm: Real = Field(0, ge=0)
    """Gradients are scaled down to at most this norm (clipping). 0 means no limit."""


class Learner(nn.Module):
    """`online` learns and acts, `target` values next states, and `average` is the agent we keep."""

    def __init__(
        self,
        settings: LearnerSettings,
        network: QNetwork,
        td_target: nn.Module,
        loss: nn.Module,
        optimiser: nn.Module,
    ) -> None:
        super().__init__()
        self.settings, self.online = settings, network
        self.target = copy.deepcopy(network).requires_grad_(False)
        self.average = copy.deepcopy(self.target)
        self.td_target, self.loss, self.optimiser = td_target, loss, optimiser
        self.updates = nn.Buffer(torch.zeros((), dtype=torch.int64))
        self.weights = [Joined(each) for each in (self.online, self.target, self.average)]

    def td_errors_and_losses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """For each transition: how far its Q-value is from its target, and the loss. Both [B]."""
        outputs = self.online.outputs(batch.stack, training=True)
        q = self.online.values(outputs)
        networks = Networks(Remembering(self.online), Remembering(self.target))
        with torch.no_grad():
            targets = self.td_target(batch, q, networks)
        predicted = taken(q, batch.action)
        td_errors = predicted.detach() - targets
        if getattr(self.loss, "takes_distributions", False):
            return td_errors, self.loss(taken(outputs, batch.action), targets, batch, networks)
        return td_errors, self.loss(predicted, targets)

    def update(self, loss: Tensor, learning_rate: Tensor) -> None:
        self.online.zero_grad()
        loss.backward()
        with torch.no_grad():
            if self.settings.max_grad_norm:
                nn.utils.clip_grad_norm_(self.online.parameters(), self.settings.max_grad_norm)
            self.optimiser(learning_rate)
            self.updates.add_(1)
            online, target, average = self.weights
            # A move by 0 changes nothing, and needs no `if`, which a graph could not hold.
            is_due = self.updates % self.settings.target_sync_updates == 0
            target.move_towards(online, is_due * self.settings.target_blend)
            average.move_towards(online, 1 - self.settings.average_decay)
