"""The pipeline as a Gymnasium wrapper."""

from collections import deque
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from dqn.task.pictures import picture_reader, rendering_of
from dqn.tools.adapters.common import state_space
from preprocess.pipeline import Pipeline

State = NDArray[np.uint8]


class PipelineWrapper(
    gymnasium.ObservationWrapper[State, Any, Any], gymnasium.utils.RecordConstructorArgs
):
    """Turns a game's picture, observed or rendered, into states: by default uint8 [4, 80, 80].

    Keywords are the pipeline's settings, such as `crop`, `threshold` and `image_size`.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], **settings: Any) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, **settings)
        super().__init__(env)
        self.pipeline = Pipeline.parse(settings)
        self.observation_space = state_space(self.pipeline)
        self.read = picture_reader(env.observation_space)
        self.frames: deque[State] = deque(maxlen=self.pipeline.stack_frames)

    def reset(self, **options: Any) -> tuple[State, dict[str, Any]]:
        self.frames.clear()
        return super().reset(**options)

    def observation(self, observation: Any) -> State:
        image = self.pipeline.image(self.read(observation) if self.read else rendering_of(self.env))
        self.frames.extend([image] * (1 if self.frames else self.pipeline.stack_frames))
        return np.stack(self.frames)
