import random

import pytest
import torch

from dqn.core.machinery.sampler import Sampler
from dqn.core.replay import Replay, ReplaySettings
from dqn.training.config import Config
from game.arena import Step
from game.rng import Rng, Stream

GAMES, DISCOUNT = 3, 0.5


def replay_of(rows, frames, n_step, stack_frames=4, **more):
    settings = ReplaySettings(
        replay_frames=rows * len(frames), n_step=n_step, discount=DISCOUNT, **more
    )
    return Replay(settings, torch.stack([frames] * stack_frames, dim=1))


def random_history(rng, steps, end_chance, frame_like, stack_frames=4):
    """For each game, a list of plain records that each keep their whole stack."""
    for _ in range(GAMES):
        records = []
        for _ in range(steps):
            first = not records or records[-1]["last"]
            frame = torch.randint(256, frame_like.shape).to(frame_like.dtype)
            last = not first and rng.random() < end_chance
            records.append(
                {
                    "stack": [frame] * stack_frames
                    if first
                    else [*records[-1]["stack"][1:], frame],
                    "action": rng.randrange(4),
                    "reward": 0.0 if first else float(rng.randrange(-8, 9)),
                    "first": first,
                    "last": last,
                    "terminal": last and rng.random() < 0.5,  # the others ran out of time
                }
            )
        yield records


def add(replay, history, time):
    def column(key):
        return torch.tensor([records[time][key] for records in history])

    step = Step(column("reward"), None, column("terminal"), column("last"), column("first"))
    replay.add(
        column("action"), step, torch.stack([r[time]["stack"][-1] for r in history]), 1, None
    )


def plain_transition(records, start, n_step):
    reward, discount = 0, 1
    for record in records[start + 1 : start + 1 + n_step]:
        reward += discount * record["reward"]
        discount *= DISCOUNT
        if record["last"]:
            break
    stack, next_stack = torch.stack(records[start]["stack"]), torch.stack(record["stack"])
    return (
        stack,
        records[start + 1]["action"],
        reward,
        discount * (not record["terminal"]),
        next_stack,
    )


@pytest.mark.parametrize("n_step", [1, 3, 7])
@pytest.mark.parametrize("end_chance", [0.05, 0.4, 1.0])
@pytest.mark.parametrize("joins_at", [0, 5], ids=["from the start", "in mid-flight"])
@pytest.mark.parametrize(("shape", "stack"), [((80, 10), 4), ((2,), 1), ((2,), 8)])
def test_replay_equals_a_plain_list(n_step, end_chance, joins_at, shape, stack):
    fewest = Config(n_step=n_step, pipeline={"stack_frames": stack}).fewest_replay_rows
    rows, frame_like = (
        fewest + joins_at,
        torch.zeros(shape).to(torch.uint8 if stack == 4 else float),
    )
    history = list(random_history(random.Random(n_step), 45, end_chance, frame_like, stack))
    replay = replay_of(rows, torch.stack([frame_like] * GAMES), n_step, stack)
    for now in range(joins_at, 45):
        add(replay, history, now)
        oldest = max(joins_at, now - rows + stack)
        expected = {
            ((start - joins_at) % rows, game): plain_transition(records, start, n_step)
            for game, records in enumerate(history)
            for start in range(oldest, now - n_step + 1)
            if not records[start]["last"]
            and (
                start >= joins_at + stack - 1
                or any(r["first"] for r in records[joins_at : start + 1])
            )
        }
        assert {*map(tuple, replay.sampler.weights.nonzero().tolist())} == expected.keys()
        assert expected or now - joins_at + 1 < fewest
        if expected:
            slots = replay.sampler.pick(torch.arange(len(expected)))  # each once, in order
            batch = replay.transitions(slots.row, slots.column)
            for index, slot in enumerate(sorted(expected)):
                for field, value in zip(batch, expected[slot], strict=True):
                    assert (field[index] == value).all()


def test_a_transition_takes_at_most_850_bytes():
    replay = replay_of(1000, torch.zeros(1, 80, 10, dtype=torch.uint8), 3)
    assert sum(buffer.nbytes for buffer in replay.buffers()) <= 850 * 1000


def test_slots_are_drawn_in_proportion_to_their_weights(device):
    weights = torch.randint(4, (7, 5), generator=torch.Generator().manual_seed(0))
    weights[[0, 3, 6]] = 0
    sampler = Sampler(7, 5).to(device)
    sampler.set_rows(torch.arange(7, device=device), weights.to(device))
    row, column, _ = sampler.pick(Rng(0, Stream.REPLAY).to(device).integers(200_000))
    shares = (row * 5 + column).bincount(minlength=35).view(7, 5).cpu() / 200_000
    assert not shares[weights == 0].any()
    assert torch.allclose(shares, weights / weights.sum(), atol=0.003)


def test_a_cut_return_stops_before_a_later_action_that_explored():
    replay, no = replay_of(12, torch.zeros(1, 1), 3, cut_returns=True), torch.tensor([False])
    for time in range(8):  # the action that led to frame t paid t, and the fourth one explored
        step = Step(torch.tensor([float(time)]), None, no, no, torch.tensor([time == 0]))
        replay.add(no, step, torch.tensor([[time]]), 1, greedy=torch.tensor([time == 4]))
    batch = replay.transitions(torch.arange(5), torch.zeros(5, dtype=torch.int64))
    assert batch.reward.tolist() == [1 + 1 + 0.75, 2 + 1.5, 3, 4 + 2.5 + 1.5, 5 + 3 + 1.75]
    assert batch.discount.tolist() == [0.125, 0.25, 0.5, 0.125, 0.125]
    assert batch.next_stack[:, -1, 0].tolist() == [3, 3, 3, 6, 7]
