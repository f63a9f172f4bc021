"""Small runs, and comparisons of them."""

import json
from pathlib import Path

import torch

from dqn.training import configure
from dqn.training.build import make_trainer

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
    "n_step": 5,
    "log_every_frames": 40,
    "evaluation_frames": 1,
    "network": {"hidden_units": 16},
}
RECIPES = {
    "fast": {},
    "paper": {"preset": "paper", "games": 1, "frames_per_update": 1, "warmup_frames": 8},
    "variants": {
        "double": True,
        "sarsa": True,
        "cut_returns": True,
        "loss": "huber",
        "priorities_from_play": False,
        "target_blend": 0.5,
    },
    "practice": {
        "prove_every_frames": 400,
        "flappy": {"practice_margin": 1, "practice_variety": True},
    },
    "adaptive": {"loss": "adaptive-histogram", "reward": "sign", "features": "centred"},
    "lasting": {"exploration": "ez-greedy", "optimiser": "sgd", "max_grad_norm": 0.1},
    "rainbow": {"preset": "rainbow"},
    "quantile": {"loss": "quantile", "target": "munchausen", "exploration": "boltzmann"},
    "sizes": {
        "pipeline": {"image_size": 42, "stack_frames": 1},
        "frame_skip": 3,
        "optimiser": "rmsprop",
    },
    "memory": {"network": {"memory_units": 6}, "sequence_length": 4, "double": True},
    "uneven": {"games": 6},
    "maze": {"preset": "maze"},
    "coordinates": {"preset": "maze-coordinates"},
    "endless": {"preset": "maze-endless", "maze": {"pool_size": 8}, "network": {"memory_units": 8}},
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


def damaged(data, rng, within=None):
    """The bytes with a few cuts, insertions or swaps, among the first `within` if that is given."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(min(within or len(data), len(data)) + 1)
        junk = rng.choice([rng.randbytes(1), *(bytes([b]) for b in b'\n\0 ,;"[{-.09e#SG')])
        match rng.randrange(8):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + rng.randint(1, 4)]
            case 2:
                data[at:at] = junk * rng.randint(1, 4)
            case _:
                data[at : at + 1] = junk
    return bytes(data)


ODD_VALUES = (
    *(None, True, "", "x", "dfs:3", "maze", [], [[]], [1, 2], ["#"], {}, {"x": 1}),
    *(-1, 0, 1, 2, 0.5, 404, 1e6, 10**30, 1e308, float("nan"), float("inf")),
)


def with_odd_value(values, rng):
    """A copy of nested settings in which one, chosen at random, has an unlikely value."""
    key = rng.choice(list(values))
    descend = isinstance(values[key], dict) and values[key] and rng.random() < 0.95
    new = with_odd_value(values[key], rng) if descend else rng.choice(ODD_VALUES)
    return {**values, key: new}
