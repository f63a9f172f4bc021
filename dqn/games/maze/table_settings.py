"""Settings of the tabular learners."""

from typing import Self

from pydantic import Field, model_validator

from game.settings import Count, Real, Settings, Share, Whole, require_falling_epsilon

DQN_PRESETS = {"dqn": "maze", "dqn-coordinates": "maze-coordinates"}
PRESETS: dict[str, dict[str, float]] = {
    "default": {},
    "textbook": {"learning_rate": 0.01, "discount": 0.9, "epsilon_start": 0.1, "epsilon_end": 0.1},
}


class TableSettings(Settings):
    """Learning."""

    frames: Count | None = None
    """The budget; for a table, by default one that grows with the maze."""
    games: Whole | None = Field(None, ge=1, le=65_536)
    """Games played side by side; for a table, by default four for each open tile."""
    learning_rate: Real = Field(0.5, gt=0, le=1)
    """The size of a step towards the target."""
    discount: Share = 0.99
    """The discount factor (gamma)."""
    epsilon_start: Share = 1.0
    """The probability of a random move (epsilon) at first."""
    epsilon_end: Share | None = None
    """Epsilon after half the budget; by default 0 for Sarsa, and half the start for Q-learning."""

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        require_falling_epsilon(self.epsilon_start, self.epsilon_end or 0)
        return self
