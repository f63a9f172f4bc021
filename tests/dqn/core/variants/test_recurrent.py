"""The network with memory, its sequences, and the tools that meet it."""

import gymnasium
import numpy as np
import pytest
import torch

import dqn
from dqn.core.variants.recurrent import GRU
from dqn.tools.viewer.session import Session
from tests.helpers import RECIPES, TINY, ticked, tiny_flags, tiny_trainer

MEMORY = {"network": {"memory_units": 6, "recall_frames": 20}, "sequence_length": 4}


def test_the_gru_equals_torchs_and_restarts_from_the_stored_state():
    ours, theirs = GRU(3, 5), torch.nn.GRUCell(3, 5)
    signs = torch.tensor([1, -1, 1]).repeat_interleave(5)  # torch's update gate is 1 minus ours
    with torch.no_grad():
        for layer, kind in (ours.from_input, "ih"), (ours.from_state, "hh"):
            getattr(theirs, f"weight_{kind}").copy_(layer.weight * signs[:, None])
            getattr(theirs, f"bias_{kind}").copy_(layer.bias * signs)
    inputs, stored, restarts = torch.randn(9, 4, 3), torch.rand(9, 4, 5), torch.rand(9, 4) < 0.2
    state = stored[0]
    for step, found in enumerate(ours(inputs, stored, restarts)):
        state = theirs(inputs[step], torch.where(restarts[step, :, None], stored[step], state))
        assert torch.allclose(found, state, atol=1e-6)


@pytest.mark.parametrize("ticks", [14, 130])  # before the ring is full, and after its third turn
@pytest.mark.parametrize("game", [{}, {"preset": "maze", "maze": {"practice_time_limit": 9}}])
def test_replayed_sequences_give_the_values_that_were_met_in_play(game, ticks):
    """Across episodes' ends, rewinds and the ring's seam, as long as the weights stand still."""
    sizes = {"sequence_length": 8, "pipeline": {"stack_frames": 1}, "precision": "float32"}
    trainer = tiny_trainer(**MEMORY | sizes | game, learning_rate=1e-30)
    replay, network = trainer.replay, trainer.learner.online
    met = torch.zeros(replay.rows, *trainer.q.shape)
    for tick in range(ticks):
        trainer.tick()
        with torch.no_grad():
            met[tick % replay.rows] = network.policy(trainer.environment)
    slots, importance = trainer.sampling.sample(replay, 800)
    batch, usable = replay.transitions(slots.row, slots.column), importance > 0
    later = (slots.row + replay.returns(slots.row, slots.column)[2]) % replay.rows
    assert torch.equal(usable, replay.sampler.weights[slots.row, slots.column] > 0)
    assert usable[-100:].all() and not usable.all()
    for stack, row in (batch.stack, slots.row), (batch.next_stack, later):
        error = (network(stack) - met[row, slots.column])[usable].abs().max()
        assert error < 0.01 * met[:ticks].std()


def test_new_priorities_reach_a_whole_sequence_but_no_slot_that_starts_no_transition():
    trainer = ticked(tiny_trainer(**MEMORY, priorities_from_play=False), 100)
    sampler, before = trainer.replay.sampler, trainer.replay.sampler.weights.clone()
    slots, importance = trainer.sampling.sample(trainer.replay, 200)
    trainer.sampling.update_priorities(trainer.replay, slots, torch.where(importance > 0, 1.0, 9))
    assert not importance.all() and torch.equal(sampler.weights > 0, before > 0)
    assert set(sampler.weights[slots.row, slots.column].tolist()) == {0, 2**12}
    assert torch.equal(sampler.row_totals, sampler.weights.sum(dim=1))


@pytest.mark.parametrize("recipe", ["rainbow", "quantile", "adaptive", "sizes", "coordinates"])
def test_memory_combines_with_the_other_parts(recipe):
    trainer = tiny_trainer(**RECIPES[recipe], **MEMORY)
    weight = trainer.learner.online.gru.from_state.weight
    before = weight.clone()
    ticked(trainer, 20)
    assert weight.isfinite().all() and not torch.equal(weight, before)


class Hint(gymnasium.Env):
    """The right door is shown at first, and chosen four frames later."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.door, self.moves = int(self.np_random.integers(2)), 0
        return np.float32([2 * self.door - 1, 0]), {}

    def step(self, action):
        self.moves += 1
        ended = self.moves == 5
        reward = float(ended and action == self.door)
        return np.float32([0, self.moves / 5]), reward, ended, False, {}


def test_only_a_network_with_memory_learns_a_game_that_needs_it():
    sizes = {"frames": 24_000, "games": 16, "batch_size": 32, "discount": 0.9}
    plain, recurrent = (
        dqn.train(env=Hint, **sizes, hidden_units=32, memory_units=units, evaluation_frames=1)
        for units in (0, 16)
    )
    assert dqn.evaluate(plain, env=Hint, frames=1e5)["mean_return"] < 0.7
    assert dqn.evaluate(recurrent, env=Hint, frames=1e5)["mean_return"] == 1


def test_act_remembers_as_the_games_do_and_reset_clears_it():
    agent = dqn.new_agent(maze="garden", hidden_units=16, stack_frames=1, **MEMORY["network"])
    session = Session(agent.task, 0, agent.network.policy)
    for _ in range(2):
        session.restart()
        agent.reset()
        for _ in range(15):
            action = agent.act(session.raw_frame())
            assert torch.equal(agent.memory.past, session.environment.memory.past)
            assert agent.network.policy(session.environment)[0].tolist() == session.values
            assert action == session.greedy_action
            session.play(action)
        assert agent.memory.past[0, :6].any() and agent.memory.past[0, -4:].any()


def test_tools_that_need_no_more_than_a_state_say_that_they_cannot_take_memory(refusal):
    agent = dqn.new_agent(**TINY, memory_units=4)
    agent.save("a.safetensors")
    states = np.zeros((1, 4, 80, 80), np.uint8)
    for use in agent.q_values, lambda states: agent.network(agent.inputs(states)):
        with pytest.raises(dqn.InputError, match="memory"):
            use(states)
    for command in "prove", "export":
        assert f"{command} cannot take an agent with memory" in refusal(command, "a.safetensors")
    assert "with memory" in refusal("train", "--preset=never-crash", "--memory-units=4")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--sequence-length=2", "it needs network.memory_units"),
        ("--recall-frames=4", "it needs network.memory_units"),
        ("--memory-units=4 --sequence-length=3", "multiple of sequence_length"),
    ],
)
def test_settings_that_do_not_fit_are_refused(flags, message, refusal):
    assert message in refusal("train", *tiny_flags(), *flags.split())


def test_the_stored_memory_counts_in_the_size_of_replay(caplog):
    with caplog.at_level("INFO", "dqn"):
        tiny_trainer(network={"memory_units": 498}, replay_frames=10_000)
    assert "Replay takes 18 MB." in caplog.messages  # 800 bytes a frame, and 1,000 for its memory
