"""Turns a config into a trainer. Only this file asks which parts a config wants."""

import functools
from typing import Any

import torch
from torch import Tensor, nn

from dqn.core.learner import Learner
from dqn.core.losses import centres_over
from dqn.core.machinery.environment import Environment
from dqn.core.machinery.meters import Meters
from dqn.core.machinery.optimisers import TorchOptimiser
from dqn.core.network import QNetwork
from dqn.core.replay import Replay
from dqn.core.sampling import PrioritiesFromPlay, PrioritisedSampling, UniformSampling
from dqn.core.schedules import Schedules
from dqn.core.start_rules import Rewinds
from dqn.core.trainer import Trainer
from dqn.core.variants.adaptive_bins import StretchingBins
from dqn.core.variants.novelty import Novelty
from dqn.core.variants.sequences import SequenceReplay, SequenceSampling
from dqn.system.devices import Hardware
from dqn.task import registry
from dqn.task.registry import Part
from dqn.training.config import Config
from dqn.training.hardware import choose_hardware
from game.errors import InputError
from game.rng import Rng, Stream

GAME_KINDS = "game", "wrapper"


def make_trainer(config: Config, hardware: Hardware | None = None) -> Trainer:
    arena = config.make_arena(config.games, config.seed, Stream.TRAINING_GAMES)
    environment = config.make_environment(arena, config.pygame_frames)
    make_replay = functools.partial(_replay, config, environment)
    device, precision = hardware or choose_hardware(config, make_replay)
    with device:
        replay = make_replay()
    network = config.make_network(precision, config.seed)
    network.initialise(config.seed)
    network.to(device)
    schedules, meters = Schedules(config, device), Meters(config.actions, config.games)

    supplies = _supplies(config, environment, network, schedules, meters)
    parts = {part.kind: part for part in config.parts()}
    target, loss, exploration, reward = (
        _module(parts[kind], supplies) for kind in ("target", "loss", "exploration", "reward")
    )
    optimiser = _optimiser(parts["optimiser"], network, supplies)
    learner = Learner(config, network, target, loss, optimiser)
    for part in target, loss, exploration, reward:
        if after_update := getattr(part, "after_update", None):
            optimiser.register_forward_hook(lambda *_, call=after_update: call(learner))
    if config.network.bins and not config.has_fixed_bins:
        centres = [
            each.get_buffer("centres") for each in (network, learner.target, learner.average)
        ]
        reward = StretchingBins(reward, centres, config.discount)
    sampling, start_rules = _sampling(config, replay, schedules), _start_rules(config, environment)
    if environment.memory:
        sampling = SequenceSampling(sampling, config.sequence_length)
    trainer = Trainer(
        config, environment, replay, learner, sampling, exploration, reward, start_rules,
        schedules, meters,
    ).to(device)  # fmt: skip
    trainer.capturable = all(part.capturable for part in config.parts())
    # Users' parts may share state. A small network is mostly Python, which runs one thread at once.
    are_ours = not any(part.origin for part in config.parts() if part.kind not in GAME_KINDS)
    trainer.overlaps = device.type == "cpu" and are_ours and config.observation == "pixels"
    place_bins(learner, config)
    return trainer


def make_reward(config: Config, environment: Environment, network: QNetwork) -> nn.Module:
    """The reward of training, for games outside it. These are the rewards that Q-values sum."""
    schedules = Schedules(config, environment.stacks.device)
    meters, count = Meters(config.actions, 1), len(environment.stacks)
    supplies = _supplies(config, environment, network, schedules, meters) | {"games": count}
    return _module(registry.find("reward", config.reward, config.imports), supplies)


def place_bins(learner: Learner, config: Config) -> None:
    """Over this run's values, even for loaded weights: that leaves their best action alone."""
    if config.has_fixed_bins:
        for network in learner.online, learner.target, learner.average:
            network.get_buffer("centres").copy_(bin_centres(config))


