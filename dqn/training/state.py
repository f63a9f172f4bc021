"""A trainer's tensors, under the names that a run's state file has for them."""

from pathlib import Path

from torch import Tensor

from dqn.core.trainer import Trainer
from dqn.system import tensor_file

STORED_NAMES = {  # the start of a name in the trainer, and the same in the file
    "sampling.rng.": "replay_dice.",
    "sampling.highest": "priorities.highest",
    "sampling.": "played_values.",
    "exploration.": "explore.",
    "start_rules.": "",
    "learner.optimiser.adam_": "learner.adam_",
}
LOGGED = "meters.logged."
FREE_IN_SHAPE = LOGGED, "learner.optimiser.state."  # these come into being as the run goes on
NEWER = {"meters.returns", "meters.ended_returns"}  # earlier releases did not store these
NEWER |= {"environment.arena.game.shapes", "environment.arena.game.time_limits"}


def stored_name(name: str) -> str:
    name = name.replace("sampling.ends.", "sampling.")  # the same with sequences as without
    start = next((start for start in STORED_NAMES if name.startswith(start)), "")
    return (STORED_NAMES.get(start, "") + name.removeprefix(start)).replace(".rng.", ".dice.")


def stored_state(trainer: Trainer, with_replay: bool = True) -> dict[str, Tensor]:
    state = {stored_name(name): tensor for name, tensor in trainer.state_dict().items()}
    state |= {LOGGED + name: totals for name, totals in trainer.meters.logged.items()}
    return {name: t for name, t in state.items() if with_replay or not name.startswith("replay.")}


def load_state(trainer: Trainer, path: Path) -> None:
    stored = tensor_file.read_tensors(path)
    free = {name: stored.pop(name) for name in [*stored] if name.startswith(FREE_IN_SHAPE)}
    stored = {name: t for name, t in trainer.state_dict().items() if name in NEWER} | stored
    tensor_file.check_fit(path, stored, stored_state(trainer, "replay.added" in stored))
    names = {stored_name(name): name for name in trainer.state_dict()}
    trainer.load_state_dict({names[name]: t for name, t in stored.items()} | free, strict=False)
    for name in (name for name in free if name.startswith(LOGGED)):
        trainer.meters.logged[name.removeprefix(LOGGED)] = free[name].to(
            trainer.played.device, copy=True
        )
