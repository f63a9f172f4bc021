"""The CPU's first layer against the plain convolution."""

import numpy as np
import pytest
import torch

from dqn.core.machinery import patches
from dqn.task.task import Task
from game.rng import Stream


def stacks_of(kind):
    generator = torch.Generator().manual_seed(0)
    if kind in ("noise", "blank"):
        return torch.randint(
            256 if kind == "noise" else 1, (33, 4, 80, 10), generator=generator
        ).byte()
    task = Task(game=kind).completed(0)
    environment = task.make_environment(task.make_arena(40, 0, Stream.TRAINING_GAMES))
    for _ in range(45):
        environment.step((torch.rand(40, generator=generator) < 0.08).long())
    return environment.stacks


def values_and_gradients(network, stacks):
    q = network(stacks)
    return q, *torch.autograd.grad(q.square().sum(), [*network.features.conv1.parameters()])


@pytest.mark.parametrize("kind", ["flappy", "maze", "noise", "blank"])
@pytest.mark.parametrize("hashes_collide", [False, True])
@pytest.mark.parametrize("frames", [1, 3, 4])
def test_values_and_gradients_equal_the_plain_convolution(
    kind, hashes_collide, frames, monkeypatch
):
    task = Task(network={"lit_value": 3}, pipeline={"stack_frames": frames})
    network, stacks = task.make_network().double(), stacks_of(kind)[:, :frames].contiguous()
    assert patches.pay_off(stacks, network.unpack)
    if hashes_collide:
        monkeypatch.setattr(patches, "ROW_FACTORS", np.zeros(12, np.uint64))
    fast = values_and_gradients(network, stacks)
    monkeypatch.setattr(patches, "FEWEST_STACKS", 1000)
    for found, expected in zip(fast, values_and_gradients(network, stacks), strict=True):
        assert torch.allclose(found, expected, rtol=1e-9, atol=1e-12)


def test_bfloat16_keeps_the_gradient_of_a_patch_with_thousands_of_copies():
    exact, rough = Task().make_network(), Task().make_network(torch.bfloat16)
    rough.load_state_dict(exact.state_dict())
    gradients = [values_and_gradients(n, stacks_of("flappy"))[2] for n in (exact, rough)]
    assert (gradients[0] - gradients[1]).norm() < 0.1 * gradients[0].norm()


def test_most_patches_of_a_game_are_repeats():
    every = patches.patches_of(stacks_of("flappy").numpy())
    assert len(patches.distinct(every)[0]) < len(every) / 3
