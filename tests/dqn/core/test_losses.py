import math
import random
from pathlib import Path

import pytest
import torch

from dqn import load_agent
from dqn.core import losses
from dqn.training import configure
from game.errors import InputError
from game.rng import Stream
from tests.helpers import steer, tiny_config, tiny_flags, tiny_trainer

pytestmark = pytest.mark.usefixtures("short_evaluations")


def test_a_histogram_and_its_cost_worked_by_hand():
    centres = losses.centres_over(0, 4, 8)
    assert centres.tolist() == [-5, -3, -1, 1, 3, 5, 7, 9]
    # 2 is an edge, and the next ones are 1.33, 2.67 and 4 standard deviations away.
    half = [0.0000, 0.0038, 0.0874, 0.4088]
    target = torch.tensor([2.0])
    wanted = losses.histograms(target, centres)
    assert wanted[0].tolist() == pytest.approx(half + half[::-1], abs=1e-4)
    assert losses.Histogram(centres=centres)(wanted.log(), target) == pytest.approx(0, abs=1e-6)
    entropy = -2 * sum(share * math.log(share) for share in half[1:])
    even = losses.Histogram(centres=centres)(torch.zeros(1, 8), target)
    assert float(even) == pytest.approx(math.log(8) - entropy, abs=1e-3)


@pytest.mark.parametrize("count", [8, 32, 101])
def test_a_histograms_mean_is_its_target_and_a_wild_target_goes_to_an_end(count):
    centres, targets = losses.centres_over(-1, 3.7, count), torch.linspace(-1, 3.7, 999)
    assert torch.allclose(losses.histograms(targets, centres) @ centres, targets, atol=1e-3)
    assert losses.histograms(torch.tensor([-1e9, 1e9]), centres).argmax(1).tolist() == [
        0,
        count - 1,
    ]


@pytest.mark.parametrize("seed", range(6))
def test_the_range_holds_every_return_under_any_rewards(seed):
    rng, generator = random.Random(seed), torch.Generator().manual_seed(seed)
    rules = {f"{kind}_reward": rng.uniform(-5, 5) for kind in ("alive", "point", "crash")}
    config = tiny_config(flappy=rules if seed else {}, discount=rng.choice([0.5, 0.96, 0.99]))
    arena = config.make_arena(32, seed, Stream.TRAINING_GAMES)
    steps = [arena.step(steer(arena, generator, 0.01)) for _ in range(300)]
    low, high = config.spec.value_range(config, config.discount)
    value = torch.zeros(32)
    for step in reversed(steps):
        value = step.reward + config.discount * value * ~step.last
        assert low - 1e-3 <= value.min() <= value.max() <= high + 1e-3
    assert any(step.point.any() for step in steps)


@pytest.mark.parametrize(
    ("layer", "loss", "count"),
    [
        ({}, "histogram", 32),
        ({"loss": "squared"}, "squared", 0),
        ({"network": {"bins": "0"}}, "huber", 0),
        ({"loss": "huber", "network": {"bins": 9}}, "huber", 9),
        ({"preset": "paper"}, "squared", 0),
        ({"preset": "paper", "loss": "histogram"}, "histogram", 32),
        ({"preset": "paper", "network": {"bins": 9}}, "histogram", 9),
    ],
    ids=str,
)
def test_the_loss_and_the_bins_follow_each_other(layer, loss, count):
    config = configure.new_config({"device": "cpu"}, layer)
    assert (config.loss, config.network.bins) == (loss, count)


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ({"network": {"bins": 3}}, "at least 8"),
        ({"network": {"bins": "many"}}, "network.bins"),
        ({"loss": "histogram", "network": {"bins": 0}}, "at least 8"),
        ({"discount": 1}, "discount of 1"),
        ({"value_range": [2, 1]}, "LOW HIGH"),
    ],
    ids=str,
)
def test_bins_that_cannot_work_are_refused(layer, cause):
    with pytest.raises(InputError, match=cause):
        configure.new_config({"device": "cpu"}, layer)


def test_the_bins_follow_a_new_discount_at_a_resume_and_from_another_agent(cli):
    wanted = tiny_trainer(discount=0.99).learner.online.centres
    cli("train", *tiny_flags(), "--out=a")
    assert load_agent("a").network.centres.max() < wanted.max() / 2
    cli("train", *tiny_flags(discount=0.99), "--init-from=a", "--out=b")
    cli("train", "--resume=a", "--frames=500", "--discount=0.99")
    for run in "ab":
        assert torch.equal(load_agent(Path(run, "final.safetensors")).network.centres, wanted)


@pytest.mark.parametrize(
    ("first", "then"), [("fast-cpu", "never-crash"), ("never-crash", "fast-cpu")]
)
def test_a_run_from_another_agent_keeps_its_kind_of_head(first, then, cli):
    cli(
        "train", *tiny_flags(preset=first, prove_every_frames=0), "--no-stop-when-solved", "--out=a"
    )
    cli(
        "train",
        *tiny_flags(preset=then, prove_every_frames=0),
        "--no-stop-when-solved",
        "--init-from=a",
        "--out=b",
    )
    assert load_agent("a").task.network == load_agent("b").task.network
