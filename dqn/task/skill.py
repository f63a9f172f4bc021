"""The result of an evaluation, in a form that is the same for every game."""

from typing import NamedTuple


class Skill(NamedTuple):
    results: dict[str, float | None]  # what `evaluate --json` prints
    curves: dict[str, float]  # what training logs
    headline: str
    evidence: str
    estimate: float  # higher is better
    floor: float  # what the estimate is confidently above
    perfect: bool = False  # nothing is left to learn
    at_least: bool = False  # the evaluation was too short to find the agent's limit

    @property
    def score(self) -> float:
        """The one number by which runs are compared: the first of the curves."""
        return next(iter(self.curves.values()))

    def __str__(self) -> str:
        return f"{self.headline} ({self.evidence})"
