"""Plays with the newest weights that a run has saved."""

import time
from contextlib import suppress
from pathlib import Path

from torch import Tensor

from dqn.core.machinery.environment import Environment
from dqn.system import tensor_file
from dqn.task.agent import BEST_FILE, STATE_FILE, Agent, kept_files
from dqn.task.task import Task
from dqn.training import run_folder
from game.errors import InputError

SECONDS_A_LOOK = 1
AVERAGE = "learner.average."


class Follower(Agent):
    """It has weights from the run's first moment, since those are in its saved state."""

    def __init__(self, folder: Path) -> None:
        config = run_folder.read_record(folder).config
        task = Task.parse(config.task_values()).with_parts()
        super().__init__(task, task.make_network())
        self.folder, self.frames, self.next_look = folder, -1, 0.0
        self._look()

    def policy(self, environment: Environment) -> Tensor:
        if time.monotonic() >= self.next_look:
            with suppress(InputError, OSError):  # the folder may be on the move
                self._look()
        return self.network.policy(environment)

    def _look(self) -> None:
        self.next_look, best = time.monotonic() + SECONDS_A_LOOK, self.folder / BEST_FILE
        files = kept_files(self.folder)
        if best.exists():
            files[tensor_file.read_header(best, "agent")["trained_frames"]] = best
        files[run_folder.read_progress(self.folder)[0]] = self.folder / STATE_FILE
        if (frames := max(files)) != self.frames:
            prefix = AVERAGE if files[frames].name == STATE_FILE else ""
            names = {prefix + name: name for name in self.network.state_dict()}
            weights = tensor_file.read_tensors(files[frames], {*names})
            weights = {names[name]: tensor for name, tensor in weights.items()}
            tensor_file.check_fit(files[frames], weights, self.network.state_dict())
            self.network.load_state_dict(weights)
            self.frames = frames
