import pytest
import torch

from dqn.core.variants.repeated_actions import RepeatedActions
from game.rng import Rng, Stream


@pytest.mark.parametrize("epsilon", [0.05, 0.5, 1])
def test_random_actions_last_and_epsilon_is_their_share(epsilon):
    rng, q = Rng(0, Stream.EXPLORATION), torch.tensor([[1.0, 0, 0]] * 2_000)
    explore = RepeatedActions(random_action_weights=[0, 1, 1], rng=rng, games=len(q))
    actions = torch.stack([explore(q, epsilon) for _ in range(300)])[100:]
    assert (actions > 0).float().mean() == pytest.approx(epsilon, rel=0.1)
    assert (actions[:50] == 1).all(dim=0).sum() > 20 * epsilon
