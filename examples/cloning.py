"""Behaviour cloning: learns to copy your play, and then goes on with DQN from that agent.

This uses more than pixels and rewards: your actions are given to it as the right answers.

    uv run play.py --human --save-games mine.npz    # play for a few minutes
    uv run python examples/cloning.py mine.npz
"""

import sys

import numpy as np
import torch

import dqn

BEFORE_A_CRASH = 30  # moves that are not worth copying


def good_moves(file):
    games = np.load(file)
    good = np.ones(len(games["actions"]), bool)
    for crash in np.flatnonzero(games["terminal"]):
        good[max(crash + 1 - BEFORE_A_CRASH, 0) : crash + 1] = False
    return games["states"][good], torch.tensor(games["actions"][good])


def cloned(states, actions, updates=1_500):
    """Takes the Q-values as the logits of a classifier."""
    agent = dqn.new_agent()
    inputs, network = agent.inputs(states), agent.network.requires_grad_()
    optimiser = torch.optim.Adam(network.parameters(), lr=3e-4)
    for _ in range(updates):
        batch = torch.randint(len(actions), [64])
        loss = torch.nn.functional.cross_entropy(5 * network(inputs[batch]), actions[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    network.requires_grad_(False)
    return agent


if __name__ == "__main__":
    torch.manual_seed(0)
    agent = cloned(*good_moves(sys.argv[1]))
    print("The copy:", dqn.evaluate(agent, frames=32_000))
    agent.save("cloned.safetensors")
    run = dqn.train(init_from="cloned.safetensors", random_frames=0, frames=384_000)
    print("After DQN:", run.test)
