"""Logs a run to Weights & Biases, offline. It needs `pip install wandb`."""

import wandb

import dqn

settings = {"game": "gym:CartPole-v1", "seed": 1}
with wandb.init(project="dqn", config=settings, sync_tensorboard=True, mode="offline"):
    dqn.train(**settings)
