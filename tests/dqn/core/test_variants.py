"""Each variant worked by hand, and all of them together."""

import itertools

import pytest
import torch

from dqn.core import losses
from dqn.core.machinery.sampler import MOST, UNIT, Sampler
from dqn.core.replay import Batch
from game.rng import Rng, Stream
from tests.helpers import same, snapshot, ticked, tiny_trainer

# In the first two rows the networks disagree about the best action. The second is terminal.
TARGET_Q = torch.tensor([[2.0, 4.0], [50.0, 60.0], [-2.0, -8.0]])
ONLINE_Q = torch.tensor([[7.0, 1.0], [9.0, 3.0], [5.0, 0.0]])
NOW, NEXT = torch.zeros(1), torch.ones(1)  # these stand for stacks
BATCH = Batch(
    NOW, torch.tensor([0, 1, 0]), torch.tensor([1, -1, 0.5]), torch.tensor([0.5, 0, 0.25]), NEXT
)
PLAIN = {"prioritised": False, "priorities_from_play": False, "loss": "squared", "rewind_chance": 0}
PLAIN |= {"cut_returns": False, "gap_increase": 0}
VARIANTS = {
    "double": {"double": True},
    "no dueling": {"network": {"hidden_units": 16, "dueling": False}},
    "prioritised": {"prioritised": True},
    "priorities from play": {"prioritised": True, "priorities_from_play": True},
    "histogram": {"loss": "histogram"},
    "1-step": {"n_step": 1},
    "cut": {"cut_returns": True},
    "huber": {"loss": "huber"},
    "soft": {"target_sync_updates": 1, "target_blend": 0.1},
    "sarsa": {"sarsa": True},
}


def hand_made_learner(q=None, **settings):
    """Its networks give the values above, and `q` for the batch's own stacks."""
    trainer = tiny_trainer(**PLAIN | settings)
    values = {NOW: torch.zeros(3, 2) if q is None else q, NEXT: ONLINE_Q}
    trainer.learner.online.outputs = lambda stacks, training=False: values[stacks]
    trainer.learner.target.outputs = {NEXT: TARGET_Q.clone().requires_grad_()}.get
    trainer.schedules.epsilon.fill_(0.4)
    return trainer.learner


def test_plain_dqn_worked_by_hand():
    q = torch.tensor([[1.0, 9.0], [9.0, 2.0], [0.0, 9.0]], requires_grad=True)
    learner = hand_made_learner(q)
    td_errors, loss = learner.td_errors_and_losses(BATCH)
    # Targets: 1 + 0.5 * 4 = 3; -1, being terminal; 0.5 + 0.25 * -2 = 0.
    assert td_errors.tolist() == [1 - 3, 2 + 1, 0]
    loss.mean().backward()
    assert torch.allclose(q.grad, torch.tensor([[-4 / 3, 0], [0, 2], [0, 0]]))
    assert learner.target(NEXT).grad is None


def test_advantage_learning_lowers_only_the_targets_of_worse_actions():
    q = torch.tensor([[1.0, 5.0], [1.0, 5.0], [2.0, 0.0]])
    td_errors, _ = hand_made_learner(q, gap_increase=0.25).td_errors_and_losses(BATCH)
    assert td_errors.tolist() == [1 - (3 - 0.25 * (5 - 1)), 5 + 1, 2 - 0]


@pytest.mark.parametrize(
    ("double", "random_probabilities", "targets"),
    [
        (False, None, [1 + 0.5 * 4, -1, 0.5 + 0.25 * -2]),
        (True, None, [1 + 0.5 * 2, -1, 0.5 + 0.25 * -2]),
        # Epsilon is 0.4 and the weights 3 to 1, so the greedy action gets 0.6 on top of its share.
        (
            False,
            [0.3, 0.1],
            [1 + 0.5 * (0.3 * 2 + 0.7 * 4), -1, 0.5 + 0.25 * (0.9 * -2 + 0.1 * -8)],
        ),
        (True, [0.3, 0.1], [1 + 0.5 * (0.9 * 2 + 0.1 * 4), -1, 0.5 + 0.25 * (0.9 * -2 + 0.1 * -8)]),
    ],
    ids=["plain", "double", "sarsa", "both"],
)
def test_double_and_sarsa_targets_worked_by_hand(double, random_probabilities, targets):
    exploring = {"sarsa": True, "random_action_weights": [3, 1]} if random_probabilities else {}
    td_errors, _ = hand_made_learner(double=double, **exploring).td_errors_and_losses(BATCH)
    assert (-td_errors).tolist() == pytest.approx(targets)


