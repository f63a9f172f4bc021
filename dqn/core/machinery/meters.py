"""Running totals of training, kept on the device so that a tick never waits to be read."""

import torch
from torch import Tensor, nn

from game.arena import Step


class Meters(nn.Module):
    def __init__(self, actions: tuple[str, ...], games: int) -> None:
        super().__init__()
        self.action_names = actions
        self.play = nn.Buffer(torch.zeros(5))  # moves, max Q, reward, episodes, their scores
        self.returns = nn.Buffer(torch.zeros(games))  # of the episodes in play
        self.ended_returns = nn.Buffer(torch.zeros(games))
        self.actions = nn.Buffer(torch.zeros(len(actions)))
        self.learning = nn.Buffer(torch.zeros(2))  # updates, loss
        self.logged: dict[str, Tensor] = {}  # by users' parts: a total and its count

    def add_step(self, action: Tensor, max_q: Tensor, step: Step, score: Tensor) -> None:
        moved = ~step.first
        totals = moved, max_q * moved, step.reward, step.last, score * step.last
        self.play.add_(torch.stack(totals).sum(dim=1))
        torch.addcmul(step.reward, self.returns, moved, out=self.returns)
        self.ended_returns.addcmul_(self.returns, step.last)
        self.actions.index_add_(0, action, moved.float())

    def log(self, name: str, values: Tensor | float) -> None:
        """Adds to the curve `train/NAME`, whose points are means of all such values."""
        values = torch.as_tensor(values).detach()
        if name not in self.logged:
            self.logged[name] = self.play.new_zeros(2)
        self.logged[name][0].add_(values.sum())
        self.logged[name][1].add_(values.numel())

    def add_update(self, loss: Tensor) -> None:
        self.learning[0].add_(1)
        self.learning[1].add_(loss)

    def take_means(self) -> dict[str, float]:
        """Means since the last call. One with nothing to average is left out."""
        moves, max_q, reward, episodes, score = self.play.tolist()
        updates, loss = self.learning.tolist()
        ratios = {name: tuple(pair.tolist()) for name, pair in self.logged.items()} | {
            "cost": (loss, updates),
            "mean_max_q": (max_q, moves),
            "mean_reward": (reward, moves),
            "score": (score, episodes),
            "episode_return": (float(self.ended_returns.sum()), episodes),
        }
        for name, count in zip(self.action_names, self.actions.tolist(), strict=True):
            ratios[f"{name}_share"] = count, moves
        for totals in (
            self.play,
            self.actions,
            self.learning,
            self.ended_returns,
            *self.logged.values(),
        ):
            totals.zero_()
        return {name: total / count for name, (total, count) in ratios.items() if count}
