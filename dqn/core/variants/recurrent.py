"""A Q-network with memory (DRQN; Hausknecht and Stone 2015). sequences.py feeds it from replay."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from dqn.core.machinery.layers import Linear
from dqn.core.machinery.memory import Seen
from dqn.core.network import NetworkSettings, QNetwork
from game.errors import InputError


class Sequences(NamedTuple):
    """B runs of T frames each. In a batch, this takes the place of plain stacks."""

    stacks: Tensor  # [T, B, frames, *frame shape]
    past: Tensor  # float32 [T, B, units + cues]: `Memory.past` when the frame was played
    restarts: Tensor  # bool [T, B]: the frame does not follow from the one before
    wanted: Tensor  # int64: the frames whose values are asked for, counted over T * B


class GRU(nn.Module):
    """A gated recurrent unit (Cho et al. 2014). Unlike torch's, it can restart in a sequence."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.from_input, self.from_state = Linear(inputs, 3 * units), Linear(units, 3 * units)

    def forward(self, inputs: Tensor, stored: Tensor, restarts: Tensor) -> Tensor:
        """The state after each input, float32 [T, B, units]. A restart takes the stored state."""
        driven = self.from_input(inputs.flatten(0, 1)).unflatten(0, inputs.shape[:2])
        weight, bias = (each.to(inputs.dtype) for each in self.from_state.parameters())
        state, states, units = stored[0], [], stored.shape[2]
        for drive, start, restart in zip(driven, stored, restarts[..., None], strict=True):
            state = torch.where(restart, start, state)
            gates, new = drive.split(2 * units, dim=1)
            own_gates, own_new = bias.addmm(state.to(weight), weight.T).split(2 * units, dim=1)
            reset, update = (gates + own_gates).sigmoid().chunk(2, dim=1)
            state = state.lerp(new.addcmul(reset, own_new).tanh().float(), update.float())
            states.append(state)
        return torch.stack(states)


class RecurrentNetwork(QNetwork):
    """A GRU lies between the features and the hidden layer. Both also get `Memory`'s cues."""

    def __init__(
        self,
        settings: NetworkSettings,
        unpack: nn.Module,
        features: nn.Module,
        size: int,
        actions: int,
    ) -> None:
        units, cues = settings.memory_units, settings.cue_count(actions)
        super().__init__(settings, unpack, features, 2 * units + cues, actions)
        self.summary, self.summary_norm = Linear(size, units), nn.LayerNorm(units)
        self.gru = GRU(units + cues, units)

    def policy(self, seen: Seen) -> Tensor:
        """Also leaves the new state in the memory."""
        assert seen.memory
        restarts = seen.stacks.new_zeros(1, len(seen.stacks), dtype=torch.bool)
        x, states = self._unroll(seen.stacks[None], seen.memory.past[None], restarts)
        seen.memory.state.copy_(states[0].detach())
        return self.values(self.decide(x))

    def outputs(self, stacks: Tensor | Sequences, training: bool = False) -> Tensor:
        if not isinstance(stacks, Sequences):
            raise InputError(
                "this network has memory, so states alone give it no Q-values; play with agent.act"
            )
        x, _ = self._unroll(stacks.stacks, stacks.past, stacks.restarts, training)
        return self.decide(x.index_select(0, stacks.wanted))

    def _unroll(
        self, stacks: Tensor, past: Tensor, restarts: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The hidden layer's input, [T * B, size], and the states, [T, B, units]."""
        features = self.see(stacks.flatten(0, 1), training)
        summary = self.summary_norm(self.summary(features).to(past)).relu()
        stored, cues = past.tensor_split([self.settings.memory_units], dim=2)
        inputs = torch.cat([summary.unflatten(0, past.shape[:2]), cues], dim=2).to(features)
        states = self.gru(inputs, stored, restarts)
        return torch.cat([inputs, states.to(features)], dim=2).flatten(0, 1), states
