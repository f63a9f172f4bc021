"""The networks and the update that trains them."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from dqn import bins, loss
from dqn.config import Config
from dqn.joined import joined
from dqn.network import QNetwork
from dqn.replay import Batch

ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
ADAM |= {"weight_decay": 0, "amsgrad": False, "maximize": False}


class Learner(nn.Module):
    """`online` learns and acts, `target` values next states, and `average` is the agent we keep."""

    def __init__(self, network: QNetwork, config: Config, device: torch.device) -> None:
        super().__init__()
        self.config = config
        self.online = network.to(device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.average = copy.deepcopy(self.target)
        self.updates = nn.Buffer(torch.zeros((), dtype=torch.int64, device=device))
        # Adam's state is ours, as buffers, so that it is saved and loaded in place.
        self.adam: dict[str, list[Tensor]] = {"step": [], "exp_avg": [], "exp_avg_sq": []}
        for name, parameter in self.online.named_parameters():
            for key, tensors in self.adam.items():
                tensors.append(
                    parameter.new_zeros(()) if key == "step" else torch.zeros_like(parameter)
                )
                self.register_buffer(f"adam_{name.replace('.', '_')}_{key}", tensors[-1])
        self.weights = [joined(network) for network in (self.online, self.target, self.average)]
        self._place_bins()
        self.register_load_state_dict_post_hook(Learner._place_bins)

    def start_from(self, weights: dict[str, Tensor]) -> None:
        for network in self.children():
            network.load_state_dict(weights)
        self._place_bins()

    def assess(self, batch: Batch, random_chances: Tensor | None) -> tuple[Tensor, Tensor]:
        """Each transition's error and its cost, both [B]. `random_chances` is for Sarsa."""
        with torch.no_grad():
            target_q = self.target(batch.next_stack)
            choosing_q = self.online(batch.next_stack) if self.config.double else target_q
            next_values = loss.next_value(target_q, choosing_q, random_chances)
        outputs = self.online.outputs(batch.stack)
        q = self.online.values(outputs)
        targets = loss.targets(q, next_values, batch, self.config.gap_increase)
        errors = loss.played(q, batch.action) - targets
        if self.config.loss != "histogram":
            return errors.detach(), loss.costs(errors, self.config.loss)
        assert self.online.centres is not None
        logits = loss.played(outputs, batch.action)
        return errors.detach(), bins.costs(logits, targets, self.online.centres)

    def update(self, costs: Tensor, importance: Tensor | None, rate: Tensor) -> Tensor:
        """Takes one step of Adam, and returns the cost before it."""
        cost = (costs if importance is None else importance * costs).mean()
        parameters: list[Tensor] = [*self.online.parameters()]
        self.online.zero_grad()
        cost.backward()
        with torch.no_grad():
            # The function, since an `Optimizer` spends seconds importing torch's compiler.
            adam(
                parameters,
                [parameter.grad for parameter in parameters if parameter.grad is not None],
                self.adam["exp_avg"],
                self.adam["exp_avg_sq"],
                max_exp_avg_sqs=[],
                state_steps=self.adam["step"],
                lr=rate,  # a tensor, which a graph reads afresh
                fused=True,
                capturable=rate.is_cuda,
                **ADAM,
            )
            self.updates.add_(1)
            # A blend by 0 changes nothing, and needs no `if`, which a graph could not hold.
            sync = (self.updates % self.config.target_sync_updates == 0) * self.config.target_blend
            online, target, average = self.weights
            target.lerp_(online, sync)
            average.lerp_(online, 1 - self.config.average_decay)
        return cost.detach()

    def _place_bins(self, *_: object) -> None:
        """Over this run's values, even for loaded weights: that leaves their best action alone."""
        config = self.config
        for network in self.online, self.target, self.average:
            if network.centres is not None:
                low, high = bins.value_range(config.flappy, config.discount)
                low = high - (high - low) / (1 - config.gap_increase)
                network.centres.copy_(bins.centres_over(low, high, len(network.centres)))
