"""What an agent may do in a state, whichever device computes its values."""

import copy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn.core.machinery.threads import shared_out
from dqn.core.network import QNetwork
from dqn.task.task import Task
from game.rng import Stream

BATCH = 512
SAFETY_FACTOR = 20  # the tolerance, over the largest error that was seen

Numbers = NDArray[np.int32]


class Numbering(dict[bytes, int]):
    """Numbers the distinct rows of arrays in the order of their first coming. It is exact."""

    def add(self, rows: NDArray[np.generic]) -> tuple[Numbers, NDArray[np.intp]]:
        """Each row's number, and which rows were new."""
        known, rows = len(self), np.ascontiguousarray(rows)
        keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel().tolist()
        numbers = np.array([self.setdefault(key, len(self)) for key in keys], np.int32)
        highest = np.maximum.accumulate(np.append(known - 1, numbers))
        return numbers, np.flatnonzero(np.diff(highest))


class Choices:
    """Shows the network each distinct stack once. A stack is given as its frames' numbers."""

    def __init__(self, network: QNetwork, tolerance: float, rows: int) -> None:
        self.network, self.tolerance, self.rows = network, tolerance, rows
        self.frames, self.stacks = Numbering(), Numbering()
        self.pixels: list[bytes] = []  # of each frame
        self.leads = np.zeros(0, np.float32)  # for each stack: flapping's value, less gliding's

    @property
    def ties(self) -> int:
        return int((np.abs(self.leads) <= self.tolerance).sum())

    def number(self, frames: Tensor) -> Numbers:
        numbers, new = self.frames.add(frames.flatten(1).numpy())
        self.pixels += reversed([key for _, key in zip(new, reversed(self.frames), strict=False)])
        return numbers

    def stacks_of(self, frame_numbers: Numbers) -> Tensor:
        data = bytearray().join([self.pixels[number] for number in frame_numbers.ravel().tolist()])
        return torch.frombuffer(data, dtype=torch.uint8).view(*frame_numbers.shape, self.rows, -1)

    def allowed(self, stacks: Numbers) -> NDArray[np.bool_]:
        """[N, 2]: whether the agent may glide, and whether it may flap. In a near tie, both."""
        numbers, new = self.stacks.add(stacks)
        batches = [stacks[new[start : start + BATCH]] for start in range(0, len(new), BATCH)]
        found = shared_out(lambda b: leads_of(self.network, self.stacks_of(b)).numpy(), batches)
        self.leads = np.concatenate([self.leads, *found])
        leads = self.leads[numbers]
        return ~np.stack([leads > self.tolerance, leads < -self.tolerance], axis=1)  # NaN: both


@torch.no_grad()
def leads_of(network: QNetwork, stacks: Tensor) -> Tensor:
    return network(stacks.to(network.head.weight.device)).diff()[:, 0].cpu()


@torch.no_grad()
def measure_tolerance(task: Task, network: QNetwork) -> float:
    """Compares float32 with float64 on states from play, by batch size and on each device here."""
    on_cpu, exact = copy.deepcopy(network).cpu(), copy.deepcopy(network).cpu().double()
    environment = task.make_environment(task.make_arena(8, 0, Stream.TEST_GAMES))
    seen = []
    for _ in range(BATCH // 4):
        environment.step(on_cpu(environment.stacks).argmax(dim=1))
        seen.append(environment.stacks.clone())
    truth = leads_of(exact, stacks := torch.cat(seen))
    errors = [
        (torch.cat([leads_of(rounded, batch) for batch in stacks.split(size)]) - truth).abs().max()
        for rounded in ([on_cpu] if network.head.weight.is_cpu else [on_cpu, network])
        for size in (1, 16, BATCH)
    ]
    return SAFETY_FACTOR * float(max(errors))
