"""Tunes the learning rate with Optuna, ending poor trials early. It needs `pip install optuna`."""

import optuna

import dqn


def objective(trial):
    def is_hopeless(frames, metrics):
        trial.report(metrics["skill/mean_return"], frames)
        return trial.should_prune()

    rate = trial.suggest_float("learning_rate", 1e-6, 1e-2, log=True)
    budget = {"frames": 16_000, "evaluate_every_frames": 4_000, "stop_when_solved": False}
    run = dqn.train(game="gym:CartPole-v1", learning_rate=rate, on_evaluation=is_hopeless, **budget)
    if run.frames < budget["frames"]:
        raise optuna.TrialPruned
    return run.test["mean_return"]


pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
study = optuna.create_study(direction="maximize", pruner=pruner)
study.optimize(objective, n_trials=8)
print(study.best_params)
