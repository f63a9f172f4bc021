"""Our trainer beside Stable-Baselines3's DQN. Run `python -m benchmarks.peers`."""
