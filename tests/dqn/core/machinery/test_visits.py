"""Counts of visits against a list, and the bonus that is made from them."""

import pytest
import torch

from dqn.core.machinery.visits import Visits
from dqn.training.build import bin_centres
from tests.helpers import tiny_config, tiny_trainer

GAMES, ACTIONS, LENGTH = 5, 3, 12


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_counts_equal_those_of_a_plain_list(dtype):
    visits = Visits(torch.zeros(GAMES, 3, dtype=dtype), ACTIONS, LENGTH)
    moves, frames, most = [[] for _ in range(GAMES)], None, 0
    for tick in range(200):
        before, frames = frames, torch.randint(2, (GAMES, 3)).to(dtype)
        action, first = torch.randint(ACTIONS, (GAMES,)), (torch.rand(GAMES) < 0.05) | (tick == 0)
        counts = torch.stack(visits(action, frames, first), dim=1)
        for game, frame in enumerate(frames.tolist()):
            if first[game]:
                moves[game].clear()
            else:
                moves[game].append((before[game].tolist(), action[game], frame))
            expected = torch.zeros(2, ACTIONS)
            for left, taken, reached in moves[game][-LENGTH:]:
                expected[0, taken] += reached == frame
                expected[1, taken] += left == frame
            assert torch.equal(counts[game], expected)
        most = max(most, counts.max())
    assert most > 2


def test_novelty_pays_for_each_tile_once_in_an_episode():
    rules = {"source": "garden", "rewards": "sparse", "practice_time_limit": 12}
    trainer = tiny_trainer(maze=rules, reward="novelty", novelty_bonus=0.25, replay_frames=400)
    arena, seen, paid = trainer.environment.arena, [set() for _ in range(4)], []
    for row in range(90):
        first = arena.ended.clone()
        trainer.tick()
        for game, place in enumerate(map(tuple, arena.state.place.tolist())):
            seen[game] = {place} if first[game] else seen[game]
            if not trainer.replay.terminal[row, game]:
                paid.append(float(trainer.replay.reward[row, game]))
                assert paid[-1] == 0.25 * (place not in seen[game])
            seen[game].add(place)
    assert paid.count(0.25) > 20 and paid.count(0) > 20


def test_the_bins_hold_the_bonus_too():
    plain, curious = (bin_centres(tiny_config(reward=name)) for name in ("game", "novelty"))
    assert curious[-1] > plain[-1] + 0.2 / (1 - 0.96)
