import pytest
import torch
from torch.nn import functional

from dqn.core.machinery.layers import linear
from dqn.system.devices import Hardware
from dqn.task.agent import copy_of
from dqn.training.build import make_trainer
from tests.helpers import tiny_config


@pytest.mark.parametrize("sizes", [(1, 64, 8), (32, 1600, 512), (700, 512, 96), (4096, 256, 32)])
def test_a_product_and_its_gradients_equal_torchs(sizes):
    rows, inputs, outputs = sizes
    shapes = (rows, inputs), (outputs, inputs), (outputs,)
    given = [(torch.randn(shape) / 8).requires_grad_() for shape in shapes]
    ours, theirs, slopes = linear(*given), functional.linear(*given), torch.randn(rows, outputs)
    results = [(y, *torch.autograd.grad(y, given, slopes)) for y in (ours, theirs)]
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)


def test_kept_casts_follow_every_change_of_the_weights():
    config = tiny_config(network={"hidden_units": 256}, target_sync_updates=3, learning_rate=0.01)
    hardware = Hardware(torch.device("cpu"), torch.bfloat16)
    trainer = make_trainer(config, hardware)
    learner, stacks, targets = trainer.learner, trainer.environment.stacks, set()
    for _ in range(18):
        trainer.tick()
        for network in learner.target, learner.average:
            assert torch.equal(network(stacks), copy_of(network, config, hardware)(stacks))
        targets.add(float(learner.target.hidden.weight.sum()))
    assert len(targets) == 3
    learner.average.load_state_dict(learner.target.state_dict())
    assert torch.equal(learner.average(stacks), learner.target(stacks))
