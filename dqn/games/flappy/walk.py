"""A breadth-first walk over every state that an agent can reach in Flappy Bird."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from dqn.core.network import QNetwork
from dqn.games.flappy.choices import BATCH, Choices, Numbering, Numbers, measure_tolerance
from dqn.task.task import Task
from game.arena import Arena
from game.flappy.course import Course
from game.flappy.rules import Flappy, FlappyState
from game.rng import Rng, Stream
from preprocess.bits import STACK_FRAMES

MOST_STATES = 30_000_000
STATES_AT_ONCE = 16_384
ENOUGH_CRASHES = 200  # to practise on
Rows = NDArray[np.int16]


class Level(NamedTuple):
    """The N states that are first reached after the same number of moves."""

    game: Rows  # [N, fields]: see `flatten`
    stack: Numbers  # [N, 4]: the frames' numbers
    parent: Numbers  # [N]: where it came from, in the level before
    action: Numbers  # [N]: which led here


class Move(NamedTuple):
    level: int
    place: int  # in that level
    action: int


class Walk:
    """A state is the game's state and the three frames before its own."""

    def __init__(self, task: Task, network: QNetwork) -> None:
        self.game = Flappy(task.rules)
        self.choices = Choices(network, measure_tolerance(task, network))
        self.draw = task.make_environment(Arena(self.game, 1, Rng(0, Stream.TEST_GAMES))).observe
        self.gaps = len(self.game.gap_choices)
        self.seen = Numbering()
        self.levels: list[Level] = []
        self.crashes: list[Move] = []  # the soonest first
        self.complete = False

    @property
    def states(self) -> int:
        return len(self.seen)

    @property
    def proved(self) -> bool:
        return self.complete and not self.crashes

    def run(self, most_states: int = MOST_STATES, most_crashes: int | None = None) -> Iterator[int]:
        """Walks until no state is new, or to a cap. Now and then it yields the states found."""
        if self.gaps**self.game.draw_count > most_states:
            return
        draws = torch.tensor([*itertools.product(range(self.gaps), repeat=self.game.draw_count)])
        games = flatten(self.game.start(draws))
        history, nowhere = self._frames(games)[:, None], np.zeros(len(games), np.int32)
        level = self._new(games, history.repeat(STACK_FRAMES - 1, axis=1), nowhere, nowhere)
        while len(level.game):
            self.levels.append(level)
            parts = []
            for start in range(0, len(level.game), STATES_AT_ONCE):
                if self.states > most_states or len(self.crashes) >= (most_crashes or math.inf):
                    return
                parts.append(self._successors(level, start))
                yield self.states
            level = Level(*map(np.concatenate, zip(*parts, strict=True)))
        self.complete = True

    def moves_to(self, crash: Move) -> list[Move]:
        """A shortest way there from a start."""
        moves = [crash]
        while moves[0].level:
            level, place = self.levels[moves[0].level], moves[0].place
            moves.insert(0, Move(moves[0].level - 1, level.parent[place], level.action[place]))
        return moves

    def course_to(self, crash: Move) -> Course:
        """The pipes on the way to a crash, and the action that it took in each near tie."""
        moves = self.moves_to(crash)
        states = unflatten(np.stack([self.levels[m.level].game[m.place] for m in moves]))
        tied = self.choices.allowed(np.stack([self.levels[m.level].stack[m.place] for m in moves]))
        added = states.gap_tops[1:, -1][states.pipe_x.diff() != -self.game.settings.pipe_speed]
        return Course(
            gap_tops=(*states.gap_tops[0].tolist(), *added.tolist()),
            ties=tuple((m.level, int(m.action)) for m in moves if tied[m.level].all()),
        )

    def _successors(self, level: Level, start: int) -> Level:
        """Plays each allowed action against each gap that could come next."""
        allowed = self.choices.allowed(level.stack[start : start + STATES_AT_ONCE])
        parent, action = np.argwhere(allowed).astype(np.int32).T
        parent += start
        state, played = unflatten(level.game[parent]), torch.from_numpy(action).long()
        draws = torch.zeros(len(parent), self.game.draw_count, dtype=torch.int64)
        steps = [self.game.step(state, played, draws + gap) for gap in range(self.gaps)]
        games = np.stack([flatten(stepped) for stepped, _ in steps])  # [gaps, moves, fields]
        crashed = np.stack([outcome.terminal for _, outcome in steps])
        depth = len(self.levels) - 1
        self.crashes += [
            Move(depth, int(parent[i]), int(action[i])) for i in np.flatnonzero(crashed.any(axis=0))
        ]
        differs = (games != games[0]).any(axis=2)  # on most frames, the draw is not used
        differs[0] = True
        gap, move = np.nonzero(differs & ~crashed)
        return self._new(
            games[gap, move], level.stack[parent[move], 1:], parent[move], action[move]
        )

    def _new(self, games: Rows, history: Numbers, parent: Numbers, action: Numbers) -> Level:
        _, new = self.seen.add(np.column_stack([games, history.copy().view(np.int16)]))
        frames = self._frames(games[new]) if len(new) else history[new, 0]
        stack = np.column_stack([history[new], frames])
        return Level(games[new], stack, parent[new], action[new])

    def _frames(self, games: Rows) -> Numbers:
        scenes = (self.game.scene(unflatten(part)) for part in torch.from_numpy(games).split(BATCH))
        return np.concatenate([self.choices.number(self.draw(scene)) for scene in scenes])


def widening_walks(task: Task, network: QNetwork) -> Iterator[Walk]:
    """Looks for crashes to practise on, and now and then yields the walk in hand.

    Most come at the highest and lowest gaps, whose walk is many times shorter, so it goes first.
    """
    tops = sorted(set(task.rules.gap_choices))
    rows = [(*tops[:2], *tops[-2:]), tuple(tops)] if len(tops) > 4 else [tuple(tops)]
    for gap_tops in rows:
        rules = task.rules.model_copy(update={"gap_tops": gap_tops})
        walk = Walk(task.model_copy(update={"flappy": rules}), network)
        yield from (walk for _ in walk.run(most_crashes=ENOUGH_CRASHES))
        yield walk
        if walk.crashes or not walk.complete:
            return


def flatten(state: FlappyState) -> Rows:
    """One row a game: each field in turn."""
    return torch.column_stack(state).short().numpy()


def unflatten(rows: Rows | torch.Tensor) -> FlappyState:
    table = torch.as_tensor(rows).long()
    return FlappyState(table[:, 0], table[:, 1], table[:, 2], table[:, 3:-1], table[:, -1])
