"""Lets an agent play flappy-bird-gymnasium, through `load_agent` and raw frames alone."""

import argparse
from typing import Any

import torch

from benchmarks import outside_game
from dqn import load_agent
from dqn.games.flappy.evaluation import skill_of
from dqn.system.progress import counted

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="flappy")
    parser.add_argument("--frames", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    agent = load_agent(options.agent)
    game: Any = outside_game.make()
    game.reset(seed=options.seed)
    earlier_pipes = pipes = crashes = 0
    for _ in counted(range(options.frames), "playing"):
        _, _, crashed, _, info = game.step(agent.act(game.render()))
        pipes = earlier_pipes + info["score"]
        if crashed:
            earlier_pipes, crashes = pipes, crashes + 1
            game.reset()
            agent.reset()
    print(skill_of(pipes, crashes, options.frames))
