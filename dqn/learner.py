"""The networks and the update that trains them."""

import copy

import torch
from torch import Tensor, nn

from dqn import loss
from dqn.config import Config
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

    def errors(self, batch: Batch, random_chances: Tensor | None) -> Tensor:
        """Each transition's error, [B]. `random_chances` is for a Sarsa target."""
        with torch.no_grad():
            target_q = self.target(batch.next_stack)
            choosing_q = self.online(batch.next_stack) if self.config.double else target_q
            next_values = loss.next_value(target_q, choosing_q, random_chances)
        return loss.td_errors(
            self.online(batch.stack), next_values, batch, self.config.gap_increase
        )

    def update(self, errors: Tensor, importance: Tensor | float, rate: Tensor) -> Tensor:
        """Takes one step of Adam, and returns the cost before it."""
        cost = (importance * loss.costs(errors, self.config.loss)).mean()
        self.optimiser.zero_grad()
        cost.backward()
        self.rate.copy_(rate)
        self.optimiser.step()

        with torch.no_grad():
            self.updates.add_(1)
            # A blend by 0 changes nothing, and needs no `if`, which a graph could not hold.
            sync = (self.updates % self.config.target_sync_updates == 0) * self.config.target_blend
            for online, target, average in self.triples:
                target.lerp_(online, sync)
                average.lerp_(online, 1 - self.config.average_decay)
        return cost.detach()
