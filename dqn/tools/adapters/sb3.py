"""A Gymnasium vector environment in the form that Stable-Baselines3 takes."""

import time
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.vec_env import VecEnv


class SB3VecEnv(VecEnv):
    """Stable-Baselines3 expects a game to restart within the step that ends it."""

    def __init__(self, games: VectorEnv[Any, Any, Any]) -> None:
        self.games, self.started = games, time.time()
        self.returns, self.lengths = np.zeros(games.num_envs), np.zeros(games.num_envs, int)
        super().__init__(games.num_envs, games.single_observation_space, games.single_action_space)

    def reset(self) -> Any:
        seed = self._seeds[0]
        self._reset_seeds()
        self.returns[:] = self.lengths[:] = 0
        return self.games.reset(seed=seed)[0]

    def step_async(self, actions: Any) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        states, rewards, terminal, truncated, info = self.games.step(self.actions)
        ended = terminal | truncated
        infos = [{"score": score} for score in info["score"].tolist()]
        self.returns += rewards
        self.lengths += 1
        for game in np.flatnonzero(ended):
            infos[game]["terminal_observation"] = states[game]
            infos[game]["TimeLimit.truncated"] = truncated[game]
            episode = {"r": float(self.returns[game]), "l": int(self.lengths[game])}
            infos[game]["episode"] = {**episode, "t": time.time() - self.started}  # for its logs
        self.returns[ended] = self.lengths[ended] = 0
        if ended.any():
            states, _ = self.games.reset(options={"reset_mask": ended})
        return states, rewards, ended, infos

    def close(self) -> None:
        self.games.close()

    def get_images(self) -> Any:
        return self.games.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.games, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("the games are one object, not an environment each")

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("the games are one object, not an environment each")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
