"""The rest of the DQN family, on rows worked by hand from the papers."""

import copy
import math
from pathlib import Path

import pytest
import torch
from torch import tensor

import dqn
from dqn.core.machinery.remembering import Remembering
from dqn.core.replay import Batch
from dqn.core.targets import Networks
from dqn.core.variants.boltzmann import Boltzmann
from dqn.core.variants.distributions import Categorical, Quantile, shares
from dqn.core.variants.munchausen import munchausen
from dqn.core.variants.noisy import NoisyLinear
from dqn.training import run_folder
from dqn.training.build import make_trainer
from dqn.training.state import load_state, stored_state
from game.rng import Rng, Stream
from tests.helpers import RECIPES, TINY, same, ticked, tiny_config, tiny_trainer


class Table:
    """A network whose stacks are row numbers."""

    def __init__(self, outputs, values=lambda outputs: outputs):
        self.outputs, self.values = tensor(outputs).__getitem__, values


def batch_of(reward, discount, action=(0, 0)):
    return Batch(tensor([0, 0]), tensor(action), tensor(reward), tensor(discount), tensor([1, 1]))


@pytest.mark.parametrize(
    ("double", "mean", "wanted"),
    # The target prefers action 1: 0.5 + 0.5 * (0, 1, 2) with probabilities (0, 1/2, 1/2).
    # The online network prefers action 0, which has all its probability at 0.
    [(False, 1.25, [0, 0.75, 0.25]), (True, 0.5, [0.5, 0.5, 0])],
)
def test_c51_projects_the_next_distribution(double, mean, wanted):
    centres, never = tensor([0.0, 1.0, 2.0]), -99.0
    low, high = [0.0, never, never], [never, 0.0, 0.0]
    online, target = (
        Remembering(Table([outputs] * 2, lambda logits: logits.softmax(2) @ centres))
        for outputs in ([high, low], [low, high])
    )
    logits = tensor([[0.5, 0.25, 0.25]] * 2).log().requires_grad_()
    batch = batch_of([0.5, 5.0], [0.5, 0.0])  # the second is terminal, and beyond the last atom
    loss = Categorical(centres=centres, double=double)
    losses = loss(logits, tensor([mean, 5.0]), batch, Networks(online, target))
    expected = tensor([wanted, [0, 0, 1]])
    torch.testing.assert_close(losses, -(expected * logits).sum(dim=1))
    losses.sum().backward()
    torch.testing.assert_close(logits.grad, logits.exp() - expected)


def test_a_projection_keeps_the_mass_and_the_mean_on_uneven_atoms():
    centres, values = torch.linspace(-3, 3, 11).sinh(), 20 * torch.rand(100) - 10
    split = shares(values, centres)
    assert ((split > 0).sum(dim=1) <= 2).all() and (split >= 0).all()
    torch.testing.assert_close((split.sum(dim=1), split @ centres), (torch.ones(100), values))


def test_the_quantile_loss():
    target = Remembering(Table([[[1.0, 1.0], [0.0, 4.0]]] * 2, lambda each: each.mean(dim=2)))
    batch, values = batch_of([1.0, -1.0], [0.5, 0.0]), tensor([[1.5, 2.0], [0.0, 0.0]])
    losses = Quantile(double=False)(values, tensor([2.0, -1.0]), batch, Networks(None, target))
    # The samples are 1 and 3, and the levels 1/4 and 3/4. The errors are (-0.5, 1.5) and (-1, 1).
    first = (0.75 * 0.125 + 0.25 * 1) / 2 + (0.25 * 0.5 + 0.75 * 0.5) / 2
    assert losses.tolist() == pytest.approx([first, 0.75 * 0.5 + 0.25 * 0.5])


def test_the_munchausen_target():
    networks = Networks(None, Remembering(Table([[0.0, -math.log(3), -9e3], [2.0, 2.0, -9e3]])))
    batch = batch_of([1.0, 1.0], [0.5, 0.0], action=(0, 1))
    targets = munchausen(batch, None, networks, munchausen_scale=0.9, munchausen_temperature=1)
    # The policy is (3/4, 1/4), and the log of 1/4 is clipped. The next policy is (1/2, 1/2).
    expected = [1 + 0.9 * math.log(0.75) + 0.5 * (2 + math.log(2)), 1 - 0.9]
    assert targets.tolist() == pytest.approx(expected)


def test_boltzmann_follows_the_values_and_the_weights():
    rng, q = Rng(0, Stream.EXPLORATION), tensor([[0, 0.5 * math.log(6), 9]]).expand(40_000, 3)
    explore = Boltzmann(random_action_weights=(2, 1, 0), rng=rng, boltzmann_temperature=0.5)
    for epsilon, expected in (0.1, [0.25, 0.75, 0]), (1.0, [2 / 3, 1 / 3, 0]):
        counts = explore(q, tensor(epsilon)).bincount(minlength=3)
        assert (counts / len(q)).tolist() == pytest.approx(expected, abs=0.01) and not counts[2]


