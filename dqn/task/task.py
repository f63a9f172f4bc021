"""What an agent plays and how it sees: the settings that travel in its file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo
from torch import Tensor

from dqn.core.machinery.environment import Environment
from dqn.core.machinery.memory import Memory
from dqn.core.network import NetworkSettings, QNetwork
from dqn.core.variants.noisy import with_noisy_layers
from dqn.core.variants.recurrent import RecurrentNetwork
from dqn.task import names, registry
from dqn.task.registry import Part
from dqn.task.skill import Skill
from dqn.task.spec import GameSpec
from game.errors import InputError
from game.rng import Stream
from game.settings import Settings, Whole, flattened, merged
from preprocess.pipeline import Pipeline

Layer = dict[str, Any]  # some settings, in sections as in a config file
DEFAULT_GAME = "flappy"


class Task(Settings):
    """The game, and your own code."""

    # The extras are the game's section, and the settings of users' parts.
    model_config = ConfigDict(extra="allow")

    game: str = DEFAULT_GAME
    """flappy, maze, gym:ID for a Gymnasium game, atari:NAME, or the name of your own."""
    observation: str = "pixels"
    """What the agent sees: pixels, a Gymnasium game's numbers, or a single maze's coordinates."""
    features: str | None = None
    """The network's first layers: the name of your own, or by default those that suit the input."""
    frame_skip: Whole = Field(1, ge=1, le=100)
    """The game's steps in one frame of ours. The action repeats, and the rewards add up."""
    imports: tuple[str, ...] = ()
    """Modules or .py files that register your own parts."""
    pipeline: Pipeline = Pipeline()
    network: NetworkSettings = NetworkSettings()

    @model_validator(mode="before")
    @classmethod
    def _with_the_games_section(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values, game = dict(values), values.get("game", DEFAULT_GAME)
        own = spec_of(game)
        for spec in {spec.section: spec for spec in registry.games().values()}.values():
            rules = spec.settings.parse(values.pop(spec.section, {}), spec.section)
            if own and spec.section == own.section:
                values[spec.section] = rules
            elif changed := rules.differences(spec.settings()):
                raise ValueError(
                    f"{spec.section}.{next(iter(changed))} is set, but the game is {game}"
                )
        return values

    @model_validator(mode="after")
    def _suits_the_game(self) -> Self:
        if spec := spec_of(self.game):
            if self.observation not in spec.observations:
                choices = " or ".join(spec.observations)
                raise ValueError(f"observation should be {choices} in the game {self.game}")
            spec.check(self)
        return self

    @classmethod
    def leaves(cls, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
        yield from super().leaves()
        for part in registry.of_kind(*registry.KINDS):
            yield from part.settings.leaves()
        for spec in {spec.section: spec for spec in registry.games().values()}.values():
            yield from spec.settings.leaves(f"{spec.section}.")

    @classmethod
    def unknown(cls, key: str, section: str | None = None) -> str:
        ours = names.ours_for(key)
        return (
            f"unknown setting {key!r}; here it is called {ours!r}" if ours else super().unknown(key)
        )

    @property
    def spec(self) -> GameSpec:
        return registry.find("game", self.game.partition(":")[0], self.imports).make

    @property
    def rules(self) -> Any:
        """The game's own settings."""
        return getattr(self, self.spec.section)

    @property
    def actions(self) -> tuple[str, ...]:
        return self.spec.actions(self)

    @property
    def screen(self) -> tuple[int, int]:
        return self.spec.screen(self)

    def parts(self) -> list[Part]:
        """Raises InputError if one is not registered."""
        game = registry.find("game", self.game.partition(":")[0], self.imports)
        chosen = [("features", self.features or self.spec.default_features(self))]
        chosen += [("wrapper", name) for name in getattr(self.rules, "wrapper", ())]
        return [game, *(registry.find(kind, name, self.imports) for kind, name in chosen)]

    def settings_of(self, part: Part) -> dict[str, Any]:
        return {key: getattr(self, key) for key in part.settings.model_fields}

    def with_parts(self) -> Self:
        """Checks the parts and their settings, which `parse` lets be, and fills in defaults."""
        values, parts = self.model_dump(), self.parts()
        own = {k: v for part in parts for k, v in part.settings.take(dict(values)).flat().items()}
        known = {key.partition(".")[0] for key, _ in self.leaves()} | {self.spec.section}
        if unknown := next((key for key in values if key not in known), None):
            raise InputError(self.unknown(unknown))
        others = {key for p in registry.of_kind(*registry.KINDS) for key in p.settings.model_fields}
        return self.parse({k: v for k, v in values.items() if k not in others} | own)

    def completed(self, seed: int) -> Self:
        task = self.with_parts()
        return task.spec.completed(task, seed)  # type: ignore[return-value]

    def idle_settings(self) -> dict[str, str]:
        """The settings that have no effect beside the others, each with the reason."""
        idle = {
            key: f"it is for the {part.kind} {part.name}"
            for part in registry.of_kind(*registry.KINDS)
            for key in part.settings.model_fields.keys() - (self.model_extra or {})
        }
        if not self.network.memory_units:
            idle["network.recall_frames"] = "it needs network.memory_units"
        if self.pipeline.grey:
            idle["pipeline.threshold"] = "grey frames have no threshold"
        if self.observation != "pixels":
            seeing = [*(key for key, _ in Pipeline.leaves("pipeline.")), "network.lit_value"]
            idle |= dict.fromkeys(seeing, "this agent sees no pixels")
        spec = spec_of(self.game)
        return idle | (spec.idle_settings(self) if spec else {})

    def refuse_idle(self, layer: Layer, unused: tuple[str, ...] = ()) -> None:
        """`unused` adds keys of the game's section. A default value is let through."""
        idle, values = self.idle_settings(), self.flat()
        idle |= {f"{self.spec.section}.{key}": "it is only used in training" for key in unused}
        defaults = {key: field.default for key, field in self.leaves()}
        for key, given in flattened(layer).items():
            if key in idle and values.get(key, given) != defaults[key]:
                raise InputError(f"{key} would have no effect: {idle[key]}")

    def require_game(self, game: str, source: Path) -> None:
        if self.game != game:
            raise InputError(f"{source} is an agent for the game {self.game}, not {game}")

    def with_rules(self, layer: Layer, source: Path, seed: int) -> "Task":
        """The task of the agent in `source`, with some of its rules changed."""
        self.require_game(game_of(layer) or self.game, source)
        spec = self.spec
        values = self.task_values() | {spec.section: spec.inherited(self, layer)}
        task = Task.parse(laid_over(values, layer)).completed(seed)
        task.refuse_idle(layer, spec.practice_keys + spec.reward_keys)
        if not spec.fits_the_agent(task, self):
            raise InputError(f"{source} takes an input of another size than these rules give")
        return task

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.spec.make_unpack(self, torch.float32).shape  # type: ignore[return-value]

    def make_arena(self, games: int, seed: int, stream: Stream) -> Any:
        return self.spec.make_arena(self, games, seed, stream)

    def make_environment(self, arena: Any, through_pygame: bool = False) -> Environment:
        environment = self.spec.make_environment(self, arena, through_pygame)
        environment.memory = self.make_memory(environment.frames)
        return environment

    def make_memory(self, example_frames: Tensor) -> Memory | None:
        if not self.network.memory_units:
            return None
        return Memory(self.network, example_frames, len(self.actions))

    def refuse_memory(self, tool: str) -> None:
        if self.network.memory_units:
            raise InputError(f"{tool} cannot take an agent with memory (network.memory_units)")

    def make_network(self, precision: torch.dtype = torch.float32, seed: int = 0) -> QNetwork:
        """A user's features get float32, since their layers may take nothing else."""
        part, shape = self.parts()[1], self.input_shape
        with torch.random.fork_rng(devices=[]):  # leaves a calling program's random numbers alone
            torch.default_generator.manual_seed(seed)
            features = part.make(shape, **self.settings_of(part))
            size = features.eval()(torch.zeros(2, *shape))[0].numel()
            unpack = self.spec.make_unpack(self, torch.float32 if part.origin else precision)
            kind = RecurrentNetwork if self.network.memory_units else QNetwork
            network = kind(self.network, unpack, features, size, len(self.actions))
            return with_noisy_layers(network) if self.network.noisy else network

    def evaluate(
        self, network: QNetwork, frames: int, seed: int, stream: Stream, progress: bool = False
    ) -> Skill:
        """Plays about `frames` frames greedily, on the network's device and in games of its own."""
        return self.spec.evaluate(network, self, frames, seed, stream, progress)

    def task_values(self) -> Layer:
        """These settings as plain values, without a subclass's."""
        own = {key for part in Task.parts(self) for key in part.settings.model_fields}
        keys = {*Task.model_fields, self.spec.section, *own}
        return self.model_dump(mode="json", include=keys, exclude_none=True)


def spec_of(game: object) -> GameSpec | None:
    return registry.games().get(game.partition(":")[0]) if isinstance(game, str) else None


def game_of(layer: Layer) -> str | None:
    """The game that some settings name, or imply by setting only its rules."""
    implied = [name for name, spec in registry.games().items() if name in layer and spec.rules]
    return layer.get("game") or (implied[0] if len(implied) == 1 else None)


def laid_over(values: Layer, layer: Layer) -> Layer:
    """Like `merged`, but some settings also undo earlier ones that would hide them."""
    for spec in registry.games().values():
        if isinstance(section := layer.get(spec.section), dict):
            values = merged(values, {spec.section: spec.displaced_by(section)})
    return merged(values, layer)
