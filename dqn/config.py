"""Every setting of a training run.

Presets are laid over these defaults, and a stored run takes them for settings newer than itself.
"""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from torch import Tensor

from dqn.bins import FEWEST_BINS
from dqn.devices import DeviceSettings
from dqn.replay import Replay
from dqn.task import SECTIONS, Task
from game.settings import Count, Real, Seed, Share, Whole

Frames = Annotated[Whole, Field(ge=0, le=10**12)]
NOT_LEARNED = {"seed", "preset", "device", "threads", "pygame_frames", "keep_replay", "test_frames"}
NOT_LEARNED |= {"log_every_frames", "save_every_seconds"}


class Config(Task, DeviceSettings):
    """Training. Every count of frames is a total over all parallel games."""

    preset: str = "fast-cpu"
    """The recipe that other settings are laid over; by default, the one for the game and device."""
    seed: Seed = 0
    """Decides the first weights, the games, exploration and replay."""
    frames: Count = 448_000
    """The budget."""
    games: Whole = Field(32, ge=1, le=65_536)
    """Games played side by side."""
    pygame_frames: bool = False
    """Train through pygame and OpenCV. The result is the same, and slower."""

    frames_per_update: Whole = Field(32, ge=1, le=65_536)
    """Frames played for each update of the network."""
    batch_size: Whole = Field(64, ge=1, le=65_536)
    """Transitions in an update."""
    replay_frames: Count = 200_000
    """How many of the latest frames replay keeps."""
    warmup_frames: Frames = 3_200
    """Frames in replay before learning starts."""
    discount: Share = 0.96
    """What a reward is worth one frame earlier."""
    n_step: Whole = Field(5, ge=1, le=100)
    """Real rewards in a target before the target network's value takes over."""
    cut_returns: bool = False
    """End a return before a later action that was not greedy, so exploring does not blur it."""
    gap_increase: Real = Field(0, ge=0, lt=1)
    """Advantage learning: the best action's lead over the others grows 1 / (1 - this) times."""
    double: bool = False
    """Double DQN: the online network picks the next action, and the target network values it."""
    sarsa: bool = False
    """Expected Sarsa: targets value the next action as it is played, exploration included."""
    loss: Literal["squared", "huber", "histogram"] = "squared"
    """squared; huber, which is linear for errors beyond 1; or histogram, which needs bins."""
    prioritised: bool = False
    """Replay transitions more often the larger their last error was."""
    priorities_from_play: bool = False
    """With priorities, a new transition's is from its error in play, not the highest so far."""
    priority_exponent: Share = 0.6
    """With priorities, a transition's chance goes as its error to this power."""
    importance_start: Share = 0.4
    """With priorities, the importance weights' exponent starts at this."""
    importance_end: Share = 1
    """It moves to this over the budget. 1 undoes the priorities' bias, and 0 leaves all of it."""
    target_sync_updates: Count = 20
    """Updates between moves of the target network."""
    target_blend: Real = Field(1, gt=0, le=1)
    """How far it moves towards the online network: 1 is a hard copy, and less a soft update."""
    learning_rate: Real = Field(5e-4, gt=0, le=1e6)
    """Adam's step size."""
    rate_decay_frames: Frames = 224_000
    """The learning rate falls to 0 over this many frames at the end of the budget."""
    rate_hold_frames: Frames = 0
    """That fall ends this many frames early, and the rate then stays at rate_floor."""
    rate_floor: Real = Field(0, ge=0)
    """The learning rate falls no lower than this."""
    average_decay: Real = Field(0.99, ge=0, lt=1)
    """The agent that is kept is a moving average of the weights; 0 keeps the latest."""

    random_frames: Frames = 0
    """Frames at the start in which every action is random, whatever the schedule below says."""
    epsilon_start: Share = 0.1
    """The chance of a random action at first."""
    epsilon_end: Share = 0.001
    """The chance of a random action after the decay."""
    epsilon_decay_frames: Frames = 224_000
    """Epsilon falls linearly over this many frames from the start."""
    random_action_weights: tuple[Annotated[Real, Field(ge=0, le=1e6)], ...] = ()
    """How often a random action is each action; by default, evenly."""
    rewind_chance: Real = Field(0, ge=0, lt=1)
    """The chance that a crashed bird starts again from shortly before its crash."""

    restock_every_frames: Count = 32_000
    """Frames between refills of the pool of endless mazes."""
    stop_when_solved: bool = False
    """End once an agent walks a single maze by a shortest path, or is proved never to crash."""
    prove_every_frames: Frames = 0
    """Frames between proofs, whose crashes a quarter of the games then practise; 0 is never."""
    prove_after_frames: Frames = 0
    """No proof before this frame."""
    log_every_frames: Count = 4_000
    """Frames between points on the curves."""
    evaluate_every_frames: Count = 64_000
    """Frames between evaluations."""
    evaluation_frames: Count = 32_000
    """Frames of greedy play in an evaluation, and at most half the budget."""
    test_frames: Count | None = None
    """Frames in the test that ends a run; by default six evaluations, or half a small budget."""
    save_every_seconds: Real = Field(30, ge=0)
    """Between saves of the whole run; longer if saving would take over 4% of the time."""
    keep_replay: bool = False
    """Keep replay on disk when the run has finished."""

    @property
    def warmup_rows(self) -> int:
        return max(math.ceil(self.warmup_frames / self.games), Replay.fewest_rows(self.n_step))

    def first_update_frame(self, start: int) -> int:
        """When learning begins, if replay is empty at the frame `start`."""
        filled = start + self.warmup_rows * self.games
        due = (filled // self.frames_per_update + 1) * self.frames_per_update
        return math.ceil(due / self.games) * self.games

    def idle_settings(self) -> dict[str, str]:
        idle = super().idle_settings()
        if not self.prioritised:
            keys = "priorities_from_play", "priority_exponent", "importance_start", "importance_end"
            idle |= dict.fromkeys(keys, "it needs prioritised replay")
        if self.n_step == 1:
            idle["cut_returns"] = "a return of one step cannot be cut"
        if not self.prove_every_frames:
            idle["prove_after_frames"] = "it needs prove_every_frames"
        if not self.maze.endless:
            idle["restock_every_frames"] = "it is for endless mazes"
        if self.kind == "gym":
            idle["pygame_frames"] = "an outside game draws its own frames"
        return idle

    def recipe(self) -> dict[str, Any]:
        """The settings that decide what is learned, apart from the seed and the machine."""
        left_out = {*NOT_LEARNED, *self.idle_settings()}
        if self.maze.recipe:
            left_out.add("maze.layout")  # it follows from the other settings and the seed
        elif self.game == "maze":
            left_out.add("maze.source")  # the layout says it all
        others = tuple(f"{section}." for section in SECTIONS if section != self.kind)
        values = self.flat().items()
        return {k: v for k, v in values if k not in left_out and not k.startswith(others)}

    def make_replay(self, example_frames: Tensor) -> Replay:
        rows = self.replay_frames // self.games
        return Replay(rows, example_frames, self.n_step, self.discount, self.cut_returns)

    @property
    def frames_in_an_evaluation(self) -> int:
        return min(self.evaluation_frames, self.frames // 2)

    @property
    def frames_in_the_test(self) -> int:
        return self.test_frames or min(6 * self.evaluation_frames, self.frames // 2)

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        fewest = Replay.fewest_rows(self.n_step) * self.games
        if self.replay_frames < fewest:
            raise ValueError(f"replay_frames must be at least {fewest} for these games and n_step")
        if self.warmup_frames > self.replay_frames:
            raise ValueError("warmup_frames is more than replay_frames can hold")
        if self.frames < (needed := self.first_update_frame(0)):
            raise ValueError(
                f"frames must be at least {needed}, or the run ends before its first update "
                "(see warmup_frames, games and frames_per_update)"
            )
        if self.epsilon_end > self.epsilon_start:
            raise ValueError("epsilon_end is above epsilon_start, but epsilon only falls")
        if self.rate_floor > self.learning_rate:
            raise ValueError("rate_floor is above learning_rate, but the rate only falls")
        if self.rate_hold_frames and not self.rate_floor:
            raise ValueError("rate_hold_frames needs a rate_floor, or nothing is learned in them")
        for name, value in (
            ("prove_every_frames", self.prove_every_frames),
            ("rewind_chance", self.rewind_chance),
            ("network.bins, like loss = histogram,", self.network.bins),
        ):
            if value and self.game != "flappy":
                raise ValueError(f"{name} is for the game flappy")
        if (self.network.bins or self.loss == "histogram") and self.network.bins < FEWEST_BINS:
            raise ValueError(f"a histogram needs network.bins of at least {FEWEST_BINS}")
        if self.network.bins and self.discount == 1:
            raise ValueError("no bins can hold the values at a discount of 1; try loss = huber")
        solvable = self.prove_every_frames or (self.game == "maze" and not self.maze.endless)
        if self.stop_when_solved and not solvable:
            raise ValueError("stop_when_solved is for a single maze, or with prove_every_frames")
        if self.pygame_frames and self.observation != "pixels":
            raise ValueError("pygame_frames needs observation = pixels")
        weights = self.random_action_weights
        if weights and self.actions and (len(weights) != len(self.actions) or not sum(weights)):
            raise ValueError(
                f"random_action_weights needs a weight for each of {', '.join(self.actions)}, "
                "and not all 0"
            )
        return self
