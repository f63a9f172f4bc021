"""Builds a run's config from its layers: defaults, preset, TOML file, flags."""

import functools
from pathlib import Path
from typing import Any

from dqn import devices
from dqn.bins import USUAL_BINS
from dqn.config import Config
from dqn.outside.settings import PREFIX
from dqn.task import GameName, Task, game_of, laid_over
from game.errors import InputError
from game.settings import Count, Settings, merged
from game.text import read_toml

Layer = dict[str, Any]

PRESETS = Path(__file__).parent / "presets"
SCHEDULES = "epsilon_decay_frames", "rate_decay_frames", "rate_hold_frames", "prove_after_frames"
OPENINGS = "warmup_frames", "random_frames"  # these shrink to fit a small run
# Changing any other setting would make the saved networks, replay or games mean something else.
CHANGEABLE_AT_RESUME = {
    *SCHEDULES,
    *OPENINGS,
    *devices.DeviceSettings.model_fields,
    *("frames", "pygame_frames", "batch_size", "discount", "gap_increase", "test_frames"),
    *("double", "sarsa", "loss", "priority_exponent", "importance_start", "target_blend"),
    *("importance_end", "rate_floor"),
    *("learning_rate", "target_sync_updates", "average_decay", "epsilon_start", "epsilon_end"),
    *("random_action_weights", "restock_every_frames", "stop_when_solved", "log_every_frames"),
    *("evaluate_every_frames", "evaluation_frames", "save_every_seconds", "keep_replay"),
}


class _Early(devices.DeviceSettings):
    """What must be known, and so checked, before the layers can be put together."""

    game: GameName | None = None
    preset: str | None = None
    frames: Count | None = None
    replay_frames: Count | None = None

    @classmethod
    def of(cls, layer: Layer) -> "_Early":
        return cls.take(dict(layer))


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def read_preset(name: str) -> Layer:
    """A preset that names another is laid over that one."""
    values = read_toml(PRESETS / f"{name}.toml")
    return merged(read_preset(values["preset"]), values) if "preset" in values else values


def new_config(*layers: Layer) -> Config:
    """The config of a new run, from the user's layers, lowest first."""
    given: Layer = functools.reduce(merged, layers, {})
    early = _Early.of(given)
    device = devices.find_device(early.device)
    preset = given.get("preset", _default_preset(given, on_gpu=devices.is_large_card(device)))
    if preset not in preset_names():
        raise InputError(f"unknown preset {preset!r}; choose from {', '.join(preset_names())}")
    base = Config.parse({**read_preset(preset), "preset": preset})

    # A layer that states a budget scales the schedules that were stated beside an earlier budget.
    values, budget = base.model_dump(), base.frames
    scalable = dict.fromkeys(SCHEDULES, budget)
    for layer in layers:
        frames = _Early.of(layer).frames
        values, budget = laid_over(values, layer), frames or budget
        scalable |= {key: frames or 0 for key in SCHEDULES if key in layer}
    most = {"warmup_frames": early.replay_frames or budget, "random_frames": budget}
    values |= {k: min(values[k], budget // 10, most[k]) for k in OPENINGS if k not in given}
    config = Config.parse(_matched_to_loss(values, given))
    scaled = {key: getattr(config, key) * budget // was for key, was in scalable.items() if was}
    return Config.parse({**config.completed(config.seed).model_dump(), **scaled})


def _matched_to_loss(values: Layer, given: Layer) -> Layer:
    """Bins go with the histogram loss, so whichever of the two the user gave decides the other."""
    histogram = values["loss"] == "histogram"
    bins = Task.parse({"network": values["network"]}).network.bins
    if "bins" not in given.get("network", {}):
        return merged(values, {"network": {"bins": (bins or USUAL_BINS) * histogram}})
    if "loss" not in given and bool(bins) != histogram:
        return {**values, "loss": "histogram" if bins else "huber"}
    return values


def _default_preset(given: Layer, on_gpu: bool) -> str:
    if (game_of(given) or "").startswith(PREFIX):
        return "gym"
    if game_of(given) != "maze":
        return "fast-gpu" if on_gpu else "fast-cpu"
    if isinstance(given.get("maze"), dict) and given["maze"].get("endless"):
        return "maze-endless-gpu" if on_gpu else "maze-endless"
    return "maze-coordinates" if given.get("observation") == "coordinates" else "maze"


def resumed_config(stored: Config, *layers: Layer) -> Config:
    """A stored config with the user's changes. Each change is either applied or refused."""
    values = stored.model_dump()
    if not devices.is_available(stored.device):
        values["device"] = "auto"
    config = Config.parse(functools.reduce(laid_over, layers, values)).completed(stored.seed)
    refuse_changes(stored, config, CHANGEABLE_AT_RESUME, "a resumed run")
    if config.frames < stored.frames:
        raise InputError(f"frames is the whole budget and can only grow from {stored.frames:,}")
    return config


def refuse_changes(old: Settings, new: Settings, allowed: set[str], what: str) -> None:
    for key, (was, now) in old.differences(new).items():
        if key not in allowed:
            raise InputError(f"{what} cannot change {key} from {was!r:.40} to {now!r:.40}")
