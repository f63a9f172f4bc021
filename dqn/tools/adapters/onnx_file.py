"""An agent as one ONNX file."""

import copy
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from dqn.system.atomic import replacing
from dqn.task.agent import Agent
from game.errors import InputError
from preprocess.bits import SIZE, STACK_FRAMES


class Lit(nn.Module):
    """Takes the place of unpacking: any value but 0 is a lit pixel."""

    def __init__(self, lit: float) -> None:
        super().__init__()
        self.lit = lit

    def forward(self, states: Tensor) -> Tensor:
        return (states.float() > 0).float() * self.lit


@contextmanager
def _quiet() -> Iterator[None]:
    """torch lists the libraries that it misses, and warns of deprecations inside itself."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def export(agent: Agent, path: Path) -> None:
    """Its input `states` is uint8 [N, 4, 80, 80], and its output `q` float32 [N, actions]."""
    network, task = copy.deepcopy(agent.network).eval(), agent.task
    if task.observation != "pixels":
        raise InputError(f"this agent sees {task.observation}; only a pixel agent can be exported")
    if not task.pipeline.grey:
        network.unpack = Lit(task.network.lit_value)
    with _quiet():
        program = torch.onnx.export(
            network,
            (torch.zeros(2, STACK_FRAMES, SIZE, SIZE, dtype=torch.uint8),),
            input_names=["states"],
            output_names=["q"],
            dynamic_shapes=[{0: "N"}],
            verbose=False,
        )
    assert program
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, which name the user's folders
    program.model.metadata_props["actions"] = json.dumps(task.actions)
    program.model.metadata_props["task"] = json.dumps(task.task_values())
    with replacing(path) as draft:
        program.save(draft, external_data=False)
