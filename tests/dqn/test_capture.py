"""A graph replays recorded kernels on fixed addresses, and never runs the Python again."""

import contextlib
from unittest import mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from dqn import capture
from dqn.devices import Hardware
from dqn.trainer import Trainer
from game.dice import Stream
from tests.conftest import NEEDS_CUDA
from tests.helpers import same, ticked, tiny_config, tiny_trainer

RECIPES = {
    "fast": {},
    "paper": {"preset": "paper", "games": 1, "frames_per_update": 1, "warmup_frames": 8},
    "variants": {
        "double": True,
        "sarsa": True,
        "cut_returns": True,
        "loss": "huber",
        "priorities_from_play": False,
        "target_blend": 0.5,
    },
    "practice": {
        "prove_every_frames": 400,
        "flappy": {"practice_margin": 1, "practice_variety": True},
    },
    "uneven": {"games": 6},
    "maze": {"preset": "maze"},
    "coordinates": {"preset": "maze-coordinates"},
    "endless": {"preset": "maze-endless", "maze": {"pool_size": 8}},
}


class Tape(TorchDispatchMode):
    """Records tensor operations and replays them: a CUDA graph's behaviour, on any device."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        lacks_meta_kernel = "_fused_adam" in str(operation) and args[0][0].is_meta
        result = None if lacks_meta_kernel else operation(*args, **(kwargs or {}))
        if operation.namespace == "aten":
            self.calls.append((operation, args, kwargs or {}, result))
        return result

    def replay(self):
        fresh = {}
        with torch.no_grad():
            for operation, *inputs, recorded in self.calls:
                args, kwargs = tree_map_only(torch.Tensor, lambda t: fresh.get(id(t), t), inputs)
                results = tree_leaves(operation(*args, **kwargs))
                fresh.update(zip(map(id, tree_leaves(recorded)), results, strict=True))


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_a_tick_never_reads_a_value_or_touches_host_memory(recipe, precision):
    """Meta tensors have no values, so `.item()` and data-dependent shapes raise."""
    config = tiny_config(**RECIPES[recipe])
    environment = config.make_environment(config.make_arena(config.games, 0, Stream.TRAINING_GAMES))
    trainer = Trainer(config, environment, Hardware(torch.device("meta"), precision))
    with Tape() as tape:
        trainer.learning_tick()
    used = [leaf for call in tape.calls for leaf in tree_leaves(call[1:]) if torch.is_tensor(leaf)]
    assert {tensor.device.type for tensor in used if tensor.dim()} == {"meta"}


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recorded_tick_replays_to_the_same_run_at_the_same_addresses(recipe):
    eager, taped = (ticked(tiny_trainer(**RECIPES[recipe]), 12) for _ in range(2))
    addresses = [tensor.data_ptr() for tensor in (*taped.buffers(), *taped.parameters())]
    with Tape() as tape:
        taped.tick()
    for _ in range(60):  # past crashes, target copies, the ring's end and both schedules' corners
        tape.replay()
    assert same(ticked(eager, 61).state_dict(), taped.state_dict())
    assert addresses == [tensor.data_ptr() for tensor in (*taped.buffers(), *taped.parameters())]


def test_when_capture_fails_every_call_still_runs_once_and_the_user_is_told(caplog):
    calls = []
    with mock.patch("torch.cuda") as cuda:
        cuda.stream.return_value = contextlib.nullcontext()
        cuda.graph.side_effect = RuntimeError("not permitted")
        function = capture.Captured(lambda: calls.append(1))
        for _ in range(9):
            function()
    assert len(calls) == 9
    assert caplog.messages == ["CUDA graph capture failed, so this runs eagerly: not permitted"]


@NEEDS_CUDA
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_cuda_graph_equals_eager(recipe, monkeypatch, caplog):
    graphed = ticked(tiny_trainer(device="cuda", **RECIPES[recipe]), 80)
    assert "capture failed" not in caplog.text
    monkeypatch.setattr(capture, "WARMUP_CALLS", 1000)
    eager = ticked(tiny_trainer(device="cuda", **RECIPES[recipe]), 80)
    assert same(graphed.state_dict(), eager.state_dict())
