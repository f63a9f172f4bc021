"""A graph replays recorded kernels on fixed addresses, and never runs the Python again."""

import contextlib
import functools
import itertools
import weakref
from unittest import mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from benchmarks import launches
from dqn.core.machinery import capture
from dqn.system.devices import Hardware
from dqn.training.build import make_trainer
from game.rng import Stream
from tests.conftest import NEEDS_CUDA
from tests.helpers import RECIPES, same, ticked, tiny_config, tiny_trainer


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


def as_a_graph(function):
    tape = Tape()

    def call():
        if tape.calls:
            return tape.replay()
        with tape:
            return function()

    return call


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_a_tick_never_reads_a_value_or_touches_host_memory(recipe, precision):
    """Meta tensors have no values, so `.item()` and data-dependent shapes raise."""
    trainer = make_trainer(
        tiny_config(**RECIPES[recipe]), Hardware(torch.device("meta"), precision)
    )
    with Tape() as tape:
        trainer.work(1)()
    used = [leaf for call in tape.calls for leaf in tree_leaves(call[1:]) if torch.is_tensor(leaf)]
    assert {tensor.device.type for tensor in used if tensor.dim()} == {"meta"}


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recorded_tick_replays_to_the_same_run_at_the_same_addresses(recipe):
    eager, taped = (ticked(tiny_trainer(**RECIPES[recipe]), 12) for _ in range(2))
    addresses = [tensor.data_ptr() for tensor in (*taped.buffers(), *taped.parameters())]
    taped.works[1] = as_a_graph(taped.works[1])
    # Past crashes, target copies, the ring's end and both schedules' corners.
    assert same(ticked(eager, 60).state_dict(), ticked(taped, 60).state_dict())
    assert addresses == [tensor.data_ptr() for tensor in (*taped.buffers(), *taped.parameters())]


def test_when_capture_fails_every_call_still_runs_once_and_the_user_is_told(caplog):
    calls = []
    with mock.patch("torch.cuda") as cuda:
        cuda.stream.return_value = contextlib.nullcontext()
        cuda.graph.side_effect = RuntimeError("not permitted")
        function = capture.Captured(lambda: calls.append(1), cuda.Stream())
        for _ in range(9):
            function()
    assert len(calls) == 9
    assert caplog.messages == ["CUDA graph capture failed, so this runs eagerly: not permitted"]


@pytest.mark.parametrize("recipe", ["fast", "endless"])
def test_a_recorded_evaluation_gives_the_same_result(recipe, monkeypatch, short_evaluations):
    trainer, graphs = tiny_trainer(**RECIPES[recipe]), []

    def skill():
        return trainer.settings.evaluate(trainer.learner.average, 900, 0, Stream.TEST_GAMES)

    def capturing(function, _):
        graphs.append(as_a_graph(function))
        return graphs[-1]

    eager = skill()
    monkeypatch.setattr(f"dqn.games.{trainer.settings.game}.evaluation.captured", capturing)
    assert skill() == eager and graphs


def test_graphs_that_are_alive_never_share_a_stream(monkeypatch):
    pool = itertools.cycle(range(32))
    monkeypatch.setattr(torch.cuda, "Stream", lambda _: next(pool))
    monkeypatch.setattr(capture, "_streams", functools.cache(capture._streams.__wrapped__))
    monkeypatch.setattr(capture, "_alive", weakref.WeakSet())
    card = torch.device("cuda")
    trainers = capture.captured(print, card)
    assert {capture.captured(print, card).stream for _ in range(100)} == {trainers.stream + 1}
    others = [capture.captured(print, card) for _ in range(32)]
    assert len({graph.stream for graph in (trainers, *others[:-1])}) == 32
    assert others[-1] is print  # which runs eagerly


def test_a_tick_and_an_evaluation_step_launch_few_kernels():
    tick, step = launches.counts().values()
    assert 200 < tick <= 400 and 50 < step <= 110


@NEEDS_CUDA
def test_a_cuda_graph_outlives_many_evaluations(short_evaluations):
    plain, watched = (ticked(tiny_trainer(device="cuda"), 20) for _ in range(2))
    for _ in range(40):
        watched.settings.evaluate(watched.learner.average, 60, 0, Stream.SELECTION_GAMES)
        torch.cuda.empty_cache()
        watched.tick()
    assert same(ticked(plain, 40).state_dict(), watched.state_dict())


@NEEDS_CUDA
@pytest.mark.parametrize("recipe", ["fast", "endless"])
def test_a_cuda_evaluation_equals_eager(recipe, monkeypatch, caplog):
    trainer = tiny_trainer(device="cuda", **RECIPES[recipe])
    evaluate = trainer.settings.evaluate
    arguments = trainer.learner.average, 2_000, 0, Stream.TEST_GAMES
    graphed = evaluate(*arguments)
    assert "capture failed" not in caplog.text
    monkeypatch.setattr(capture, "WARMUP_CALLS", 1000)
    assert evaluate(*arguments) == graphed


@NEEDS_CUDA
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_cuda_graph_equals_eager(recipe, monkeypatch, caplog):
    graphed = ticked(tiny_trainer(device="cuda", **RECIPES[recipe]), 80)
    assert "capture failed" not in caplog.text
    monkeypatch.setattr(capture, "WARMUP_CALLS", 1000)
    eager = ticked(tiny_trainer(device="cuda", **RECIPES[recipe]), 80)
    assert same(graphed.state_dict(), eager.state_dict())
