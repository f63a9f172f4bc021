"""Gymnasium games and Atari, beside Stable-Baselines3's DQN. Name the parts to run, or run all."""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch

import dqn
from benchmarks import apart, print_row
from dqn.training.build import make_trainer

ZOO: dict[str, Any] = {  # the RL Zoo's settings for CartPole-v1
    "learning_rate": 2.3e-3,
    "batch_size": 64,
    "buffer_size": 100_000,
    "learning_starts": 1_000,
    "gamma": 0.99,
    "target_update_interval": 10,
    "train_freq": 256,
    "gradient_steps": 128,
    "exploration_fraction": 0.16,
    "exploration_final_eps": 0.04,
    "policy_kwargs": {"net_arch": [256, 256]},
}
ZOO_STEPS, SOLVED = 50_000, 475
SMALL_GAMES = {
    "LunarLander-v3": 1,
    "FrozenLake-v1": 1,
    "minigrid:MiniGrid-Empty-5x5-v0": 1,
}  # seeds
ATARI_GAMES = {"Pong": 3, "Breakout": 1, "Freeway": 1, "Boxing": 1}


def ours(game: str, seed: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        run = dqn.train(game=game, seed=seed, out=Path(folder, "run"))
        seconds = run.curves["speed/seconds"][1][-1]
        test = run.test if game.startswith("atari") else dqn.evaluate(run, frames=5e5, threads=1)
        assert test
        return f"{test['mean_return']:.4g} after {run.frames:,} frames and {seconds:.0f} s"


def peer_on_cartpole(seed: int) -> str:
    """Its evaluations are off the clock, though ours are on it."""
    from stable_baselines3 import DQN
    from stable_baselines3.common.callbacks import ConvertCallback
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    torch.set_num_threads(1)  # its fastest, for a network this small
    model = DQN("MlpPolicy", "CartPole-v1", seed=seed, device="cpu", **ZOO)
    games, snapshots = make_vec_env("CartPole-v1", 32, seed=1_000 + seed), []

    def keep(*_: Any) -> bool:
        if model.num_timesteps % 2_500 == 0:
            weights = {name: w.clone() for name, w in model.policy.state_dict().items()}
            snapshots.append((time.perf_counter() - started, weights))
        return True

    started = time.perf_counter()
    model.learn(ZOO_STEPS, ConvertCallback(keep))
    seconds, returns = time.perf_counter() - started, []
    for _, weights in snapshots:
        model.policy.load_state_dict(weights)
        returns.append(evaluate_policy(model, games, 32)[0])
    passed = [
        at for (at, _), mean in zip(snapshots, returns, strict=True) if np.min(mean) >= SOLVED
    ]
    first = f"first passed {SOLVED} after {passed[0]:.0f} s" if passed else f"never passed {SOLVED}"
    return f"{returns[-1]:.4g} after {seconds:.0f} s; {first}"


def our_pong_speed(seconds: float) -> float:
    config = dqn.dry_run(game="atari:Pong", warmup_frames=0, replay_frames=50_000)
    trainer = make_trainer(config)
    for _ in range(30):
        trainer.tick()
    first, started = trainer.frames, time.perf_counter()
    while time.perf_counter() - started < seconds:
        trainer.tick()
    return (trainer.frames - first) / (time.perf_counter() - started)


def peers_pong_speed(seconds: float, kind: str) -> float:
    """Its usual network and wrappers, at our batch, replay ratio and number of games."""
    import ale_py
    from stable_baselines3 import DQN
    from stable_baselines3.common import vec_env
    from stable_baselines3.common.env_util import make_atari_env

    gymnasium.register_envs(ale_py)
    config = dqn.dry_run(game="atari:Pong")
    games = make_atari_env(
        "ale_py:ALE/Pong-v5",
        config.games if kind == "DummyVecEnv" else 8,
        env_kwargs={"frameskip": 1},
        vec_env_cls=getattr(vec_env, kind),
    )
    model = DQN(
        "CnnPolicy",
        vec_env.VecFrameStack(games, 4),
        buffer_size=20_000,
        learning_starts=0,
        batch_size=config.batch_size,
        train_freq=max(config.frames_per_update // games.num_envs, 1),
        gradient_steps=max(games.num_envs // config.frames_per_update, 1),
        device="cpu",
    )
    first, started = model.learn(320).num_timesteps, time.perf_counter()
    while time.perf_counter() - started < seconds:
        model.learn(320, reset_num_timesteps=False)
    speed = (model.num_timesteps - first) / (time.perf_counter() - started)
    games.close()
    return speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="cartpole, small, speed or atari")
    parts = parser.parse_args().parts or ["cartpole", "small", "speed", "atari"]
    print_row("Game", "Seed", "Result", head=True)
    for seed in (1, 2, 3) if "cartpole" in parts else ():
        print_row("CartPole-v1", str(seed), apart(ours, "gym:CartPole-v1", seed))
        print_row("The same, by the peer", str(seed), apart(peer_on_cartpole, seed))
    if "speed" in parts:
        own = apart(our_pong_speed, 10)
        peer = max(apart(peers_pong_speed, 10, kind) for kind in ("DummyVecEnv", "SubprocVecEnv"))
        print_row("Pong", "", f"{own:,.0f} frames/s: {own / peer:.1f} times the peer's {peer:,.0f}")
    for part, prefix, games in ("small", "gym", SMALL_GAMES), ("atari", "atari", ATARI_GAMES):
        for game, seeds in games.items() if part in parts else ():
            for seed in range(1, seeds + 1):
                print_row(game, str(seed), apart(ours, f"{prefix}:{game}", seed))


if __name__ == "__main__":
    main()
