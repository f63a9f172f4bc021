"""A trained agent, and its file."""

import functools
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

import assets
from dqn.core.machinery.environment import Environment
from dqn.core.machinery.memory import Memory
from dqn.core.network import QNetwork
from dqn.system import outputs, tensor_file, version
from dqn.system.devices import Hardware
from dqn.task.task import Task
from game.errors import InputError
from preprocess.bits import pack
from preprocess.stack import push

SHIPPED = assets.FOLDER.parent / "checkpoints"
BEST_FILE, FINAL_FILE = "best.safetensors", "final.safetensors"
STATE_FILE, KEPT_FOLDER = "state.safetensors", "kept"
Policy = Callable[[Environment], Tensor]  # the value of each action, [N, actions]


class Agent:
    """Plays greedily from raw frames, in float32 on the CPU."""

    def __init__(self, task: Task, network: QNetwork) -> None:
        self.task, self.network = task, network.requires_grad_(False)
        self.reset()

    def network_on(self, hardware: Hardware) -> QNetwork:
        """A copy of the network, for work in large batches."""
        return copy_of(self.network, self.task, hardware)

    def q_values(self, states: Any) -> NDArray[np.float32]:
        """[N, actions], for uint8 states [N, 4, 80, 80] as `PipelineWrapper` makes them.

        For an agent that sees numbers, the states are N observations.
        """
        self.task.refuse_memory("q_values")
        batches = self.inputs(states).split(1_024)
        with torch.no_grad():
            return torch.cat([self.network(batch) for batch in batches]).numpy()

    def inputs(self, states: Any) -> Tensor:
        """The same states in the form that `network` takes."""
        if self.task.observation == "pixels":
            states, shape = np.asarray(states), self.task.input_shape
            if states.shape[1:] != shape or states.dtype != np.uint8:
                raise InputError(
                    f"q_values takes uint8 states of shape {('N', *shape)}, "
                    f"not {states.dtype} of shape {states.shape}"
                )
            return torch.tensor(states if self.task.pipeline.grey else pack(states))
        return torch.stack([self._make_frame(state) for state in states])[:, None]

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        outputs.check(Path(path), force=force)
        save_agent(Path(path), self.task, self.network, trained_frames=0)

    def reset(self) -> None:
        """Forgets the game that `act` was playing. Call it when a new game starts."""
        self.stacks, self.action = torch.empty(0), torch.zeros(1, dtype=torch.int64)
        self.memory: Memory | None = None

    def act(self, observation: Any) -> int:
        """The action for the game's next raw frame, or a Gymnasium game's next observation."""
        frames, first = self._make_frame(observation)[None], torch.tensor([not len(self.stacks)])
        if first:
            self.stacks = torch.stack([frames] * self.task.pipeline.stack_frames, dim=1)
            self.memory = self.task.make_memory(frames)
        push(self.stacks, frames, first)
        if self.memory:
            self.memory.advance(self.action, frames, first)
        self.action = self.network.policy(self).argmax(dim=1)
        return int(self.action) + self.task.spec.first_action(self.task)

    @functools.cached_property
    def _make_frame(self) -> Callable[[Any], Tensor]:
        return self.task.spec.frame_maker(self.task)


def copy_of(network: QNetwork, task: Task, hardware: Hardware) -> QNetwork:
    copy = task.make_network(hardware.precision).to(hardware.device).requires_grad_(False)
    copy.load_state_dict(network.state_dict())
    return copy


def save_agent(
    path: Path, task: Task, network: QNetwork, trained_frames: int, seed: int | None = None
) -> None:
    header = {"task": task.task_values(), "trained_frames": trained_frames, "seed": seed}
    header["made_by"] = version.described()
    tensor_file.write(path, "agent", header, network.state_dict())


def agent_file(path: Path) -> Path:
    """A run's folder means its best agent, and a name that nothing here has, a shipped one."""
    shipped = SHIPPED / f"{path.name}.safetensors"
    if len(path.parts) == 1 and not path.exists() and shipped.is_file():
        return shipped
    return path / BEST_FILE if path.is_dir() else path


def kept_files(folder: Path) -> dict[int, Path]:
    """A run's kept agents by their frames, the youngest first."""
    files = (folder / KEPT_FOLDER).glob("*.safetensors")
    return dict(sorted((int(file.stem), file) for file in files if file.stem.isdecimal()))


def has_been_evaluated(folder: Path) -> bool:
    record = tensor_file.read_header(folder / STATE_FILE, "run state").get("record")
    return isinstance(record, dict) and record.get("best_floor") is not None


def load_agent(path: str | PathLike[str] = SHIPPED / "flappy.safetensors") -> Agent:
    """Opens an agent's file, a run's best agent or a shipped one. Raises `InputError`."""
    path = agent_file(Path(path))
    if not path.exists() and (path.parent / STATE_FILE).exists():
        if has_been_evaluated(path.parent):
            raise InputError(f"{path} is missing from its run")
        raise InputError(f"{path.parent} has no agent before its first evaluation; try again later")
    header = tensor_file.read_header(path, "agent")
    try:
        task = Task.parse(header.get("task")).with_parts()
        task.spec.require_complete(task)
    except InputError as error:
        raise InputError(f"cannot use {path}: {error}") from None
    network, weights = task.make_network(), tensor_file.read_tensors(path)
    tensor_file.check_fit(path, weights, network.state_dict())
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise InputError(f"{path} is damaged: some weights are not finite")
    network.load_state_dict(weights)
    return Agent(task, network)
