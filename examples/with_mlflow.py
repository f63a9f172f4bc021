"""Logs a run to MLflow, in a file here. It needs `pip install mlflow`."""

import mlflow

import dqn

mlflow.set_tracking_uri("sqlite:///mlflow.db")
settings = {"game": "gym:CartPole-v1", "seed": 1}


def log(frames, metrics):
    mlflow.log_metrics(metrics, step=frames)  # its result is not passed on: that would end the run


with mlflow.start_run():
    mlflow.log_params(settings)
    dqn.train(**settings, on_evaluation=log)
