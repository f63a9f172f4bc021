"""The networks and the update that trains them."""

import copy

import torch
from torch import Tensor, nn

from dqn.config import Config
from dqn.loss import q_learning_loss
from dqn.network import QNetwork
from dqn.replay import Batch


class Learner(nn.Module):
    """`online` learns and acts, `target` values next states, and `average` is the agent we keep."""

    def __init__(self, network: QNetwork, config: Config, device: torch.device) -> None:
        super().__init__()
        self.config = config
        self.online = network.to(device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.average = copy.deepcopy(self.target)
        self.updates = nn.Buffer(torch.zeros((), dtype=torch.int64, device=device))
        self.rate = nn.Buffer(torch.zeros((), device=device), persistent=False)
        self.optimiser = torch.optim.Adam(
            self.online.parameters(), fused=True, capturable=device.type == "cuda"
        )
        self.optimiser.param_groups[0]["lr"] = self.rate  # a tensor, which a graph reads afresh
        # Adam's state is made now, as buffers, so that it is saved and loaded in place.
        for name, parameter in self.online.named_parameters():
            self.optimiser.state[parameter] = state = {
                "step": torch.zeros((), device=device),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
            for key, tensor in state.items():
                self.register_buffer(f"adam_{name.replace('.', '_')}_{key}", tensor)
        networks = self.online, self.target, self.average
        self.triples = list(zip(*(network.parameters() for network in networks), strict=True))

    def update(self, batch: Batch, rate: Tensor) -> Tensor:
        """Takes one step of Adam, and returns the cost before it."""
        q, next_q = self.online(batch.stack), self.target(batch.next_stack)
        cost = q_learning_loss(q, next_q, batch, self.config.gap_increase)
        self.optimiser.zero_grad()
        cost.backward()
        self.rate.copy_(rate)
        self.optimiser.step()

        with torch.no_grad():
            self.updates.add_(1)
            # A blend by exactly 0 or 1 is a copy that needs no `if`, which a graph could not hold.
            sync = (self.updates % self.config.target_sync_updates == 0).float()
            for online, target, average in self.triples:
                target.lerp_(online, sync)
                average.lerp_(online, 1 - self.config.average_decay)
        return cost.detach()
