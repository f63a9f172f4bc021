"""Skill in mazes: the share solved, and the moves taken against the fewest possible."""

import math

import scipy
import torch
from torch import Tensor

from dqn.core.machinery.capture import captured
from dqn.core.machinery.environment import Environment
from dqn.core.network import QNetwork
from dqn.system.progress import counted
from dqn.task.agent import Policy
from dqn.task.skill import Skill
from dqn.task.task import Task
from game.arena import Arena
from game.maze.grid import FLOOR, Maze, Place, places
from game.maze.rules import MazeGame
from game.maze.search import Route, search
from game.rng import Stream

FRAMES_A_MAZE = 100  # turns a budget of frames into a number of endless mazes
MAZES_AT_ONCE = 256
GPU_MOVES_A_CHECK = 16  # asking whether all have ended makes the host wait for the GPU


def measure(
    network: QNetwork, task: Task, frames: int, seed: int, stream: Stream, progress: bool
) -> Skill:
    """One episode in each maze, from its start. A single maze needs just one: nothing is random."""
    count = math.ceil(frames / FRAMES_A_MAZE) if task.rules.endless else 1
    walks = []
    for done in counted(range(0, count, MAZES_AT_ONCE), "evaluating", progress):
        arena = task.make_arena(min(count - done, MAZES_AT_ONCE), seed + (done << 64), stream)
        environment = task.make_environment(arena).to(network.head.weight.device)
        walks += walk(network.policy, task, environment)
    return skill_of(walks, sampled=task.rules.endless)


@torch.no_grad()
def walk(policy: Policy, task: Task, environment: Environment) -> list[tuple[Maze, Route]]:
    """Each game's maze, and the greedy route of its first episode. The games must be unstarted."""
    arena = environment.own_arena
    environment.step(torch.zeros_like(arena.score))
    mazes = [_game(environment).maze(slot) for slot in arena.state.maze.tolist()]
    return list(zip(mazes, _routes(policy, task, environment), strict=True))


def _routes(policy: Policy, task: Task, environment: Environment) -> list[Route]:
    """From where each game is now. A few walks take far longer than most, and go on alone."""
    arena = environment.own_arena
    trail, moves = [arena.state.place.clone()], torch.zeros_like(arena.score)
    walking, solved, earlier = ~arena.ended, arena.ended.clone(), arena.state.moves.clone()

    def move() -> None:
        step = environment.step(policy(environment).argmax(dim=1))
        torch.where(walking, arena.state.moves - earlier, moves, out=moves)
        solved.logical_or_(walking & step.point)
        walking.masked_fill_(step.last, False)

    fast_move = move if environment.needs_host else captured(move, moves.device)
    few = arena.count // 4 if moves.is_cpu else 0  # on a GPU, fewer games are no faster
    while walking.sum() > few:
        for _ in range(1 if moves.is_cpu else GPU_MOVES_A_CHECK):
            fast_move()
            trail.append(arena.state.place.clone())
    found = zip(torch.stack(trail, dim=1).tolist(), moves.tolist(), solved.tolist(), strict=True)
    routes = [
        Route(_tile_by_tile(path, arena.frame_skip)[: length + 1], is_solved)
        for path, length, is_solved in found
    ]
    if games := walking.nonzero()[:, 0].tolist():
        rest = task.make_environment(Arena(arena.game, len(games), arena.rng, arena.frame_skip))
        rest.restore(environment.snapshots()[games])
        rest.arena.ended.fill_(False)
        for game, route in zip(games, _routes(policy, task, rest), strict=True):
            routes[game] = Route([*routes[game].path, *route.path[1:]], route.solved)
    return routes


def _tile_by_tile(trail: list[list[int]], frame_skip: int) -> list[Place]:
    """A repeated move goes straight on until it meets a wall."""
    path = [(trail[0][0], trail[0][1])]
    for row, column in trail[1:]:
        for _ in range(frame_skip):
            y, x = path[-1]
            path.append((y + (row > y) - (row < y), x + (column > x) - (column < x)))
    return path


@torch.no_grad()
def values_by_tile(policy: Policy, task: Task, maze: Maze) -> Tensor:
    """[rows, columns, actions]: the values on starting at each floor tile, and NaN elsewhere."""
    single = {"layout": maze.rows(), "endless": False}
    task = task.model_copy(update={"maze": task.rules.model_copy(update=single)})
    floors = torch.tensor(places(maze.tiles == FLOOR))
    environment = task.make_environment(task.make_arena(len(floors), 0, Stream.TEST_GAMES))
    environment.own_arena.state.place.copy_(floors)
    environment.stacks.copy_(environment.observe(environment.source())[:, None])
    q = policy(environment)
    values = torch.full((*maze.tiles.shape, len(task.actions)), math.nan, dtype=q.dtype)
    return values.index_put((floors[:, 0], floors[:, 1]), q)


def skill_of(walks: list[tuple[Maze, Route]], sampled: bool = False) -> Skill:
    """`sampled` says that the mazes stand for many more, so that the result is uncertain."""
    pairs = [(route.moves, search(maze).moves) for maze, route in walks if route.solved]
    solved, moves, fewest = len(pairs), sum(m for m, _ in pairs), sum(f for _, f in pairs)
    rate = solved / len(walks)
    low = (
        float(scipy.special.betaincinv(solved, len(walks) - solved + 1, 0.05))
        if sampled and solved
        else rate
    )
    ratio = moves / fewest if solved else None
    results = {
        "mazes": len(walks),
        "solved": solved,
        "success_rate": rate,
        "success_rate_low": low,
        "moves": moves,
        "fewest_moves": fewest,
        "moves_over_optimum": ratio,
    }
    curves = {"success_rate": rate} | ({"moves_over_optimum": ratio} if ratio else {})
    evidence = f"moves: {moves:,}, fewest possible: {fewest:,}"
    if sampled:
        headline = f"{rate:.1%} of unseen mazes solved"
        evidence = f"mazes: {len(walks):,}; 95% sure of {low:.1%}; where solved, {evidence}"
        return Skill(results, curves, headline, evidence, rate, low)
    if not ratio:
        return Skill(results, curves, "not solved", "it does not reach the treasure", 0, 0)
    return Skill(results, curves, "solved", evidence, 1 / ratio, 1 / ratio, perfect=ratio == 1)


def _game(environment: Environment) -> MazeGame:
    assert isinstance(environment.own_arena.game, MazeGame)
    return environment.own_arena.game
