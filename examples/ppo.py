import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from dqn import SB3VecEnv

games = SB3VecEnv(gymnasium.make_vec("game:FlappyDQN/FlappyBird-v0", 64, max_episode_steps=1000))
model = PPO("CnnPolicy", games, n_steps=32, batch_size=128, n_epochs=2, gamma=0.96, seed=0)
print("return before:", evaluate_policy(model, games, 64, deterministic=False, warn=False)[0])
print("return after:", evaluate_policy(model.learn(300_000), games, 64, warn=False)[0])
