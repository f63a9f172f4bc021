"""N games as a Gymnasium vector environment, on the fast path."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from torch import Tensor

from dqn.system import devices
from dqn.task.task import DEFAULT_GAME
from dqn.tools.adapters.common import draw_seed, state_space, task_of
from game.display import FRAMES_PER_SECOND
from game.draw import RGB, Painter
from game.errors import InputError
from game.rng import Rng, Stream
from preprocess.bits import images_of

RESTOCK_EVERY_STEPS = 256  # endless mazes are replaced this often


class VectorGameEnv(VectorEnv[Any, Any, Any]):
    """Observations are states, uint8 [N, 4, 80, 80], as `PipelineWrapper` makes them.

    Results are NumPy arrays or, given a `device`, tensors that never leave it. Other keywords are
    the game's settings.
    """

    metadata = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": ["rgb_array"],
        "render_fps": FRAMES_PER_SECOND,
    }

    def __init__(
        self,
        num_envs: int = 1,
        game: str = DEFAULT_GAME,
        device: str | torch.device | None = None,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **rules: Any,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"a vector environment renders as rgb_array, not {render_mode!r}")
        if num_envs < 1:
            raise InputError(f"num_envs should be 1 or more, not {num_envs}")
        self.num_envs, self.render_mode, self.task = num_envs, render_mode, task_of(game, rules)
        self.as_numpy, self.device = device is None, devices.find_device(str(device or "cpu"))
        self.arena = self.task.make_arena(num_envs, 0, Stream.TEST_GAMES)
        self.environment = self.task.make_environment(self.arena).to(self.device)
        self.time_limit, self.steps = max(max_episode_steps or 0, 0), 0  # -1 means no limit
        self.moves = torch.zeros_like(self.arena.score)
        self.action_count, self.arena.rng.ahead.at_once = len(self.task.actions), 4_096
        self.single_observation_space = state_space(self.task.pipeline)
        self.single_action_space = Discrete(self.action_count)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options={"reset_mask": mask}` starts only some games again."""
        super().reset(seed=seed)
        mask = (options or {}).get("reset_mask")
        if mask is None:
            self.arena.reseed(draw_seed(self.np_random), Stream.TEST_GAMES)
            mask, self.steps = np.ones(self.num_envs, bool), 0
        elif seed is not None:  # the other games go on, so their levels must stay
            self.arena.rng.load_state_dict(
                Rng(draw_seed(self.np_random), Stream.TEST_GAMES).state_dict()
            )
        which = torch.as_tensor(mask, device=self.device)
        self.environment.restart(which)
        self.moves.mul_(~which)
        return self._given(images_of(self.environment.stacks)), self._info()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        action, count = torch.as_tensor(actions, device=self.device), self.action_count
        is_valid = action.shape == (self.num_envs,) and not action.is_floating_point()
        if is_valid and action.is_cpu:  # reading a GPU's values would make every step wait for it
            is_valid = 0 <= action.numpy().min() <= action.numpy().max() < count
        if not is_valid:
            raise InputError(f"step takes {self.num_envs} whole numbers from 0 to {count - 1}")
        # Tensors from inference mode would be refused by autograd.
        with torch.inference_mode(self.as_numpy):
            step = self.environment.step(action.long())
            self.steps += 1
            if self.steps % RESTOCK_EVERY_STEPS == 0:
                self.arena.restock()
            if self.time_limit:
                self.moves.add_(1).mul_(~step.first)
                self.arena.ended.logical_or_(self.moves >= self.time_limit)
            results = images_of(self.environment.stacks), step.reward, step.terminal
            return *map(self._given, (*results, self.arena.ended > step.terminal)), self._info()  # type: ignore[return-value]

    def snapshots(self) -> Any:
        """A row for each game, with its hidden state and its stack. Rows are for `restore`."""
        rows = self.environment.snapshots()
        counts = torch.stack([self.arena.ended, self.arena.score, self.moves], dim=1)
        return self._given(torch.cat([counts.view(rows.dtype), rows], dim=1))

    def restore(self, snapshots: Any) -> Any:
        """Puts each game back to a row from `snapshots`, of any game, and returns the states."""
        rows, now = (
            torch.as_tensor(snapshots, device=self.device),
            torch.as_tensor(self.snapshots()),
        )
        if (rows.shape, rows.dtype) != (now.shape, now.dtype):
            raise InputError(f"restore takes {self.num_envs} rows from snapshots()")
        width = 3 * 8 // rows.itemsize
        counts = rows[:, :width].flatten().clone().view(torch.int64).view(-1, 3).T
        for kept, count in zip(
            (self.arena.ended, self.arena.score, self.moves), counts, strict=True
        ):
            kept.copy_(count)
        self.environment.restore(rows[:, width:])
        return self._given(images_of(self.environment.stacks))

    def render(self) -> tuple[RGB, ...]:
        painter, scene = Painter(self.task.screen, self.arena.game.sheets), self.arena.scene()
        return tuple(painter.raw_frame(scene, game) for game in range(self.num_envs))

    def _info(self) -> dict[str, Any]:
        present = torch.ones_like(self.arena.ended)
        return {"score": self._given(self.arena.score.clone()), "_score": self._given(present)}

    def _given(self, tensor: Tensor) -> Any:
        return tensor.numpy() if self.as_numpy else tensor
