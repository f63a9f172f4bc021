"""Shows the user what the network gets of an outside game."""

import logging
from contextlib import closing
from pathlib import Path

from PIL import Image

from dqn.system.atomic import free_name, replacing
from dqn.task.task import Task
from game.rng import Rng, Stream
from preprocess.bits import images_of

log = logging.getLogger(__name__)


def show_input(task: Task, folder: Path, source: str) -> None:
    """Saves the game's picture beside the network's, after some random moves."""
    rng = Rng(0, Stream.EXPLORATION)
    with closing(task.make_arena(1, 0, Stream.TRAINING_GAMES)) as arena:
        environment = task.make_environment(arena, through_pygame=True)
        for move in range(40):
            if environment.step(rng.integers(1) % len(task.actions)).last and move > 2:
                break
        raw = Image.fromarray(arena.picture())
    seen = Image.fromarray(images_of(environment.frames)[0].numpy())
    both = Image.new("RGB", (320 * raw.width // raw.height + 332, 328), "grey")
    both.paste(raw.resize((both.width - 332, 320), Image.Resampling.NEAREST), (4, 4))
    both.paste(seen.resize((320, 320), Image.Resampling.NEAREST), (both.width - 324, 4))
    with replacing(path := free_name(folder / "network-view.png")) as draft:
        both.save(draft)
    size = "{1} x {2}".format(*task.pipeline.shape)
    shades = "in grey" if task.pipeline.grey else f"lit above {task.pipeline.threshold}"
    log.info("The network gets the game's %s, %s, at %s; see %s.", source, shades, size, path)
