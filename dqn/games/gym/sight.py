"""Checks, before any training, that the pipeline leaves something of a game to see."""

from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from dqn.system.atomic import free_name, replacing
from dqn.task.task import Task
from game.errors import InputError
from game.rng import Rng, Stream
from preprocess.pipeline import Pipeline

FRAMES = 200
LEAST_SHARE_SEEN = 0.02  # of the pixels that change in grey


def require_visible(task: Task, folder: Path) -> None:
    """Plays at random. A refusal leaves a picture in `folder`."""
    pipeline, rng = task.pipeline, Rng(0, Stream.EXPLORATION)
    in_grey = pipeline.model_copy(update={"grey": True})
    views: list[list[np.ndarray]] = []
    with closing(task.make_arena(1, 0, Stream.TRAINING_GAMES)) as arena:
        for _ in range(FRAMES):
            arena.step(rng.integers(1) % len(task.actions))
            raw = arena.pictures[0]
            views.append([view.image(raw) for view in (Pipeline(grey=True), in_grey, pipeline)])
    whole, cropped, seen = np.ptp(views, axis=0).astype(bool).sum(axis=(1, 2))  # changing pixels
    if seen > LEAST_SHARE_SEEN * cropped:
        return
    if cropped:
        split = cv2.threshold(np.vstack([view[1] for view in views]), 0, 1, cv2.THRESH_OTSU)[0]
        cause = f"threshold = {pipeline.threshold} leaves its frames blank or constant"
        fix = f"try --threshold {split:.0f}, or --grey"
    else:
        cause = f"nothing moves inside crop = {list(pipeline.crop)}" if whole else "nothing moves"
        fix = "change --crop" if whole else "--crop can enlarge a part too small to see at 80x80"

    path = free_name(folder / "network-view.png")
    given = cv2.resize(views[-1][2], (len(raw),) * 2, interpolation=cv2.INTER_NEAREST)
    with replacing(path) as draft:
        picture = Image.fromarray(np.hstack([raw, np.dstack([given] * 3)]))
        ImageOps.expand(picture, 4, "grey").save(draft)  # or a blank view looks like no view
    raise InputError(f"the network cannot see {task.game}: {cause}; {fix}. Its view is in {path}")
