"""Times our Rainbow beside the same layers and parts in a plain PyTorch loop with float frames."""

import copy
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks import apart, print_row
from dqn import VectorGameEnv
from dqn.training.build import bin_centres, make_trainer
from dqn.training.config import Config
from dqn.training.configure import new_config

ROWS = 40  # of the baseline's replay, which as float stacks takes 1.5 GB


class Noisy(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.sigmas = nn.ParameterList(
            torch.full_like(p, 0.5 / inputs**0.5) for p in self.parameters()
        )

    def forward(self, x: Tensor) -> Tensor:
        into, out = (n.sign() * n.abs().sqrt() for n in map(torch.randn, self.weight.shape[::-1]))
        weight = self.weight + self.sigmas[0] * out.outer(into)
        return functional.linear(x, weight, self.bias + self.sigmas[1] * out)


class Network(nn.Module):
    def __init__(self, bins: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(4, 32, 8, 4, 2), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(32, 64, 4, 2, 1), nn.ReLU(), nn.Conv2d(64, 64, 3, 1, 1), nn.ReLU()),
            *(nn.Flatten(), Noisy(1600, 512), nn.LayerNorm(512), nn.ReLU(), Noisy(512, 3 * bins)),
        )

    def forward(self, states: Tensor) -> Tensor:
        value, advantages = self.layers(states).unflatten(1, (3, -1)).split([1, 2], dim=1)
        return (value + advantages - advantages.mean(dim=1, keepdim=True)).softmax(dim=2)


def plain_tick(config: Config) -> Callable[[], None]:
    """It plays on our vector environment, so that only the learning differs."""
    games, atoms, n = VectorGameEnv(config.games, device="cpu"), bin_centres(config), config.n_step
    online = Network(len(atoms))
    target, optimiser = copy.deepcopy(online), torch.optim.Adam(online.parameters(), 8e-4)
    states = torch.zeros(ROWS, config.games, 4, 80, 80)
    actions, rewards, ended = torch.zeros(3, ROWS, config.games)
    priorities, ticks, every = np.ones((ROWS, config.games)), 0, torch.arange(config.batch_size)
    states[0] = games.reset(seed=0)[0] / 255

    def tick() -> None:
        nonlocal ticks
        now, ticks = ticks % ROWS, ticks + 1
        with torch.no_grad():
            actions[now] = action = (online(states[now]) @ atoms).argmax(dim=1)
        seen, rewards[now], ended[now], _, _ = games.step(action)
        states[ticks % ROWS], priorities[now] = seen / 255, priorities.max()

        ripe = (now - n - np.arange(ROWS - n - 2)) % ROWS
        chances = priorities[ripe].ravel() / priorities[ripe].sum()
        drawn = np.random.choice(len(chances), config.batch_size, p=chances)
        row, game = ripe[drawn // config.games], drawn % config.games
        total, discount = torch.zeros(len(row)), torch.ones(len(row))
        for ahead in ((row + step) % ROWS for step in range(n)):
            total += discount * rewards[ahead, game]
            discount *= config.discount * (1 - ended[ahead, game])
        with torch.no_grad():
            later = states[(row + n) % ROWS, game]
            next_shares = target(later)[every, (online(later) @ atoms).argmax(dim=1)]
            moved = (total[:, None] + discount[:, None] * atoms).clamp(atoms[0], atoms[-1])
            near = 1 - (moved[:, None] - atoms[:, None]).abs() / (atoms[1] - atoms[0])
            wanted = (near.clamp(min=0) * next_shares[:, None]).sum(dim=2)
        shares = online(states[row, game])[every, actions[row, game].long()]
        losses = -(wanted * (shares + 1e-8).log()).sum(dim=1)
        importance = torch.from_numpy((chances[drawn].min() / chances[drawn]) ** 0.4)
        optimiser.zero_grad()
        (importance * losses).mean().backward()
        optimiser.step()
        priorities[row, game] = losses.detach().numpy() ** config.priority_exponent
        if ticks % config.target_sync_updates == 0:
            target.load_state_dict(online.state_dict())

    return tick


def updates_per_second(ours: bool) -> float:
    config = new_config({"preset": "rainbow", "device": "cpu"})
    tick = make_trainer(config).tick if ours else plain_tick(config)
    for _ in range(150 if ours else ROWS):
        tick()
    started = time.perf_counter()
    for _ in range(count := 200 if ours else 40):
        tick()
    return count / (time.perf_counter() - started)


if __name__ == "__main__":
    own, plain = (apart(updates_per_second, ours) for ours in (True, False))
    print_row("Ours", "Plain PyTorch", "Ratio", head=True)
    print_row(f"{own:.1f}", f"{plain:.1f}", f"{own / plain:.1f}")
