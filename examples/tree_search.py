"""Monte Carlo tree search over the game's rules, guided by an agent's Q-values.

This uses more than pixels and rewards: it tries moves in a copy of the game, hidden state and all.

    uv run python examples/tree_search.py runs/weak
"""

import math
import sys

import numpy as np

import dqn

DISCOUNT = 0.96  # as the agent was trained with
CURIOSITY = 0.1  # the weight of actions that have seldom been tried


class Node:
    """A state. The agent's value of each action counts as that action's first visit."""

    def __init__(self, snapshot, q, reward=0.0, ended=False):
        self.snapshot, self.reward, self.ended = snapshot, reward, ended
        self.q, self.visits, self.children = q.copy(), np.ones(len(q)), {}

    def value(self):
        return self.reward + (0 if self.ended else DISCOUNT * self.q.max())


def simulate(node, agent, model):
    """Goes down by the upper confidence bound, adds one node, and backs its value up."""
    bonus = CURIOSITY * np.sqrt(math.log(node.visits.sum()) / node.visits)
    action = int(np.argmax(node.q + bonus))
    if action not in node.children:
        model.restore(node.snapshot)
        states, reward, terminal, _, _ = model.step([action])
        q = agent.q_values(states)[0]
        node.children[action] = Node(model.snapshots(), q, reward[0], terminal[0])
    elif not node.children[action].ended:
        simulate(node.children[action], agent, model)
    node.q[action] = node.children[action].value()  # a move has one result, so no mean is needed
    node.visits[action] += 1


def play(agent, simulations, frames=2_000):
    """Returns the pipes passed and the crashes."""
    game, model = dqn.VectorGameEnv(1), dqn.VectorGameEnv(1)
    states, pipes, crashes = game.reset(seed=0)[0], 0, 0
    for _ in range(frames):
        root = Node(game.snapshots(), agent.q_values(states)[0])
        for _ in range(simulations):
            simulate(root, agent, model)
        states, _, terminal, _, info = game.step([int(root.q.argmax())])
        if terminal[0]:
            pipes, crashes = pipes + info["score"][0], crashes + 1
            states, info = game.reset()
    return int(pipes + info["score"][0]), crashes


if __name__ == "__main__":
    agent = dqn.load_agent(sys.argv[1])
    for simulations in 0, 16:
        print(
            "{} simulations a move: {} pipes, {} crashes".format(
                simulations, *play(agent, simulations)
            )
        )
