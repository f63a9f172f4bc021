"""The tick: act, step, learn."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor, nn

from dqn.capture import captured
from dqn.config import Config
from dqn.devices import Hardware
from dqn.environment import Environment
from dqn.exploration import EpsilonGreedy
from dqn.learner import Learner
from dqn.loss import played
from dqn.meters import Meters
from dqn.priorities import PlayedValues, Priorities, importance
from dqn.proof.drills import Drills
from dqn.rewinds import Rewinds
from game.dice import Dice, Stream, rolling_ahead


class Trainer(nn.Module):
    """Holds the whole state of training, so `state_dict` is all that a resume needs.

    Act, step and learn have fixed shapes and change tensors in place, so the same code runs eagerly
    on a CPU and as a graph on a GPU.
    """

    def __init__(self, config: Config, environment: Environment, hardware: Hardware) -> None:
        super().__init__()
        self.config, self.hardware = config, hardware
        self.environment = environment
        network = config.make_network(hardware.precision)
        network.initialise(config.seed)
        self.learner = Learner(network, config, hardware.device)
        with hardware.device:
            self.replay = config.make_replay(environment.frames)
        self.priorities = Priorities(config.priority_exponent) if config.prioritised else None
        from_play = config.prioritised and config.priorities_from_play
        self.played_values = PlayedValues(config.games, config.n_step) if from_play else None
        self.replay_dice = Dice(config.seed, Stream.REPLAY)
        weights = config.random_action_weights or [1.0] * len(config.actions)
        self.explore = EpsilonGreedy(weights, Dice(config.seed, Stream.EXPLORATION))
        drill_dice = Dice(config.seed, Stream.DRILLS)
        self.drills = Drills(environment, drill_dice) if config.prove_every_frames else None
        chance, rewind_dice = config.rewind_chance, Dice(config.seed, Stream.REWINDS)
        self.rewinds = Rewinds(environment, chance, rewind_dice) if chance else None
        self.meters = Meters(config.actions)
        self.played = nn.Buffer(torch.zeros((), dtype=torch.int64))  # frames
        self.action = nn.Buffer(torch.zeros(config.games, dtype=torch.int64), persistent=False)
        self.greedy = nn.Buffer(torch.zeros_like(self.action), persistent=False)
        self.max_q = nn.Buffer(torch.zeros(config.games), persistent=False)
        self.scheduled = nn.Buffer(torch.zeros(3), persistent=False)  # see `follow_schedules`
        self.to(hardware.device)

        self.frames = self.replay_rows_added = 0
        self.register_load_state_dict_post_hook(Trainer._read_counters)
        self.work = functools.cache(self._work_of_a_tick)

    @property
    def budget_spent(self) -> bool:
        return self.frames + self.config.games > self.config.frames

    def tick(self) -> None:
        """One step of every game, and then the updates that have become due."""
        config, learns = self.config, self.replay_rows_added >= self.config.warmup_rows
        updates = (
            self.frames % config.frames_per_update + config.games
        ) // config.frames_per_update
        self.follow_schedules()
        self.work(updates if learns else 0)()
        self.frames += config.games
        self.replay_rows_added += 1
        if self.reached(config.restock_every_frames):
            self.environment.arena.restock()

    def reached(self, every_frames: int) -> bool:
        """Whether the last tick reached a multiple of `every_frames`."""
        return self.frames % every_frames < self.config.games

    def follow_schedules(self) -> None:
        """Hands the device the values for the next tick."""
        after = self.frames + self.config.games
        values = (
            self.epsilon(self.frames),
            self.learning_rate(after),
            self.importance_exponent(after),
        )
        self.scheduled.copy_(torch.tensor(values), non_blocking=True)

    @torch.no_grad()
    def act(self) -> None:
        q = self.learner.online(self.environment.stacks)
        action = self.explore(q, self.scheduled[0])
        self.action.copy_(self.drills.vary(action) if self.drills else action)
        torch.max(q, dim=1, out=(self.max_q, self.greedy))
        if self.played_values:
            self.played_values(played(q, self.action), self.max_q, self.replay, self.priorities)

    def step(self) -> None:
        step = self.environment.step(self.action)
        for practice in filter(None, (self.rewinds, self.drills)):
            practice(self.environment, step)
        weight = self.priorities.highest if self.priorities and not self.played_values else 1
        explored = self.action != self.greedy if self.config.cut_returns else None
        self.replay.add(self.action, step, self.environment.frames, weight, explored)
        self.meters.add_step(self.action, self.max_q, step, self.environment.arena.score)
        self.played.add_(self.config.games)

    def learn(self) -> None:
        config, sampler = self.config, self.replay.sampler
        epsilon, rate, exponent = self.scheduled
        slots = sampler.pick(self.replay_dice.roll(config.batch_size))
        batch = self.replay.transitions(slots.row, slots.column)
        random_chances = epsilon * self.explore.chances if config.sarsa else None
        errors, costs = self.learner.assess(batch, random_chances)
        weights = None
        if self.priorities:
            sampler.set_slots(slots, new := self.priorities(errors))
            if not self.played_values:
                self.priorities.highest.clamp_(min=new.amax())
            if config.importance_start or config.importance_end:
                weights = importance(slots, exponent)
        self.meters.add_update(self.learner.update(costs, weights, rate))

    def epsilon(self, frames: int) -> float:
        config = self.config
        if frames < config.random_frames:
            return 1.0
        left = share_left(frames, config.epsilon_decay_frames, config.epsilon_decay_frames)
        return config.epsilon_end + left * (config.epsilon_start - config.epsilon_end)

    def learning_rate(self, frames: int) -> float:
        config = self.config
        end_frames = config.frames - config.rate_hold_frames
        left = share_left(frames - 1, end_frames, config.rate_decay_frames)
        return max(left * config.learning_rate, config.rate_floor)

    def importance_exponent(self, frames: int) -> float:
        config = self.config
        left = share_left(frames, config.frames, config.frames)
        return config.importance_end - left * (config.importance_end - config.importance_start)

    def state_without_replay(self) -> dict[str, Tensor]:
        state = self.state_dict()
        return {name: tensor for name, tensor in state.items() if not name.startswith("replay.")}

    def _read_counters(self, *_: object) -> None:
        """The host keeps its own copies of these, since reading a GPU's would make it wait."""
        self.frames, self.replay_rows_added = int(self.played), int(self.replay.added)

    def _work_of_a_tick(self, updates: int) -> Callable[[], None]:
        act: Callable[[], None] = self.act
        learn: Callable[[], None] = self.learn

        def work() -> None:
            act()
            self.step()
            for _ in range(updates):
                learn()

        device = self.hardware.device
        if not self.environment.needs_host:
            return captured(rolling_ahead(work, self), device)
        act, learn = captured(act, device), captured(learn, device)  # the host steps
        return work


def share_left(frames: int, end_frames: int, over_frames: int) -> float:
    """1, then falling linearly over `over_frames` to reach 0 at `end_frames`."""
    return min(max((end_frames - frames) / max(over_frames, 1), 0), 1)