def test_huber_worked_by_hand():
    q = torch.tensor([-3.0, -0.5, 1.0, 2.0], requires_grad=True)
    loss = losses.huber(q, torch.zeros(4))
    assert loss.tolist() == [5, 0.25, 1, 3]
    assert torch.autograd.grad(loss.sum(), q)[0].tolist() == [-2, -1, 2, 2]


def test_a_dueling_head_worked_by_hand():
    trainer = tiny_trainer(loss="squared")
    head = trainer.learner.average.head
    head.weight.zero_()
    head.bias.copy_(torch.tensor([10.0, 1.0, 5.0]))  # the value, then advantages with a mean of 3
    assert trainer.learner.average(trainer.environment.stacks)[0].tolist() == [8, 12]


def test_a_soft_target_moves_its_share_at_its_period():
    trainer = ticked(tiny_trainer(target_sync_updates=2, target_blend=0.25), 10)
    learner, before = trainer.learner, trainer.learner.target.head.weight.clone()
    trainer.learn()
    assert torch.equal(learner.target.head.weight, before)
    trainer.learn()
    expected = 0.75 * before + 0.25 * learner.online.head.weight
    assert torch.allclose(learner.target.head.weight, expected, atol=1e-7)


def test_priorities_worked_by_hand():
    priorities = tiny_trainer(priority_exponent=0.5).sampling.priorities
    assert priorities(torch.tensor([-4.0, 0.25, 1.0, 0.0])).tolist() == [
        2 * UNIT,
        UNIT // 2,
        UNIT,
        1,
    ]
    assert priorities(torch.tensor([torch.inf, torch.nan])).tolist() == [MOST, 1]


@pytest.mark.parametrize("from_play", [False, True])
def test_a_whole_update_worked_by_hand(from_play):
    """Every Q-value is 1 or 3, by the action, and replay holds two transitions."""
    settings = {"loss": "squared", "n_step": 1, "discount": 0.5, "gap_increase": 0.5}
    settings |= {"priority_exponent": 0.5, "importance_start": 0.5, "importance_end": 0.5}
    network = {"hidden_units": 2, "dueling": False}
    trainer = tiny_trainer(
        priorities_from_play=from_play, batch_size=2, network=network, **settings
    )
    learner, replay = ticked(trainer, 9).learner, trainer.replay
    for each in learner.online, learner.target:
        each.head.weight.data.zero_()
        each.head.bias.data.copy_(torch.tensor([1.0, 3.0]))
    replay.action[1, :2], replay.reward[1, :2] = torch.tensor([0, 1]), torch.tensor([4.5, 10.5])
    replay.sampler.set_rows(torch.arange(40), torch.zeros(40, 4).long())
    replay.sampler.set_rows(torch.tensor([0]), torch.tensor([[4, 1, 0, 0]]))
    trainer.sampling.rng.integers = lambda _: torch.tensor([0, 4])  # one ticket for each
    trainer.learn()
    # Targets: 4.5 + 0.5 * 3 - 0.5 * (3 - 1) = 5, and 10.5 + 0.5 * 3 = 12. TD errors: -4 and -9.
    # Importance weights: (1 / 4) ** 0.5 and 1.
    assert trainer.meters.take_means()["cost"] == (0.5 * 16 + 81) / 2
    assert learner.online.head.bias.grad.tolist() == [0.5 * -4, -9]
    assert replay.sampler.weights[0].tolist() == [2 * UNIT, 3 * UNIT, 0, 0]
    rate = trainer.settings.learning_rate  # Adam's first step is this long
    assert learner.online.head.bias.tolist() == pytest.approx([1 + rate, 3 + rate])