def bin_centres(config: Config) -> Tensor:
    bounds = config.value_range or config.spec.value_range(config, config.discount)
    if not bounds:
        raise InputError(
            f"the bins need the range of {config.game}'s values: add --value-range LOW HIGH, "
            "or use --loss adaptive-histogram"
        )
    low, high = bounds
    if not config.value_range and any(part.make is Novelty for part in config.parts()):
        high += dict(config)["novelty_bonus"] / (1 - config.discount)
    return centres_over(high - (high - low) / (1 - config.gap_increase), high, config.network.bins)


def _supplies(
    config: Config,
    environment: Environment,
    network: QNetwork,
    schedules: Schedules,
    meters: Meters,
) -> dict[str, Any]:
    """What a part may ask for."""
    weights = config.random_action_weights or (1.0,) * len(config.actions)
    return dict(config) | {
        "random_action_weights": weights,
        "random_probabilities": (torch.tensor(weights) / sum(weights)).to(schedules.values.device),
        "actions": len(config.actions),
        "epsilon": schedules.epsilon,
        "centres": network.centres,
        "arena": environment.arena,
        "environment": environment,
        "log": meters.log,
    }


def _replay(config: Config, environment: Environment) -> Replay:
    if memory := environment.memory:
        return SequenceReplay(
            config, environment.stacks, lambda: memory.past, config.sequence_length
        )
    return Replay(config, environment.stacks)


def _sampling(config: Config, replay: Replay, schedules: Schedules) -> UniformSampling:
    rng = Rng(config.seed, Stream.REPLAY)
    if not config.prioritised:
        return UniformSampling(rng)
    beta = schedules.beta if config.importance_start or config.importance_end else None
    if config.priorities_from_play:
        return PrioritiesFromPlay(rng, config.priority_exponent, beta, replay)
    return PrioritisedSampling(rng, config.priority_exponent, beta)


def _start_rules(config: Config, environment: Environment) -> nn.ModuleDict:
    rules: dict[str, nn.Module] = {}
    if config.rewind_chance:
        rules["rewinds"] = Rewinds(
            environment, config.rewind_chance, Rng(config.seed, Stream.REWINDS)
        )
    return nn.ModuleDict(rules | config.spec.start_rules(config, environment))


def _optimiser(part: Part, network: nn.Module, supplies: dict[str, Any]) -> nn.Module:
    if not part.origin:
        return part.make(network)
    rate = supplies["learning_rate"]
    return TorchOptimiser(
        part.make([*network.parameters()], rate, **_keywords(part, supplies)), rate
    )


def _module(part: Part, supplies: dict[str, Any]) -> nn.Module:
    keywords = _keywords(part, supplies | {"rng": Rng(supplies["seed"], Stream[part.kind.upper()])})
    if not isinstance(part.make, type):
        return Called(part, part.make, keywords)
    return Called(part, part.make(**keywords), {}) if part.origin else part.make(**keywords)


def _keywords(part: Part, supplies: dict[str, Any]) -> dict[str, Any]:
    if missing := next((name for name in part.asks_for if name not in supplies), None):
        raise InputError(
            f"the {part.kind} {part.name} asks for {missing!r}, which is no setting; "
            "to make it one, give it a default"
        )
    return {name: supplies[name] for name in (*part.asks_for, *part.settings.model_fields)}


class Called(nn.Module):
    """A part with its keywords. A result of the wrong shape would broadcast without an error."""

    def __init__(self, part: Part, function: Any, keywords: dict[str, Any]) -> None:
        super().__init__()
        self.label, self.function, self.keywords = (
            f"the {part.kind} {part.name}",
            function,
            keywords,
        )
        self.rng = keywords.get("rng")  # so that it is saved

    def forward(self, *arguments: Any) -> Tensor:
        result = self.function(*arguments, **self.keywords)
        count = len(next(argument for argument in arguments if torch.is_tensor(argument)))
        if not torch.is_tensor(result) or result.shape != (count,):
            found = list(result.shape) if torch.is_tensor(result) else type(result).__name__
            raise InputError(f"{self.label} should return a tensor of shape [{count}], not {found}")
        return result
