"""The tick: act, step, learn, store."""

import torch
from pydantic import Field
from torch import nn

from dqn.core.learner import Learner
from dqn.core.machinery.environment import Environment
from dqn.core.machinery.meters import Meters
from dqn.core.machinery.ticks import Ticks
from dqn.core.replay import Replay
from dqn.core.sampling import UniformSampling
from dqn.core.schedules import Schedules
from game.arena import Step
from game.settings import Frames, Settings, Whole


class TrainerSettings(Settings):
    """Playing and updating."""

    games: Whole = Field(32, ge=1, le=65_536, frozen=True)
    """How many games are played side by side (n_envs)."""
    frames_per_update: Whole = Field(32, ge=1, le=65_536, frozen=True)
    """Frames played, over all games, for each update of the network."""
    batch_size: Whole = Field(64, ge=1, le=65_536)
    """Transitions in one update."""
    warmup_frames: Frames = 3_200
    """Frames put into replay before the first update."""


class Trainer(Ticks):
    """Holds the whole state of training, so `state_dict` is all that a resume needs.

    `tick()` calls act, step, learn as often as is due, and store. These change tensors in place and
    never read a value, so the same code runs on two threads of a CPU and as a graph on a GPU.
    """

    def __init__(
        self,
        settings: TrainerSettings,
        environment: Environment,
        replay: Replay,
        learner: Learner,
        sampling: UniformSampling,
        exploration: nn.Module,
        reward: nn.Module,
        start_rules: nn.ModuleDict,
        schedules: Schedules,
        meters: Meters,
    ) -> None:
        super().__init__()
        self.settings, self.environment, self.replay = settings, environment, replay
        self.learner, self.sampling, self.exploration = learner, sampling, exploration
        self.reward, self.start_rules = reward, start_rules
        self.schedules, self.meters = schedules, meters
        self.action = nn.Buffer(torch.zeros(settings.games, dtype=torch.int64), persistent=False)
        self.q = nn.Buffer(torch.zeros(settings.games, len(meters.actions)), persistent=False)

    @torch.no_grad()
    def act(self) -> None:
        self.q.copy_(self.learner.online.policy(self.environment))
        self.action.copy_(self.exploration(self.q, self.schedules.epsilon))
        for rule in self.start_rules.values():
            rule.adjust_actions(self.action)  # type: ignore[operator]

    @torch.no_grad()
    def step(self) -> Step:
        step = self.environment.step(self.action)
        for rule in self.start_rules.values():
            rule(self.environment, step)
        return step

    def learn(self) -> None:
        slots, importance = self.sampling.sample(self.replay, self.settings.batch_size)
        batch = self.replay.transitions(slots.row, slots.column)
        td_errors, losses = self.learner.td_errors_and_losses(batch)
        self.sampling.update_priorities(self.replay, slots, td_errors)
        loss = (losses if importance is None else importance * losses).mean()
        self.learner.update(loss, self.schedules.learning_rate)
        self.meters.add_update(loss.detach())

    @torch.no_grad()
    def store(self, step: Step) -> None:
        max_q, greedy_action = self.q.max(dim=1)
        self.sampling.watch(self.replay, self.q, self.action, max_q)
        step = step._replace(reward=self.reward(step, self.action))
        priority = self.sampling.first_priority()
        self.replay.add(self.action, step, self.environment.frames, priority, greedy_action)
        self.meters.add_step(self.action, max_q, step, self.environment.arena.score)
