"""Times each library interface, on a small and a large input."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch

from benchmarks import outside_game, print_row, timed
from dqn import PipelineWrapper, load_agent
from dqn.system import devices
from dqn.training import run_folder
from dqn.training.build import make_trainer
from dqn.training.configure import new_config
from dqn.training.state import stored_state
from game.rng import Stream

FLAPPY, MAZE = "FlappyDQN/FlappyBird-v0", "FlappyDQN/Maze-v0"


def per_second(function: Callable[[], object], each: int = 1) -> float:
    """Results are on the host by the time that each function returns."""
    function()
    calls, started = 0, time.perf_counter()
    while time.perf_counter() - started < 1.5:
        function()
        calls += 1
    return each * calls / (time.perf_counter() - started)


def stepping(games: gymnasium.vector.VectorEnv[Any, Any, Any]) -> float:
    games.reset(seed=0)
    rng, count = np.random.default_rng(0), games.num_envs
    return per_second(lambda: games.step((rng.random(count) < 0.06).astype(int)), count)


def environments() -> None:
    peer = stepping(gymnasium.vector.SyncVectorEnv([lambda: PipelineWrapper(outside_game.make())]))
    print_row("flappy-bird-gymnasium and OpenCV", f"{peer:,.0f} states/s")
    single = stepping(gymnasium.make_vec(FLAPPY, 1, "sync", wrappers=[PipelineWrapper]))
    print_row("Our single environment and OpenCV", f"{single:,.0f} states/s")
    reset = 1e3 / per_second(gymnasium.make(MAZE, source="dfs:11", endless=True).reset)
    print_row("Its `reset` into a new 11x11-cell maze", f"{reset:.1f} ms")
    for name, count in *((FLAPPY, count) for count in (8, 32, 256, 4_096)), (MAZE, 256):
        speed = stepping(gymnasium.make_vec(name, count))
        label = f"Vector environment, {count:,} {'games' if name == FLAPPY else 'mazes'}"
        print_row(label, f"{speed:,.0f} states/s, {speed / peer:.0f} times the first row")


def agents() -> None:
    agent, frame = load_agent(), gymnasium.make(FLAPPY).reset()[0]
    print_row("`act` on one frame", f"{1e3 / per_second(lambda: agent.act(frame)):.2f} ms")
    walker, view = load_agent("maze"), gymnasium.make(MAZE).reset()[0]
    print_row("`act` with memory", f"{1e3 / per_second(lambda: walker.act(view)):.2f} ms")
    hardware = devices.set_up(devices.DeviceSettings())
    network, frames = agent.network_on(hardware).requires_grad_(False), 256_000
    arena = agent.task.make_arena(256, 0, Stream.TEST_GAMES)
    environment = agent.task.make_environment(arena).to(hardware.device)
    for _ in range(200):
        environment.step(network.policy(environment).argmax(dim=1))
    rounds = []  # in turns, since a shared host's speed drifts
    for seed in range(5):
        started = time.perf_counter()
        agent.task.evaluate(network, frames, seed, Stream.TEST_GAMES)
        speed = frames / (time.perf_counter() - started)
        bare = per_second(lambda: network(environment.stacks).cpu(), arena.count)
        rounds.append((speed, speed / bare))
    speed, share = np.median(rounds, axis=0)
    print_row("Greedy evaluation", f"{speed:,.0f} frames/s, {share:.0%} of the bare network")


def training() -> None:
    recipes: dict[str, dict[str, Any]] = {
        "Training": {},
        "Training in float32": {"precision": "float32"},
        "Training on 40 x 40 frames": {"pipeline": {"image_size": 40}},
        "Training on 84 x 84 frames": {"pipeline": {"image_size": 84}},
        "Training with memory": {"preset": "memory"},
        "Training in endless mazes": {"preset": "maze-endless"},
        "Training, replay of 2 million": {"replay_frames": 2_000_000},
        "Training through pygame": {"pygame_frames": True},
    }
    for label, settings in recipes.items():
        trainer = make_trainer(config := new_config(settings, {"warmup_frames": 0}))

        def ticks(trainer: Any = trainer) -> int:
            for _ in range(config.warmup_rows):
                trainer.tick()
            return int(trainer.played)

        ticks()
        speed = per_second(ticks, config.warmup_rows * config.games)
        print_row(label, f"{speed:,.0f} frames/s")
        if not settings or "replay_frames" in settings:
            with tempfile.TemporaryDirectory() as folder:
                started, state = time.perf_counter(), stored_state(trainer)
                run_folder.write_state(Path(folder), run_folder.Record(config=config), state)
                size = sum(tensor.nbytes for tensor in state.values()) / 1e6
                print_row(f"Saving that, {size:,.0f} MB", f"{time.perf_counter() - started:.1f} s")


def commands() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for line in (
            "--help",
            "train --frames 20000 --keep-every-frames 4000 --keep-replay --out DIR/run",
            "train --resume DIR/run",
            "evaluate flappy --frames 1000",
            "play --record DIR/a.mp4 --seconds 1",
            "play --record DIR/long.mp4 --seconds 60",
            "play --record DIR/a.gif --seconds 60",
            "play DIR/run --ages 5 --record DIR/b.mp4 --seconds 10",
            "solve dfs:300 --save-maze DIR/maze.png",
            "solve DIR/maze.png --picture DIR/path.png",
            "report DIR/run",
            "export flappy --out DIR/a.onnx",
            "prove flappy --gap-tops 100 170",
        ):
            _, seconds = timed(*(word.replace("DIR", folder) for word in line.split()))
            print_row(f"`{line}`", f"{seconds:.1f} s")


if __name__ == "__main__":
    print_row("Interface", "Speed", head=True)
    commands()
    environments()
    with torch.no_grad():
        agents()
    training()
