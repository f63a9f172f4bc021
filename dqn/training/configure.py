"""Builds a run's config from its layers: defaults, preset, TOML file, flags."""

import functools
from contextlib import suppress
from pathlib import Path
from typing import Any

from dqn.system import devices, user_code
from dqn.task import registry
from dqn.task.task import DEFAULT_GAME, Layer, Task, game_of, laid_over
from dqn.training.config import USUAL_BINS, USUAL_QUANTILES, Config
from game.errors import InputError
from game.settings import Count, Settings, flattened, merged, without
from game.text import read_text, read_toml

PRESETS = Path(__file__).parent / "presets"
SCHEDULES = "epsilon_decay_frames", "rate_decay_frames", "rate_hold_frames", "prove_after_frames"
OPENINGS = "warmup_frames", "random_frames"  # these shrink to fit a small run
RUNS_FILE_NOTE = "This run's settings."
ONLY_IN_A_RUNS_FILE = {"pygame_frames", "restock_every_frames", "save_every_seconds", "keep_replay"}


class _Early(devices.DeviceSettings):
    """What must be known, and so checked, before the layers can be put together."""

    game: str | None = None
    imports: tuple[str, ...] = ()
    preset: str | None = None
    frames: Count | None = None
    replay_frames: Count | None = None

    @classmethod
    def of(cls, layer: Layer) -> "_Early":
        return cls.take(dict(layer))


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def preset_layers(name: str, usual: str | None = None) -> list[Layer]:
    """A preset that names another is laid over that one. "auto" is the game's usual one.

    Its table `over.NAME` counts only if that other preset is NAME.
    """
    if name not in preset_names():
        raise InputError(f"unknown preset {name!r}; choose from {', '.join(preset_names())}")
    values = read_toml(PRESETS / f"{name}.toml")
    base = usual if values.get("preset") == "auto" else values.get("preset")
    sizes = values.pop("over", {}).get(base, {})
    return [*preset_layers(base), merged(values, sizes)] if base else [values]


def read_preset(name: str) -> Layer:
    return functools.reduce(merged, preset_layers(name))


class Whole(dict[str, Any]):
    """A layer that we wrote, not the user: it has settings that the run had no use for."""


def read_config(path: Path) -> Layer:
    """A run's own config.toml stands for all settings: those newer than it take their defaults."""
    values = read_toml(path)
    if not (values.keys() >= ONLY_IN_A_RUNS_FILE or RUNS_FILE_NOTE in read_text(path, 2**20)):
        return values
    unused = {"preset"} if values.get("game") == DEFAULT_GAME else {"preset", DEFAULT_GAME}
    defaults = Config().model_dump(mode="json", exclude=unused)
    return Whole(merged(defaults, values))


def import_named(layer: Layer) -> None:
    """Imports the code that one of the user's own layers names."""
    early = _Early.of(layer)
    user_code.import_all(early.imports)
    if (name := (early.game or "").partition(":")[0]) in registry.games():
        user_code.import_all(registry.games()[name].modules_in(early.game or ""))


def from_agent(task: Task, source: Path, *layers: Layer) -> Layer:
    """The lowest layer of a run that starts from an agent: its game, rules and network."""
    given: Layer = functools.reduce(merged, layers, {})
    named = read_preset(preset) if (preset := _Early.of(given).preset) else {}
    task.require_game(game_of(given) or game_of(named) or task.game, source)
    section = task.spec.section
    rules = without(task.spec.inherited(task, merged(named, given)), task.spec.practice_keys)
    own = {"features": task.features, section: merged(rules, named.get(section, {}))}
    return Whole(task.task_values() | own)


