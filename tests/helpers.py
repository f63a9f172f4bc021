"""Small runs, and comparisons of them."""

import json
from pathlib import Path

import torch

from dqn import configure
from dqn.run import make_trainer

ROOT = Path(__file__).parents[1]
TINY = {
    "device": "cpu",
    "threads": 1,
    "frames": 400,
    "games": 4,
    "frames_per_update": 4,
    "batch_size": 8,
    "replay_frames": 160,
    "warmup_frames": 40,
    "log_every_frames": 40,
    "evaluation_frames": 1,
    "network": {"hidden_units": 16},
}


def tiny_config(**changes):
    return configure.new_config(TINY, changes)


def tiny_trainer(**changes):
    return make_trainer(tiny_config(**changes))


def tiny_flags(**changes):
    values = {**TINY, **TINY["network"], **changes}
    del values["network"]
    return [f"--{key.replace('_', '-')}={value}" for key, value in values.items()]


def ticked(trainer, ticks):
    for _ in range(ticks):
        trainer.tick()
    return trainer


def snapshot(module):
    return {name: tensor.clone() for name, tensor in module.state_dict().items()}


def same(first, second):
    assert first.keys() == second.keys()
    return all(torch.equal(first[name], second[name]) for name in first)


def metrics(folder, timings=False):
    rows = [json.loads(line) for line in (Path(folder) / "metrics.jsonl").read_text().splitlines()]
    return [{k: v for k, v in row.items() if timings or "speed/" not in k} for row in rows]


def steer(arena, generator, blunders):
    """A rough scripted pilot, so that tests reach the states beyond the first pipe."""
    state, rules = arena.state, arena.game.settings
    behind = state.pipe_x + 52 < rules.bird_x
    top = torch.where(behind, state.gap_tops[:, 1 % state.gap_tops.shape[1]], state.gap_tops[:, 0])
    flap = (state.bird_y + state.speed + 24 > top + rules.gap_height - 6).cpu()
    return (flap ^ (torch.rand(len(flap), generator=generator) < blunders)).long().to(top.device)
