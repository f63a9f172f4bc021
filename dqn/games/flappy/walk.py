"""A breadth-first walk over every state that an agent can reach in Flappy Bird."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from dqn.core.machinery.threads import halved, shared_out
from dqn.core.network import QNetwork
from dqn.games.flappy.choices import BATCH, Choices, Numbering, Numbers, measure_tolerance
from dqn.task.task import Task
from game.arena import Arena
from game.errors import InputError
from game.flappy.course import Course
from game.flappy.rules import Flappy, FlappyState
from game.rng import Rng, Stream

MOST_STATES = 30_000_000
STATES_AT_ONCE = 16_384
ENOUGH_CRASHES, STATES_AFTER_A_CRASH = 200, 100_000  # in a walk for crashes to practise on
Rows = NDArray[np.int16]


class Level(NamedTuple):
    """The N states that are first reached after the same number of moves."""

    game: Rows  # [N, fields]: see `flatten`
    stack: Numbers  # [N, frames]: the frames' numbers
    parent: Numbers  # [N]: where it came from, in the level before
    action: Numbers  # [N]: which led here
    gap: Numbers  # [N]: and with which gap; see `Move`


class Move(NamedTuple):
    level: int
    place: int  # in that level
    action: int
    gap: int  # which of the game's gaps comes into view, if one does


class Walk:
    """A state is the game's state and the earlier frames of its stack.

    A gap beyond the screen changes nothing, so the walk branches only as it comes into view.
    Until then it holds the first of the game's gaps.
    """

    def __init__(self, task: Task, network: QNetwork) -> None:
        if task.frame_skip > 1:
            raise InputError("a proof is for an agent that acts in every frame, with frame_skip 1")
        self.game, (self.stack_frames, rows, _) = Flappy(task.rules), task.pipeline.shape
        self.choices = Choices(network, measure_tolerance(task, network), rows)
        self.draw = task.make_environment(Arena(self.game, 1, Rng(0, Stream.TEST_GAMES))).observe
        self.gaps = self.game.gap_choices.numpy()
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
        games = flatten(self.game.start(torch.zeros(1, self.game.draw_count, dtype=torch.int64)))
        history, nowhere = self._frames(games)[:, None], np.zeros(len(games), np.int32)
        level = self._new(games, history.repeat(self.stack_frames - 1, axis=1), *[nowhere] * 3)
        while len(level.game):
            self.levels.append(level)
            parts = []
            for start in range(0, len(level.game), STATES_AT_ONCE):
                if self.states > most_states or len(self.crashes) >= (most_crashes or math.inf):
                    return
                with halved():
                    parts.append(self._successors(level, start))
                yield self.states
            level = Level(*map(np.concatenate, zip(*parts, strict=True)))
        self.complete = True

    def moves_to(self, crash: Move) -> list[Move]:
        """A shortest way there from a start."""
        moves = [crash]
        while moves[0].level:
            level, place = self.levels[moves[0].level], moves[0].place
            how = level.parent[place], level.action[place], level.gap[place]
            moves.insert(0, Move(moves[0].level - 1, *map(int, how)))
        return moves

    def course_to(self, crash: Move) -> Course:
        """The pipes on the way to a crash, and the action that it took in each near tie."""
        moves = self.moves_to(crash)
        games = np.stack([self.levels[m.level].game[m.place] for m in moves])
        tied = self.choices.allowed(np.stack([self.levels[m.level].stack[m.place] for m in moves]))
        gaps = np.array([m.gap for m in moves])[self._arriving(games).any(axis=1)]
        return Course(
            gap_tops=tuple(self.gaps[gaps].tolist()),
            ties=tuple((m.level, m.action) for m in moves if tied[m.level].all()),
        )

    def with_random_gaps(self, games: Rows, rng: np.random.Generator) -> Rows:
        """As states of a real game, which has already drawn the gaps beyond the screen."""
        state = unflatten(games)
        drawn = torch.from_numpy(rng.choice(self.gaps, state.gap_tops.shape))
        unseen = torch.from_numpy(self._beyond_the_screen(games)[:, :-1] >= 0)
        return flatten(state._replace(gap_tops=torch.where(unseen, drawn, state.gap_tops)))

    def _beyond_the_screen(self, games: Rows) -> NDArray[np.int64]:
        """[N, pipes + 1]: how far each pipe is from coming into view, the next to be drawn last."""
        rules, pipes = self.game.settings, np.arange(self.game.draw_count + 1)
        return (
            unflatten(games).pipe_x.numpy()[:, None]
            + pipes * rules.pipe_spacing
            - rules.screen_width
        )

    def _arriving(self, games: Rows) -> NDArray[np.bool_]:
        return self._beyond_the_screen(games) // self.game.settings.pipe_speed == 0

    def _successors(self, level: Level, start: int) -> Level:
        """Plays each allowed action against each gap that could come into view."""
        part = slice(start, start + STATES_AT_ONCE)
        allowed = self.choices.allowed(level.stack[part])
        arriving = self._arriving(level.game[part])
        possible = arriving.any(axis=1, keepdims=True) | (np.arange(len(self.gaps)) == 0)
        parent, action, gap = np.argwhere(allowed[..., None] & possible[:, None]).astype(np.int32).T
        chosen = torch.from_numpy(arriving[parent] * gap[:, None]).long()
        arrives = torch.from_numpy(arriving[parent, :-1])
        state = unflatten(level.game[part][parent])
        tops = torch.where(arrives, self.game.gap_choices[chosen[:, :-1]], state.gap_tops)
        played = torch.from_numpy(action).long()
        state, outcome = self.game.step(state._replace(gap_tops=tops), played, chosen[:, -1:])
        moves, crashed = np.stack([parent + start, action, gap]), outcome.terminal.numpy()
        self.crashes += [Move(len(self.levels) - 1, *move) for move in moves.T[crashed].tolist()]
        history = level.stack[part][parent[~crashed], 1:]
        return self._new(flatten(state)[~crashed], history, *moves[:, ~crashed])

    def _new(self, games: Rows, history: Numbers, *how: Numbers) -> Level:
        _, new = self.seen.add(np.column_stack([games, history.copy().view(np.int16)]))
        frames = self._frames(games[new]) if len(new) else np.zeros(0, np.int32)
        return Level(games[new], np.column_stack([history[new], frames]), *(h[new] for h in how))

    def _frames(self, games: Rows) -> Numbers:
        scenes = [self.game.scene(unflatten(part)) for part in torch.from_numpy(games).split(BATCH)]
        return np.concatenate([*map(self.choices.number, shared_out(self.draw, scenes))])


def widening_walks(task: Task, network: QNetwork) -> Iterator[Walk]:
    """Looks for crashes to practise on, and now and then yields the walk in hand.

    Most come at the highest and lowest gaps, whose walk is many times shorter, so it goes first.
    """
    tops = sorted(set(task.rules.gap_choices))
    rows = [(*tops[:2], *tops[-2:]), tuple(tops)] if len(tops) > 4 else [tuple(tops)]
    for gap_tops in rows:
        rules = task.rules.model_copy(update={"gap_tops": gap_tops})
        walk = Walk(task.model_copy(update={"flappy": rules}), network)
        states_before_a_crash = 0
        for states in walk.run(most_crashes=ENOUGH_CRASHES):
            yield walk
            if not walk.crashes:
                states_before_a_crash = states
            elif states > states_before_a_crash + STATES_AFTER_A_CRASH:
                break
        yield walk
        if walk.crashes or not walk.complete:
            return


def flatten(state: FlappyState) -> Rows:
    """One row a game: each field in turn."""
    return torch.column_stack(state).short().numpy()


def unflatten(rows: Rows | torch.Tensor) -> FlappyState:
    table = torch.as_tensor(rows).long()
    return FlappyState(table[:, 0], table[:, 1], table[:, 2], table[:, 3:-1], table[:, -1])
