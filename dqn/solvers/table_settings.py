"""Settings of the tabular learners."""

from typing import Self

from pydantic import Field, model_validator

from game.settings import Count, Real, Settings, Share, Whole

DQN_PRESETS = {"dqn": "maze", "dqn-coordinates": "maze-coordinates"}
PRESETS: dict[str, dict[str, float]] = {
    "default": {},
    "textbook": {"learning_rate": 0.01, "discount": 0.9, "epsilon_start": 0.1, "epsilon_end": 0.1},
}


class TableSettings(Settings):
    frames: Count | None = None
    """The budget; for a table, by default one that grows with the maze."""
    games: Whole | None = Field(None, ge=1, le=65_536)
    """Games played side by side; for a table, by default four for each open tile."""
    learning_rate: Real = Field(0.5, gt=0, le=1)
    """The size of a step towards the target."""
    discount: Share = 0.99
    """What a reward is worth one move earlier."""
    epsilon_start: Share = 1.0
    """The chance of a random move at first."""
    epsilon_end: Share | None = None
    """The same after half the budget; by default 0 for Sarsa, and half the start for Q-learning."""

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if (self.epsilon_end or 0) > self.epsilon_start:
            raise ValueError("epsilon_end is above epsilon_start, but epsilon only falls")
        return self