def new_config(*layers: Layer, check_idle: bool = True) -> Config:
    """The config of a new run, from the user's layers, lowest first."""
    given: Layer = functools.reduce(merged, layers, {})
    early = _Early.of(given)
    on_gpu = devices.is_large_card(devices.find_device(early.device))
    spec = registry.find("game", (game_of(given) or DEFAULT_GAME).partition(":")[0]).make
    implied = spec.implied_by(given)
    usual = spec.default_preset(merged(implied, given), on_gpu)
    preset, lowest = given.get("preset", usual), Config().model_dump()
    others = {each.section for each in registry.games().values()} - {spec.section}
    for stated in preset_layers(preset, usual):
        stated = stated if "game" in stated or not game_of(given) else without(stated, others)
        lowest = _matched(merged(lowest, stated), stated, {})
    lowest = merged(lowest, implied) | {"preset": preset, "game": game_of(given) or lowest["game"]}

    # A layer that states a budget scales the schedules that were stated beside an earlier budget.
    values, budget = lowest, lowest["frames"]
    scalable = dict.fromkeys(SCHEDULES, budget)
    for layer in layers:
        frames = _Early.of(layer).frames
        values, budget = _matched(laid_over(values, layer), layer, given), frames or budget
        scalable |= {key: frames or 0 for key in SCHEDULES if key in layer}
    most = {"warmup_frames": early.replay_frames or budget, "random_frames": budget}
    values |= {k: min(values[k], budget // 10, most[k]) for k in OPENINGS if k not in given}
    if values["test_frames"] and "test_frames" not in given:
        values["test_frames"] = min(values["test_frames"], budget // 2 or 1)
    config = Config.parse(values)
    values = config.completed(config.seed).model_dump()
    values |= {k: values[k] * budget // was for k, was in scalable.items() if was and k in values}
    values["imports"] = [*map(user_code.as_stored, config.origins())]
    config = Config.parse(values)
    if check_idle:
        _refuse_idle(config, lowest, layers)
    return config


def _refuse_idle(config: Config, lowest: Layer, layers: tuple[Layer, ...]) -> None:
    """A flag may switch off a part that a file has set up, so a layer is judged where it lies."""
    idle = config.idle_settings().keys()
    for number, layer in enumerate(layers, 1):
        if not isinstance(layer, Whole) and idle & flattened(layer).keys():
            so_far = config
            with suppress(InputError):  # it may need the layers above it
                so_far = Config.parse(functools.reduce(laid_over, layers[:number], lowest))
                so_far = so_far.with_parts()
            so_far.refuse_idle(without(layer, so_far.idle_settings().keys() - idle))


def _matched(values: Layer, layer: Layer, users: Layer) -> Layer:
    """Some parts need their own kind of network. If a layer gives one, the other follows."""
    given, network = flattened(layer), Task.parse({"network": values["network"]}).network
    ours = {part.name for part in registry.of_kind("loss", "exploration") if not part.origin}
    loss = str(values["loss"]) if str(values["loss"]) in ours else ""
    if "loss" not in given and given.keys() & {"network.bins", "network.quantiles"}:
        if network.quantiles and "network.quantiles" in given:
            loss = "quantile"
        elif network.bins:
            loss = loss if loss in USUAL_BINS else "histogram"
        elif loss in (*USUAL_BINS, "quantile"):
            loss = "huber"
        values = {**values, "loss": loss or values["loss"]}
    follows: Layer = {}
    bins = network.bins if "network.bins" in flattened(users) else 0
    if given.keys() & {"loss", "network.bins", "network.quantiles"}:
        follows["bins"] = (bins or USUAL_BINS[loss]) if loss in USUAL_BINS else 0
        follows["quantiles"] = (network.quantiles or USUAL_QUANTILES) if loss == "quantile" else 0
    if "exploration" in given:
        follows["noisy"] = values["exploration"] == "noisy" and "noisy" in ours
    elif "network.noisy" in given and network.noisy != (values["exploration"] == "noisy"):
        values = {**values, "exploration": "noisy" if network.noisy else "epsilon-greedy"}
    return merged(values, {"network": without(follows, given, "network.")})


def resumed_config(stored: Config, *layers: Layer) -> Config:
    """A stored config with the user's changes. Each change is either applied or refused."""
    values = stored.model_dump()
    if not devices.is_available(stored.device):
        values["device"] = "auto"
    config = Config.parse(functools.reduce(laid_over, layers, values)).completed(stored.seed)
    refuse_changes(stored, config, config.changeable(), "a resumed run")
    _refuse_idle(config, values, layers)
    if config.frames < stored.frames:
        raise InputError(f"frames is the whole budget and can only grow from {stored.frames:,}")
    return config


def refuse_changes(old: Settings, new: Settings, allowed: set[str], what: str) -> None:
    for key, (was, now) in old.differences(new).items():
        if key not in allowed:
            raise InputError(f"{what} cannot change {key} from {was!r:.40} to {now!r:.40}")
