"""Practice from the states shortly before the crashes that a walk has found.

This chooses only where some games start. They are played and learned from like any other.
"""

import random

import numpy as np
import torch
from torch import Tensor, nn

from dqn.core.machinery.environment import Environment
from dqn.core.start_rules import StartRule
from dqn.games.flappy.walk import Walk, flatten, unflatten
from game.arena import Step
from game.flappy.rules import FLAP
from game.rng import Rng

POOL, STARTS_A_WALK = 4_096, 1_024
LEAD_MOVES = range(12, 60)  # from a start to its crash: the fatal choice comes 20 to 40 before
DRILL_MOVES = 80
DELAYS = -1, -1, -1, 0, 0, 1, 2, 3, 4, 5  # each drill draws one
EVERY_NTH_GAME = 4  # an even step, so that none of them is a game with a tilted bird


class Drills(StartRule):
    """The pool keeps the starts from the last few walks, so that a mended fault stays mended."""

    def __init__(self, environment: Environment, rng: Rng) -> None:
        super().__init__()
        arena, self.rng = environment.own_arena, rng
        self.games = nn.Buffer(torch.zeros(POOL, flatten(arena.state).shape[1], dtype=torch.int16))
        self.stacks = nn.Buffer(environment.stacks.new_zeros(POOL, *environment.stacks.shape[1:]))
        self.added = nn.Buffer(torch.zeros((), dtype=torch.int64))  # starts, ever
        self.moves_left = nn.Buffer(torch.zeros(arena.count, dtype=torch.int64))
        self.delay = nn.Buffer(torch.zeros_like(self.moves_left))  # see `adjust_actions`
        self.drilled = nn.Buffer(torch.arange(arena.count) % EVERY_NTH_GAME == 0, persistent=False)
        self.delays = nn.Buffer(torch.tensor(DELAYS), persistent=False)

    def forward(self, environment: Environment, step: Step) -> None:
        """Moves the drilled games that have just begun, and cuts off those that have run on."""
        arena, active = environment.own_arena, self.drilled & (self.added > 0)
        begins = step.first & active
        start, kind = self.rng.integers(2, arena.count)
        start = start % self.added.clamp(1, POOL)
        self.delay.copy_(torch.where(begins, self.delays[kind % len(DELAYS)], self.delay))
        arena.put(begins, unflatten(self.games[start]), arena.state)
        stacks = environment.stacks
        stacks.copy_(torch.where(begins[:, None, None, None], self.stacks[start], stacks))
        self.moves_left.copy_(torch.where(begins, DRILL_MOVES, self.moves_left - 1))
        arena.ended.logical_or_(active & (self.moves_left <= 0))

    def adjust_actions(self, action: Tensor) -> None:
        """Explores, once replay has a whole stack. A delay of -1 is one flap, at once.

        A positive one holds back that many flaps. Epsilon would hardly ever do so several times in
        a row, and some ways through need it.
        """
        due = self.moves_left <= DRILL_MOVES - self.stacks.shape[1]
        early, late = due & (self.delay < 0), due & (self.delay > 0) & (action == FLAP)
        self.delay.add_(early.long() - late.long())
        action.masked_fill_(late, 0).masked_fill_(early, FLAP)

    def add(self, walk: Walk) -> None:
        rng, games, stacks = random.Random(int(self.added)), [], []
        for crash in rng.choices(walk.crashes, k=STARTS_A_WALK):
            move = walk.moves_to(crash)[-rng.choice(LEAD_MOVES) :][0]
            games.append(walk.levels[move.level].game[move.place])
            stacks.append(walk.levels[move.level].stack[move.place])
        real = walk.with_random_gaps(np.stack(games), np.random.default_rng(int(self.added)))
        first = int(self.added) % POOL
        self.games[first : first + STARTS_A_WALK] = torch.from_numpy(real)
        self.stacks[first : first + STARTS_A_WALK] = walk.choices.stacks_of(np.stack(stacks))
        self.added.add_(STARTS_A_WALK)
