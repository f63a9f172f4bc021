"""The tick: act, step, learn."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from dqn.capture import captured
from dqn.config import Config
from dqn.devices import Hardware
from dqn.environment import Environment
from dqn.exploration import EpsilonGreedy
from dqn.learner import Learner
from dqn.meters import Meters
from dqn.priorities import PlayedValues, Priorities, importance
from dqn.proof.drills import Drills
from dqn.rewinds import Rewinds
from game.dice import Dice, Stream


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
        self.to(hardware.device)

        self.frames = self.replay_rows_added = 0
        self.register_load_state_dict_post_hook(Trainer._read_counters)
        self.steps_per_tick = config.tick_frames // config.games
        self.updates_per_tick = config.tick_frames // config.frames_per_update
        self.learning_tick = self._compose_tick()

    @property
    def budget_spent(self) -> bool:
        return self.frames + self.config.tick_frames > self.config.frames

    def tick(self) -> None:
        if self.replay_rows_added >= self.config.warmup_rows:
            self.learning_tick()
        else:
            for _ in range(self.steps_per_tick):
                self.act()
                self.step()
        self.frames += self.config.tick_frames
        self.replay_rows_added += self.steps_per_tick
        if self.reached(self.config.restock_every_frames):
            self.environment.arena.restock()

    def reached(self, every_frames: int) -> bool:
        """Whether the last tick reached a multiple of `every_frames`."""
        return self.frames % every_frames < self.config.tick_frames

    @torch.no_grad()
    def act(self) -> None:
        q = self.learner.online(self.environment.stacks)
        action = self.explore(q, self.epsilon())
        self.action.copy_(self.drills.vary(action) if self.drills else action)
        torch.max(q, dim=1, out=(self.max_q, self.greedy))
        if self.played_values:
            self.played_values(q, self.action, self.replay, self.priorities)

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
        slots = sampler.pick(self.replay_dice.roll(config.batch_size))
        batch = self.replay.transitions(slots.row, slots.column)
        random_chances = self.epsilon() * self.explore.chances if config.sarsa else None
        errors, costs = self.learner.assess(batch, random_chances)
        weights: Tensor | float = 1
        if self.priorities:
            sampler.set_slots(slots, self.priorities(errors))
            weights = importance(slots, self.importance_exponent())
        self.meters.add_update(self.learner.update(costs, weights, self.learning_rate()))

    def epsilon(self) -> Tensor:
        config = self.config
        left = share_left(self.played, config.epsilon_decay_frames, config.epsilon_decay_frames)
        scheduled = config.epsilon_end + left * (config.epsilon_start - config.epsilon_end)
        return torch.where(self.played < config.random_frames, 1.0, scheduled)

    def learning_rate(self) -> Tensor:
        config = self.config
        end_frames = config.frames - config.rate_hold_frames
        left = share_left(self.played - 1, end_frames, config.rate_decay_frames)
        return (left * config.learning_rate).clamp(min=config.rate_floor)

    def importance_exponent(self) -> Tensor:
        config = self.config
        left = share_left(self.played, config.frames, config.frames)
        return config.importance_end - left * (config.importance_end - config.importance_start)

    def state_without_replay(self) -> dict[str, Tensor]:
        state = self.state_dict()
        return {name: tensor for name, tensor in state.items() if not name.startswith("replay.")}

    def _read_counters(self, *_: object) -> None:
        """The host keeps its own copies of these, since reading a GPU's would make it wait."""
        self.frames, self.replay_rows_added = int(self.played), int(self.replay.added)

    def _compose_tick(self) -> Callable[[], None]:
        act: Callable[[], None] = self.act
        learn: Callable[[], None] = self.learn

        def tick() -> None:
            for _ in range(self.steps_per_tick):
                act()
                self.step()
            for _ in range(self.updates_per_tick):
                learn()

        device = self.hardware.device
        if not self.environment.needs_host:
            return captured(tick, device)
        act, learn = captured(act, device), captured(learn, device)  # the host steps
        return tick


def share_left(frames: Tensor, end_frames: int, over_frames: int) -> Tensor:
    """1, then falling linearly over `over_frames` to reach 0 at `end_frames`."""
    return ((end_frames - frames) / max(over_frames, 1)).clamp(0, 1)
