import pytest
import torch

from dqn.core import losses
from dqn.core.variants.adaptive_bins import KNEE
from tests.helpers import same, snapshot, ticked, tiny_trainer


@pytest.mark.parametrize("discount", [0, 0.9, 0.99, 1])
@pytest.mark.parametrize("crash", [-1, -300])
def test_the_bins_hold_every_return_and_a_targets_histogram_has_it_as_its_mean(discount, crash):
    settings = {"discount": discount, "flappy": {"crash_reward": crash}}
    learner = ticked(tiny_trainer(loss="adaptive-histogram", **settings), 70).learner
    targets = -crash * torch.linspace(-1, 1, 99) ** 3 / max(1 - discount, 1e-3)
    wanted = losses.histograms((targets / (KNEE * -crash)).asinh(), learner.loss.centres)
    assert learner.loss(wanted.clamp(min=1e-30).log(), targets).max() < 1e-4
    for network in learner.online, learner.target, learner.average:
        assert torch.allclose(wanted @ network.centres, targets, rtol=2e-3, atol=-2e-3 * crash)


def test_a_resume_keeps_the_stretch():
    whole, resumed = (tiny_trainer(preset="maze", loss="adaptive-histogram") for _ in range(2))
    resumed.load_state_dict(snapshot(ticked(whole, 30)))
    assert same(ticked(whole, 9).state_dict(), ticked(resumed, 9).state_dict())
