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
    """Its input `states` is uint8 [N, 4, 80, 80] or float32 numbers, and `q` is [N, actions]."""
    network, task = copy.deepcopy(agent.network).eval(), agent.task
    example = torch.zeros(2, *task.input_shape)
    if task.observation == "pixels":
        example = example.byte()
        network.unpack = network.unpack if task.pipeline.grey else Lit(task.network.lit_value)
    else:
        network.unpack = nn.Identity()
    with _quiet():
        program = torch.onnx.export(
            network,
            (example,),
            input_names=["states"],
            output_names=["q"],
            dynamic_shapes=[{0: "N"}],
            verbose=False,
        )
    assert program
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, which name the user's folders
    program.model.metadata_props["actions"] = json.dumps(task.actions)
    program.model.metadata_props["first_action"] = str(task.spec.first_action(task))
    program.model.metadata_props["task"] = json.dumps(task.task_values())
    with replacing(path) as draft:
        program.save(draft, external_data=False)
