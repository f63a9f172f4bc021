"""Optimisers as modules, so that their state is saved with the run. Calling one takes a step."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
ADAM |= {"weight_decay": 0, "amsgrad": False, "maximize": False}


class Adam(nn.Module):
    """Calls torch's function, since an `Optimizer` spends seconds importing torch's compiler."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.states: list[tuple[Tensor, ...]] = []
        for name, parameter in network.named_parameters():
            state = {key: torch.zeros_like(parameter) for key in ("exp_avg", "exp_avg_sq")}
            state["step"] = parameter.new_zeros(())
            for key, tensor in state.items():
                self.register_buffer(f"adam_{name.replace('.', '_')}_{key}", tensor)
            self.states.append((parameter, *state.values()))

    def forward(self, learning_rate: Tensor) -> None:
        used = [(p, p.grad, *state) for p, *state in self.states if p.grad is not None]
        parameters, gradients, means, squares, steps = map(list, zip(*used, strict=True))
        options = {"lr": learning_rate, "fused": True, "capturable": learning_rate.is_cuda, **ADAM}
        adam(parameters, gradients, means, squares, [], steps, **options)


class WithOneAverage(nn.Module):
    """The base of optimisers that keep one tensor for each parameter."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.pairs = [(each, torch.zeros_like(each)) for each in network.parameters()]
        for number, (_, average) in enumerate(self.pairs):
            self.register_buffer(f"average_{number}", average)

    def forward(self, learning_rate: Tensor) -> None:
        for parameter, average in self.pairs:
            if parameter.grad is not None:
                parameter.addcmul_(self.direction(parameter.grad, average), learning_rate, value=-1)

    def direction(self, gradient: Tensor, average: Tensor) -> Tensor:
        raise NotImplementedError


class RMSprop(WithOneAverage):
    """As `torch.optim.RMSprop(alpha=0.95, eps=1e-6)`, but it can run in a graph."""

    def direction(self, gradient: Tensor, average: Tensor) -> Tensor:
        return gradient / average.lerp_(gradient.square(), 0.05).sqrt().add_(1e-6)


class SGD(WithOneAverage):
    """As `torch.optim.SGD(momentum=0.9)`."""

    def direction(self, gradient: Tensor, average: Tensor) -> Tensor:
        return average.mul_(0.9).add_(gradient)


class TorchOptimiser(nn.Module):
    """Any `torch.optim.Optimizer`. Its state has no shape before its first step."""

    def __init__(self, optimiser: torch.optim.Optimizer, learning_rate: float) -> None:
        super().__init__()
        self.optimiser = optimiser
        self.factors = [group["lr"] / learning_rate for group in optimiser.param_groups]

    def forward(self, learning_rate: Tensor) -> None:
        for group, factor in zip(self.optimiser.param_groups, self.factors, strict=True):
            group["lr"] = factor * float(learning_rate)
        self.optimiser.step()

    def _save_to_state_dict(self, destination: dict[str, Tensor], prefix: str, *_: Any) -> None:
        for index, state in self.optimiser.state_dict()["state"].items():
            for key, value in state.items():
                kind = "tensor" if torch.is_tensor(value) else "number"
                tensor = value if kind == "tensor" else torch.from_numpy(np.array(value))
                destination[f"{prefix}state.{index}.{kind}.{key}"] = tensor

    def _load_from_state_dict(self, tensors: dict[str, Tensor], prefix: str, *_: Any) -> None:
        states: dict[int, dict[str, Any]] = {}
        for name in (name for name in tensors if name.startswith(f"{prefix}state.")):
            index, kind, key = name.removeprefix(f"{prefix}state.").split(".", 2)
            value = tensors[name].clone() if kind == "tensor" else tensors[name].tolist()
            states.setdefault(int(index), {})[key] = value
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": states})
