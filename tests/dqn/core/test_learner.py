"""The network, exploration and the learner."""

import copy

import pytest
import torch
from torch.nn import functional

from dqn.core.exploration import EpsilonGreedy
from dqn.training import configure
from dqn.training.build import make_trainer
from game.rng import Rng, Stream
from preprocess.bits import unpack
from tests.helpers import same, snapshot, ticked, tiny_trainer


def test_the_paper_network_is_the_papers():
    network = configure.new_config({"preset": "paper"}).make_network()
    network.initialise(0)
    assert sum(parameter.numel() for parameter in network.parameters()) == 898_722
    layers = [*network.features.children(), network.hidden, network.head]
    assert all(layer.weight.abs().max() <= 0.02 for layer in layers)

    stacks = torch.randint(256, (2, 4, 80, 10), generator=torch.Generator().manual_seed(0)).byte()
    one, two, three, hidden, head = ((layer.weight, layer.bias) for layer in layers)
    x = torch.from_numpy(unpack(stacks.numpy())) * 255.0
    x = functional.max_pool2d(functional.conv2d(x, *one, stride=4, padding=2).relu(), 2)
    x = functional.conv2d(x, *two, stride=2, padding=1).relu()
    x = functional.conv2d(x, *three, stride=1, padding=1).relu()
    x = functional.linear(x.permute(0, 2, 3, 1).flatten(1), *hidden).relu()
    assert torch.allclose(network(stacks), functional.linear(x, *head), atol=1e-6)


def test_each_game_tosses_its_own_coin_and_random_actions_follow_their_weights():
    explore = EpsilonGreedy(random_action_weights=[3, 0, 1, 0], rng=Rng(0, Stream.EXPLORATION))
    q = torch.tensor([[0.0, 1.0, 0.0, 0.0]]).expand(50_000, 4)
    shares = explore(q, 0.4).bincount(minlength=4) / 50_000
    assert shares.tolist() == pytest.approx([0.3, 0.6, 0.1, 0], abs=0.01)
    assert (explore(q, 0.0) == 1).all()


@pytest.mark.parametrize("preset", ["fast-cpu", "fast-gpu"])
def test_default_exploration_passes_pipes_whatever_the_network_prefers(preset):
    config = configure.new_config({"preset": preset, "device": "cpu"})
    trainer = make_trainer(config.model_copy(update={"replay_frames": 10_000}))
    arena, hugs_the_ceiling = trainer.environment.arena, torch.tensor([[0, 1]] * config.games)
    pipes = 0
    for frames in range(0, config.frames // 10, config.games):
        pipes += arena.step(
            trainer.exploration(hugs_the_ceiling, trainer.settings.epsilon_at(frames))
        ).point.sum()
    assert pipes > 40


@pytest.mark.parametrize(("period", "updates"), [(1, 5), (7, 30), (501, 510)])
def test_the_target_moves_only_at_its_period_and_gets_no_gradient(period, updates):
    trainer = ticked(tiny_trainer(target_sync_updates=period, batch_size=1), 10)
    learner, copied = trainer.learner, snapshot(trainer.learner.target)
    for update in range(1, updates + 1):
        trainer.learn()
        if update % period == 0:
            copied = snapshot(learner.online)
        assert same(learner.target.state_dict(), copied)
        assert same(learner.online.state_dict(), copied) == (update % period == 0)
    assert all(parameter.grad is None for parameter in learner.target.parameters())


def test_the_kept_agent_is_a_moving_average():
    trainer = ticked(tiny_trainer(average_decay=0.75), 15)
    learner, before = trainer.learner, trainer.learner.average.head.weight.clone()
    trainer.learn()
    expected = 0.75 * before + 0.25 * learner.online.head.weight
    assert torch.allclose(learner.average.head.weight, expected, atol=1e-7)


def test_an_update_is_torchs_own_adam():
    trainer = ticked(tiny_trainer(precision="float32"), 10)
    online = trainer.learner.online
    twin = copy.deepcopy(online)
    optimiser = torch.optim.Adam(twin.parameters(), trainer.settings.learning_rate)
    for _ in range(3):
        trainer.learn()
        for theirs, ours in zip(twin.parameters(), online.parameters(), strict=True):
            theirs.grad = ours.grad.clone()
        optimiser.step()
    torch.testing.assert_close(online.state_dict(), twin.state_dict(), rtol=0, atol=1e-6)