@torch.no_grad()
def test_a_noisy_layer():
    layer = NoisyLinear(2, 1)
    assert layer.weight_sigma.tolist() == [pytest.approx([0.5 / 2**0.5] * 2)]
    values = {"weight": [[1.0, 2.0]], "weight_sigma": [[0.5, 0.25]], "noise": [1.0, -2.0, 3.0]}
    values |= {"bias": [10.0], "bias_sigma": [2.0]}
    layer.load_state_dict({name: tensor(value) for name, value in values.items()})
    assert layer(tensor([[1.0, 4.0]])).item() == (1 + 1.5) * 1 + (2 - 1.5) * 4 + (10 + 6)


def test_noise_is_new_in_each_update_and_is_learned_but_the_agent_has_none():
    trainer = ticked(tiny_trainer(exploration="noisy"), 12)
    learner = trainer.learner
    before, target = learner.online.hidden.noise.clone(), learner.target.hidden.noise
    ticked(trainer, 1)
    assert before.square().mean() == pytest.approx((2 / math.pi) ** 0.5, abs=0.05)
    assert (before != learner.online.hidden.noise).all() and (before != target).all()
    assert learner.online.head.weight_sigma.grad.any() and not learner.average.hidden.noise.any()
    q = torch.rand(999, 2)
    assert torch.equal(trainer.exploration(q, tensor(0.9)), q.argmax(dim=1))


@pytest.mark.parametrize(
    ("name", "theirs", "options"),
    [
        ("rmsprop", torch.optim.RMSprop, {"alpha": 0.95, "eps": 1e-6}),
        ("sgd", torch.optim.SGD, {"momentum": 0.9}),
    ],
)
def test_optimisers_equal_torchs_and_get_clipped_gradients(name, theirs, options):
    trainer = ticked(tiny_trainer(optimiser=name, precision="float32", max_grad_norm=1e-3), 10)
    online = trainer.learner.online
    twin = copy.deepcopy(online)
    optimiser = theirs(twin.parameters(), trainer.settings.learning_rate, **options)
    for _ in range(3):
        trainer.learn()
        for other, ours in zip(twin.parameters(), online.parameters(), strict=True):
            other.grad = ours.grad.clone()
        norm = torch.nn.utils.get_total_norm([each.grad for each in online.parameters()])
        assert norm == pytest.approx(1e-3, rel=1e-3)
        optimiser.step()
    torch.testing.assert_close(online.state_dict(), twin.state_dict(), rtol=0, atol=1e-7)


@pytest.mark.parametrize("recipe", ["rainbow", "quantile", "sizes", "lasting"])
def test_each_resumes_exactly(recipe):
    whole = ticked(tiny_trainer(**RECIPES[recipe]), 25)
    run_folder.write_state(Path(), run_folder.Record.of(whole.settings), stored_state(whole))
    resumed = make_trainer(run_folder.read_record(Path()).config.with_parts())
    load_state(resumed, Path(run_folder.STATE_FILE))
    assert same(ticked(whole, 15).state_dict(), ticked(resumed, 15).state_dict())


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"loss": "c51"}, ("c51", 51, 0, "epsilon-greedy", False)),
        ({"loss": "c51", "bins": 21}, ("c51", 21, 0, "epsilon-greedy", False)),
        ({"loss": "quantile"}, ("quantile", 0, 32, "epsilon-greedy", False)),
        ({"quantiles": 5, "noisy": True}, ("quantile", 0, 5, "noisy", True)),
        ({"preset": "rainbow", "loss": "huber"}, ("huber", 0, 0, "noisy", True)),
        ({"preset": "rainbow", "noisy": False}, ("c51", 51, 0, "epsilon-greedy", False)),
        ({"preset": "rainbow", "game": "gym:CartPole-v1"}, ("c51", 51, 0, "noisy", True)),
        ({"preset": "plain", "game": "maze"}, ("squared", 0, 0, "epsilon-greedy", False)),
    ],
    ids=str,
)
def test_a_part_brings_the_network_that_it_needs(given, expected):
    config = dqn.dry_run(**given)
    network = config.network
    assert (
        config.loss,
        network.bins,
        network.quantiles,
        config.exploration,
        network.noisy,
    ) == expected


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"loss": "huber", "quantiles": 9}, "needs network.quantiles"),
        ({"exploration": "noisy", "noisy": False}, "needs network.noisy"),
        ({"exploration": "boltzmann", "epsilon_end": 0.1}, "has no epsilon"),
        ({"munchausen_scale": 0.5}, "is for the target munchausen"),
        ({"target": "munchausen", "munchausen_temperature": 0}, "greater than 0"),
    ],
    ids=str,
)
def test_parts_that_do_not_fit_are_refused(given, cause):
    with pytest.raises(dqn.InputError, match=cause):
        dqn.dry_run(**given)


def test_a_users_part_of_the_same_name_comes_first_and_is_not_swapped(
    short_evaluations, monkeypatch
):
    built_in = dict(dqn.task.registry._parts)
    dqn.register("loss", "quantile")(lambda q, targets: (q - targets).abs())
    assert not tiny_config(loss="quantile").network.quantiles
    run = dqn.train(**TINY, loss="quantile")
    monkeypatch.setattr(dqn.task.registry, "_parts", built_in)
    with pytest.raises(dqn.InputError, match="is not built in"):
        run.resume(frames=800)
