"""An agent as one ONNX file."""

import copy
import json
import logging
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from dqn.agent import Agent
from dqn.network import PixelFeatures
from dqn.storage.atomic import replacing
from game.errors import InputError
from preprocess.bits import SIZE, STACK_FRAMES


class Lit(nn.Module):
    """Takes the place of unpacking: any value but 0 is a lit pixel."""

    def __init__(self, lit: float) -> None:
        super().__init__()
        self.lit = lit

    def forward(self, states: Tensor) -> Tensor:
        return (states.float() > 0).float() * self.lit


def export(agent: Agent, path: Path) -> None:
    """Its input `states` is uint8 [N, 4, 80, 80], and its output `q` float32 [N, actions]."""
    network, task = copy.deepcopy(agent.network).eval(), agent.task
    if not isinstance(network.features, PixelFeatures):
        raise InputError(f"this agent sees {task.observation}; only a pixel agent can be exported")
    if not task.pipeline.grey:
        network.features.unpack = Lit(task.network.lit_value)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists libraries that it misses
    with warnings.catch_warnings(action="ignore"):  # deprecations inside torch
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
