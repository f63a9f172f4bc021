"""Every setting of a training run. Each part declares its own, and this puts them together.

Presets are laid over the defaults, and a stored run takes them for settings newer than itself.
"""

import math
from collections.abc import Iterator
from typing import Any, Self

from pydantic import Field, model_validator
from pydantic.fields import FieldInfo

from dqn.core.exploration import ExplorationSettings
from dqn.core.learner import LearnerSettings
from dqn.core.losses import LossSettings
from dqn.core.replay import ReplaySettings
from dqn.core.sampling import SamplingSettings
from dqn.core.schedules import ScheduleSettings
from dqn.core.start_rules import RewindSettings
from dqn.core.targets import TargetSettings
from dqn.core.trainer import TrainerSettings
from dqn.core.variants.sequences import SequenceSettings
from dqn.system.devices import DeviceSettings
from dqn.task import registry
from dqn.task.registry import Part
from dqn.task.task import DEFAULT_GAME, Task, spec_of
from game.errors import InputError
from game.settings import Count, Frames, Real, Seed, Settings, require_falling_epsilon

FEWEST_BINS = 8
USUAL_BINS = {"histogram": 32, "adaptive-histogram": 51, "c51": 51}  # by the loss
USUAL_QUANTILES = 32
NOT_LEARNED = {"seed", "preset", "device", "threads", "pygame_frames", "keep_replay", "test_frames"}
NOT_LEARNED |= {"log_every_frames", "save_every_seconds", "keep_every_frames", "imports"}
TRAINER_PARTS = "target", "loss", "exploration", "optimiser", "reward"


class RunSettings(Settings):
    """The run."""

    preset: str = Field("fast-cpu", frozen=True)
    """The recipe that other settings are laid over; by default, the one for the game and device."""
    seed: Seed = Field(0, frozen=True)
    """Decides the first weights, the games, exploration and sampling."""
    optimiser: str = Field("adam", frozen=True)
    """adam, rmsprop, sgd (with momentum 0.9), or the name of your own."""
    reward: str = Field("game", frozen=True)
    """The reward in training: game, sign (-1, 0 or 1), novelty (adds a bonus), or your own."""
    pygame_frames: bool = False
    """Draw every frame with pygame and OpenCV. The result is the same, and slower."""
    restock_every_frames: Count = 32_000
    """Frames between refills of the levels that a game keeps ready, such as endless mazes."""
    stop_when_solved: bool = False
    """End at a maze's shortest path, a proof, or a Gymnasium game's reward threshold."""
    log_every_frames: Count = 4_000
    """Frames between two points on the curves."""
    evaluate_every_frames: Count = 64_000
    """Frames between two evaluations."""
    evaluation_frames: Count = 32_000
    """Frames of greedy play in an evaluation; at most half the budget is used."""
    test_frames: Count | None = None
    """Frames in the test that ends a run; by default six evaluations, or half a small budget."""
    save_every_seconds: Real = Field(30, ge=0)
    """Seconds between saves of the whole run; more if saving would take over 4% of the time."""
    keep_every_frames: Frames = 0
    """Frames between agents that are kept in the run's folder kept/. 0 keeps none."""
    keep_replay: bool = False
    """Keep replay on disk when the run has finished."""


