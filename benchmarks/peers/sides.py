"""The two sides, behind one face. Each trains on its own game, and is judged there."""

import copy
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Discrete
from torch import Tensor, nn

from benchmarks import outside_game
from dqn import PipelineWrapper, VectorGameEnv
from dqn.games.flappy.evaluation import STEPS_A_CALL, greedy_play
from dqn.system import devices
from dqn.training.build import make_trainer
from dqn.training.config import Config
from game.rng import Stream

Counts = Iterator[tuple[int, int]]  # pipes and crashes, in each block of greedy play
BLOCK_STEPS = 250


class Ours:
    scheduled_frame = 0  # unused: ours go by the frames

    def __init__(self, config: Config) -> None:
        self.config, self.trainer = config, make_trainer(config)

    @property
    def frames(self) -> int:
        return int(self.trainer.played)  # read from the device, so that its work is done

    def train(self, frames: int) -> None:
        for _ in range(frames // self.config.games):
            self.trainer.tick()

    def snapshot(self) -> nn.Module:
        return copy.deepcopy(self.trainer.learner.average)

    def play(self, network: nn.Module) -> Counts:
        arena = self.config.make_arena(128, self.config.seed, Stream.TEST_GAMES)
        environment = self.config.make_environment(arena).to(self.trainer.played.device)
        play, totals = greedy_play(network, environment)  # type: ignore[arg-type]
        while True:
            for _ in range(BLOCK_STEPS // STEPS_A_CALL):
                play()
            pipes, crashes = totals.sum(dim=1).tolist()
            totals.zero_()
            yield pipes, crashes


class Peer:
    """Stable-Baselines3 with all of a config that it can take.

    It has no priorities, dueling head, bins or moving average, and its game cannot be rewound. It
    is given our layers, with their memory layout and precision, and our weights for random actions.
    Its frames are read straight from the game's surface.
    """

    scheduled_frame = 0  # a race moves it by the clock, so that the schedules fit the time allowed

    def __init__(self, config: Config) -> None:
        from stable_baselines3 import DQN
        from stable_baselines3.common.logger import Logger

        self.config, hardware = config, devices.set_up(config)
        games = self.make_games(config.games)
        games.action_space = WeightedActions(config.random_action_weights or (1, 1))

        self.frames = 0
        self.model = DQN(
            "CnnPolicy",
            games,
            learning_rate=lambda _: config.learning_rate_at(self.scheduled_frame),
            buffer_size=config.replay_frames,
            learning_starts=config.warmup_frames,
            batch_size=config.batch_size,
            gamma=config.discount,
            n_steps=config.n_step,
            train_freq=max(config.frames_per_update // config.games, 1),
            gradient_steps=max(config.games // config.frames_per_update, 1),
            target_update_interval=config.target_sync_updates * config.frames_per_update,
            policy_kwargs=policy_of(config, hardware.precision),
            seed=config.seed,
            device=hardware.device,
        )
        self.model.set_logger(Logger(None, []))
        self.model.exploration_schedule = self.epsilon

    def make_games(self, count: int) -> Any:
        from stable_baselines3.common.vec_env import DummyVecEnv

        return DummyVecEnv([make_game] * count)

    def make_test_games(self) -> Any:
        return gymnasium.vector.SyncVectorEnv([make_game] * 4)

    def epsilon(self, _: float) -> float:
        return self.config.epsilon_at(self.scheduled_frame)

    def train(self, frames: int) -> None:
        self.frames = self.model.learn(frames, reset_num_timesteps=False).num_timesteps

    def snapshot(self) -> nn.Module:
        return copy.deepcopy(self.model.q_net)

    def play(self, network: nn.Module) -> Counts:
        games = self.make_test_games()
        states, scores = games.reset(seed=10**6)[0], np.zeros(games.num_envs)
        while True:
            pipes = crashes = 0
            for _ in range(BLOCK_STEPS):
                q = network(torch.as_tensor(states, device=self.model.device))
                states, _, crashed, _, info = games.step(q.argmax(dim=1).cpu().numpy())
                pipes, scores = pipes + (info["score"] > scores).sum(), info["score"]
                crashes += crashed.sum()
            yield int(pipes), int(crashes)


class PeerOnOurGame(Peer):
    """The same on our vector environment, which is far faster than the outside game."""

    def make_games(self, count: int) -> Any:
        from dqn import SB3VecEnv

        return SB3VecEnv(VectorGameEnv(count))

    def make_test_games(self) -> Any:
        return VectorGameEnv(64)


class PPOOnOurGame(PeerOnOurGame):
    """Stable-Baselines3's PPO with our layers. It is judged by its most likely action."""

    def __init__(self, config: Config) -> None:
        from stable_baselines3 import PPO
        from stable_baselines3.common.logger import Logger

        self.config, self.frames, hardware = config, 0, devices.set_up(config)
        self.model: Any = PPO(
            "CnnPolicy",
            self.make_games(config.games),
            lambda _: config.learning_rate_at(self.scheduled_frame),
            n_steps=32,
            batch_size=config.batch_size,
            n_epochs=2,
            gamma=config.discount,
            ent_coef=0.003,
            policy_kwargs=policy_of(config, hardware.precision) | {"ortho_init": False},
            seed=config.seed,
            device=hardware.device,
        )
        self.model.set_logger(Logger(None, []))
        policy: Any = self.model.policy
        policy.action_net.bias.data[1] = -2.2  # it starts by flapping one time in ten

    def snapshot(self) -> nn.Module:
        policy: Any = self.model.policy
        return copy.deepcopy(nn.Sequential(policy.features_extractor, policy.action_net))


def policy_of(config: Config, precision: torch.dtype) -> dict[str, Any]:
    return {
        "features_extractor_class": Layers,
        "features_extractor_kwargs": {"config": config, "precision": precision},
        "net_arch": [],
        "normalize_images": False,
        "optimizer_kwargs": {"fused": True},
    }


def make_game() -> gymnasium.Env[Any, Any]:
    return PipelineWrapper(outside_game.Surface(outside_game.make()))


class WeightedActions(Discrete):
    def __init__(self, weights: tuple[float, ...]) -> None:
        super().__init__(len(weights))
        self.flap_chance = weights[1] / sum(weights)

    def sample(self, *_: Any, **__: Any) -> np.int64:
        return np.int64(self.np_random.random() < self.flap_chance)


class Layers(nn.Module):
    """All of our network but its last layer, as a features extractor."""

    def __init__(self, _: object, config: Config, precision: torch.dtype) -> None:
        super().__init__()
        network = config.make_network()
        network.initialise(config.seed)
        self.step, self.precision = config.network.lit_value / 255, precision
        self.features, self.hidden, self.norm = network.features, network.hidden, network.norm
        self.features_dim = config.network.hidden_units

    def forward(self, states: Tensor) -> Tensor:
        images = states.to(self.precision, memory_format=torch.channels_last) * self.step
        return self.norm(self.hidden(self.features(images)).float()).relu()