@pytest.mark.parametrize("settings", [{"n_step": 1}, {"n_step": 5}, {"cut_returns": True}], ids=str)
def test_a_priority_from_play_is_the_one_that_replaying_would_give(settings):
    unlearning = {"warmup_frames": 400, "replay_frames": 400, "frames": 800, "precision": "float32"}
    unlearning |= {"gap_increase": 0, "cut_returns": False}
    trainer = ticked(tiny_trainer(epsilon_start=1, epsilon_end=0.5, **unlearning | settings), 99)
    replay = trainer.replay
    row, game = ((replay.sampler.weights > 0) & (replay.age == 3))[: 98 - replay.n_step].nonzero().T
    batch = replay.transitions(row, game)
    errors, _ = trainer.learner.td_errors_and_losses(batch)
    assert len(row) > 300 and (batch.discount == 0).any()
    assert (
        trainer.sampling.priorities(errors) - replay.sampler.weights[row, game]
    ).abs().max() <= 3


def test_without_priorities_from_play_a_new_transition_gets_the_highest_so_far():
    trainer = tiny_trainer(priorities_from_play=False, flappy={"alive_reward": 3})
    highest = UNIT
    for _ in range(30):
        highest = max(highest, ticked(trainer, 1).replay.sampler.weights.max())
    trainer.store(trainer.step())
    assert highest > UNIT
    assert trainer.replay.sampler.weights[30 - 5].max() == highest


def test_the_importance_exponent_follows_its_schedule():
    schedule = {"importance_start": 0.2, "importance_end": 0.6}
    trainer = tiny_trainer(**schedule)
    for frames, exponent in (0, 0.2), (100, 0.3), (400, 0.6):
        trainer.schedules.set(0, frames)
        assert trainer.sampling.beta == pytest.approx(exponent)


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (3, 1), (7, 5), (13, 11)])
def test_changed_priorities_are_drawn_in_exact_proportion(rows, columns, device):
    generator = torch.Generator().manual_seed(rows)
    table = torch.randint(2, (rows, columns), generator=generator)
    table[-1, -1] = 1
    sampler, rng = Sampler(rows, columns).to(device), Rng(0, Stream.REPLAY).to(device)
    sampler.set_rows(torch.arange(rows, device=device), table.to(device))
    for _ in range(20):
        slots, new = sampler.pick(rng.integers(9)), torch.randint(1, 50, [9], generator=generator)
        sampler.set_slots(slots, new.to(device))
        for weight, *slot in sorted(
            zip(new.tolist(), *(s.tolist() for s in slots[:2]), strict=True)
        ):
            table[*slot] = weight
        row, column, _ = sampler.pick(torch.arange(table.sum(), device=device))  # every ticket
        drawn = (row * columns + column).bincount(minlength=table.numel())
        assert drawn.tolist() == table.flatten().tolist()


def test_priorities_never_make_an_empty_or_stale_slot_drawable():
    settings = {"games": 3, "frames_per_update": 3, "replay_frames": 69, "frames": 600}
    random_play = {"epsilon_start": 1, "epsilon_end": 1}  # so that both play the same games
    uniform, ranked = (
        tiny_trainer(prioritised=p, **settings, **random_play) for p in (False, True)
    )
    for _ in range(150):
        usable, weights = (ticked(t, 1).replay.sampler.weights for t in (uniform, ranked))
        assert torch.equal(weights > 0, usable > 0)
        assert torch.equal(ranked.replay.sampler.row_totals, weights.sum(dim=1))
    assert len(weights.unique()) > 10


def test_each_variant_changes_what_is_learned():
    def learned(**settings):
        rules = {"alive_reward": 2.0}  # errors beyond 1, or Huber's would be the squared loss
        trainer = tiny_trainer(**{**PLAIN, "flappy": rules, **settings})
        return ticked(trainer, 25).learner.online.hidden.weight

    weights = [learned(), *(learned(**variant) for variant in VARIANTS.values())]
    assert not any(torch.equal(*pair) for pair in itertools.combinations(weights, 2))


@pytest.mark.parametrize("seed", range(6))
def test_any_mix_of_variants_resumes_exactly(seed, device):
    chosen = torch.rand(len(VARIANTS), generator=torch.Generator().manual_seed(seed)) < 0.5
    settings = {**PLAIN, "device": device.type}
    for variant, wanted in zip(VARIANTS.values(), chosen, strict=True):
        settings |= variant if wanted or not seed else {}
    if settings.get("cut_returns"):
        settings.pop("n_step", None)
    whole, resumed = ticked(tiny_trainer(**settings), 20), tiny_trainer(**settings)
    resumed.load_state_dict(snapshot(whole))
    assert same(ticked(whole, 30).state_dict(), ticked(resumed, 30).state_dict())