class Config(
    DeviceSettings,
    SequenceSettings,
    RewindSettings,
    ExplorationSettings,
    LearnerSettings,
    LossSettings,
    TargetSettings,
    SamplingSettings,
    ReplaySettings,
    TrainerSettings,
    ScheduleSettings,
    RunSettings,
    Task,
):
    """Every count of frames is a total over all parallel games."""

    model_config = Task.model_config

    @model_validator(mode="before")
    @classmethod
    def _with_the_games_training_settings(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values, own = dict(values), spec_of(values.get("game", DEFAULT_GAME))
        for name, spec in registry.games().items():
            settings = spec.training_settings.take(values)
            if spec is own:
                values |= settings.model_dump()
            elif changed := settings.differences(spec.training_settings()):
                raise ValueError(f"{next(iter(changed))} is for the game {name}")
        return values

    @classmethod
    def leaves(cls, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
        yield from super().leaves()
        for spec in registry.games().values():
            yield from spec.training_settings.leaves()

    def parts(self) -> list[Part]:
        own = (registry.find(kind, getattr(self, kind), self.imports) for kind in TRAINER_PARTS)
        return [*super().parts(), *own]

    def with_parts(self) -> Self:
        ours = {(part.kind, part.name) for part in self.parts() if not part.origin}
        if (("loss", "quantile") in ours) != bool(self.network.quantiles):
            raise InputError(
                "the loss quantile needs network.quantiles, and no other loss takes it"
            )
        if (("exploration", "noisy") in ours) != self.network.noisy:
            raise InputError("the exploration noisy needs network.noisy, and no other takes it")
        needs_bins = self.network.bins or any(("loss", name) in ours for name in USUAL_BINS)
        if needs_bins and self.network.bins < FEWEST_BINS:
            raise InputError(f"a histogram needs network.bins of at least {FEWEST_BINS}")
        return super().with_parts()

    def origins(self) -> list[str]:
        """What must be imported for the user's own parts."""
        return [*dict.fromkeys(part.origin for part in self.parts() if part.origin)]

    def changeable(self) -> set[str]:
        """At a resume. Any other change would make what is saved mean something else."""
        keys = {key for key, field in self.leaves() if "." not in key and not field.frozen}
        seeing = {key for part in Task.parts(self) for key in part.settings.model_fields}
        return keys - {*Task.model_fields, *seeing} | {"imports"}

    @property
    def warmup_rows(self) -> int:
        return max(math.ceil(self.warmup_frames / self.games), self.fewest_replay_rows)

    @property
    def fewest_replay_rows(self) -> int:
        """Enough for two whole transitions in a row, of which one at least can be sampled."""
        return self.pipeline.stack_frames + self.n_step + 1

    def first_update_frame(self, start: int) -> int:
        """When learning begins, if replay is empty at the frame `start`."""
        filled = start + self.warmup_rows * self.games
        due = (filled // self.frames_per_update + 1) * self.frames_per_update
        return math.ceil(due / self.games) * self.games

    @property
    def has_fixed_bins(self) -> bool:
        """C51's bins adapt where the range of values is not known."""
        if not self.network.bins or self.loss == "adaptive-histogram":
            return False
        if self.loss == "c51" and not self.value_range and (spec := spec_of(self.game)):
            return self.discount < 1 and bool(spec.value_range(self, self.discount))
        return True

    def is_spent_at(self, frame: int) -> bool:
        return frame + self.games > self.frames

    @property
    def frames_in_an_evaluation(self) -> int:
        return min(self.evaluation_frames, self.frames // 2)

    @property
    def frames_in_the_test(self) -> int:
        return self.test_frames or min(6 * self.evaluation_frames, self.frames // 2)

    def idle_settings(self) -> dict[str, str]:
        idle = super().idle_settings()
        if not self.prioritised:
            keys = "priorities_from_play", "priority_exponent", "importance_start", "importance_end"
            idle |= dict.fromkeys(keys, "it needs prioritised replay")
        if not self.network.memory_units:
            idle["sequence_length"] = "it needs network.memory_units"
        if self.n_step == 1:
            idle["cut_returns"] = "a return of one step cannot be cut"
        if not self.has_fixed_bins:
            idle["value_range"] = "it is for the losses histogram and c51"
        for part in registry.of_kind("target", "exploration"):
            if part.name == getattr(self, part.kind):
                if not getattr(part.make, "uses_epsilon", True):
                    keys = "epsilon_start", "epsilon_end", "epsilon_decay_frames", "sarsa"
                    idle |= dict.fromkeys(keys, f"the exploration {part.name} has no epsilon")
                group = TargetSettings if part.kind == "target" else ExplorationSettings
                unused = group.model_fields.keys() - {part.kind, *part.asks_for}
                idle |= dict.fromkeys(unused, f"the {part.kind} {part.name} does not ask for it")
        return idle

    def recipe(self) -> dict[str, Any]:
        """The settings that decide what is learned, apart from the seed and the machine."""
        spec = spec_of(self.game)
        left_out = {*NOT_LEARNED, *self.idle_settings(), *(spec.derived_keys(self) if spec else ())}
        return {key: value for key, value in self.flat().items() if key not in left_out}

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        fewest = self.fewest_replay_rows * self.games
        if self.replay_frames < fewest:
            raise ValueError(f"replay_frames must be at least {fewest} for these games and n_step")
        if self.warmup_frames > self.replay_frames:
            raise ValueError("warmup_frames is more than replay_frames can hold")
        if self.frames < (needed := self.first_update_frame(0)):
            raise ValueError(
                f"frames must be at least {needed}, or the run ends before its first update "
                "(see warmup_frames, games and frames_per_update)"
            )
        require_falling_epsilon(self.epsilon_start, self.epsilon_end)
        if self.rate_floor > self.learning_rate:
            raise ValueError("rate_floor is above learning_rate, but the rate only falls")
        if self.rate_hold_frames and not self.rate_floor:
            raise ValueError("rate_hold_frames needs a rate_floor, or nothing is learned in them")
        if self.network.memory_units and self.batch_size % self.sequence_length:
            raise ValueError("batch_size should be a multiple of sequence_length")
        if self.network.bins and self.network.quantiles:
            raise ValueError("a network has bins or quantiles, and not both")
        if (bounds := self.value_range) and (len(bounds) != 2 or bounds[0] >= bounds[1]):
            raise ValueError("value_range should be LOW HIGH")
        if self.has_fixed_bins and self.discount == 1 and not self.value_range:
            raise ValueError(
                "no bins can hold the values at a discount of 1; try loss = adaptive-histogram"
            )
        if spec := spec_of(self.game):
            if self.rewind_chance and not spec.can_rewind:
                raise ValueError(f"rewind_chance cannot work: {self.game} cannot be put back")
            if self.stop_when_solved and not spec.can_be_solved(self):
                raise ValueError(
                    "stop_when_solved is for a single maze, a Gymnasium game, "
                    "or with prove_every_frames"
                )
            weights, actions = self.random_action_weights, self.actions
            if weights and actions and (len(weights) != len(actions) or not sum(weights)):
                raise ValueError(
                    f"random_action_weights needs a weight for each of {', '.join(actions)}, "
                    "and not all 0"
                )
        return self
