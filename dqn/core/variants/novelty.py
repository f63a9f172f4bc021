"""A bonus for each frame that is new in its episode (episodic counts; Henaff et al. 2023).

Where the game's own reward is far away, this pays at once for looking somewhere else.
"""

from pydantic import Field
from torch import Tensor, nn

from dqn.core.machinery.environment import Environment
from dqn.core.machinery.visits import Visits
from game.arena import Step

LONGEST_RECALL = 512  # moves; after that, a frame is new again


class Novelty(nn.Module):
    def __init__(
        self,
        *,
        environment: Environment,
        actions: int,
        novelty_bonus: float = Field(0.2, gt=0, description="The extra reward for a new frame."),
    ) -> None:
        super().__init__()
        self.frames = lambda: environment.frames  # not the module, which would be saved twice
        self.bonus, self.visits = novelty_bonus, Visits(environment.frames, actions, LONGEST_RECALL)

    def forward(self, step: Step, action: Tensor) -> Tensor:
        _, departures = self.visits(action, self.frames(), step.first)
        earns_nothing = departures.any(dim=1) | step.first | step.terminal
        return step.reward + self.bonus * ~earns_nothing
