"""The sweep file, and the jobs that it stands for."""

import itertools
import math
import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple, Self

import tomli_w
from pydantic import Field, model_validator

from dqn.system import atomic, user_code
from dqn.system.devices import DeviceSettings
from dqn.task.task import Layer
from dqn.training import configure
from dqn.training.config import Config
from dqn.training.run_folder import REQUEST_FILE, STATE_FILE, read_test
from game.errors import InputError
from game.settings import Seed, Settings, flattened, merged, nested, without

MACHINE_KEYS = "device", "threads"  # these may change while a sweep is under way
MOST_RUNS = 10_000


class Job(NamedTuple):
    """One run."""

    folder: Path
    settings: Layer
    imports: tuple[str, ...] = ()
    preset: str | None = None  # that of the variant's earlier runs, whatever this machine's is

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def log(self) -> Path:
        return self.folder / "train.log"

    @property
    def started(self) -> bool:
        return (self.folder / STATE_FILE).exists()

    @property
    def finished(self) -> bool:
        return self.started and read_test(self.folder) is not None

    def prepare(self) -> None:
        if not self.started:
            with atomic.replacing(self.folder / REQUEST_FILE) as draft:
                draft.write_text(tomli_w.dumps(self.settings), encoding="utf-8")

    def arguments(self, machine: dict[str, str]) -> list[str]:
        """For `flappy-dqn`. `machine` has device settings, for where the file states none."""
        folder = self.folder.absolute()
        start = [f"--out={folder}", f"--config={folder / REQUEST_FILE}"]
        start += [f"--preset={self.preset}"] if self.preset else []
        own = {key: self.settings[key] for key in MACHINE_KEYS if key in self.settings}
        if own.get("device") in ("auto", "cuda"):  # any card will do
            own["device"] = machine.get("device", own["device"])
        flags = [f"--{key}={value}" for key, value in (machine | own).items()]
        flags += [f"--import={module}" for module in self.imports]
        return ["train", *([f"--resume={folder}"] if self.started else start), *flags]


def resolved(settings: Layer, seed: int) -> Config:
    DeviceSettings.take(dict(settings))  # the device itself may be on another machine
    return configure.new_config(settings, {"seed": seed, "device": "cpu"}, check_idle=False)


def _word(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_word, value))
    return atomic.portable_name(str(value).lower() if isinstance(value, bool) else str(value))


def _folder_name(variant: str) -> str:
    return atomic.portable_name(variant) if atomic.ON_WINDOWS else variant


class Sweep(Settings):
    seeds: tuple[Seed, ...] = Field(min_length=1)
    imports: tuple[str, ...] = ()
    """Modules or .py files that register your own parts."""
    common: dict[str, Any] = Field(default_factory=dict)
    """Settings for every run, as in a config file."""
    variants: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Each one's name, and the settings that it lays over the common ones."""
    grid: dict[str, Any] = Field(default_factory=dict)
    """A list of values for each of some settings. Every combination is a variant."""
    slurm: dict[str, str | int] = Field(default_factory=dict)
    """Options of sbatch, such as partition, gres and time."""

    @model_validator(mode="after")
    def _gives_each_run_a_folder(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds holds a seed twice")
        grid = flattened(self.grid)
        if not (grid or self.variants):
            raise ValueError("a sweep needs [variants.NAME] or a [grid]")
        for key, values in grid.items():
            if not (isinstance(values, list) and values):
                raise ValueError(f"grid.{key} should be a list of values, such as [1, 2]")
            if any(key in flattened(own) for own in self.variants.values()):
                raise ValueError(f"{key} is set by both the grid and a variant")
        count = math.prod(map(len, grid.values())) * max(len(self.variants), 1)
        if len(self.seeds) * count > MOST_RUNS:
            raise ValueError(f"a sweep can have up to {MOST_RUNS:,} runs")
        if len(self.all_variants()) < count:
            raise ValueError("the grid holds a value twice")
        taken = {"report", "slurm"}
        for name in self.all_variants():
            if (
                not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]*", name)
                or len(name.encode()) > 240
            ):
                raise ValueError(
                    f"the variant {name!r:.70} cannot be a folder's name: "
                    "use up to 240 bytes, no slash and no leading dot"
                )
            if (folded := unicodedata.normalize("NFC", _folder_name(name)).casefold()) in taken:
                raise ValueError(f"the variant {name!r} would share its folder; rename it")
            taken.add(folded)
        return self

    def all_variants(self) -> dict[str, Layer]:
        """The variants, each with every combination of the grid's values."""
        grid, found = flattened(self.grid), {}
        for name, own in (self.variants or {"": {}}).items():
            for values in itertools.product(*grid.values()):
                cell = dict(zip(grid, values, strict=True))
                words = [f"{key.rpartition('.')[2]}={_word(value)}" for key, value in cell.items()]
                found[", ".join(filter(None, [name, *words]))] = merged(own, nested(cell))
        return found

    def jobs(self, folder: Path) -> list[Job]:
        """Checks every variant. Seed by seed, so that a sweep cut short can still compare them."""
        variants = self.all_variants()
        layers = {name: merged(self.common, own) for name, own in variants.items()}
        configs = {}
        user_code.import_all(self.imports)
        for name, layer in layers.items():
            try:
                if "seed" in layer:
                    raise InputError("seed is set by the list of seeds")
                configure.import_named(layer)
                configs[name] = resolved(layer, self.seeds[0])
                user_code.require_files(configs[name].origins())
                configs[name].refuse_idle(variants[name])
            except InputError as error:
                raise InputError(f"variant {name!r}: {error}") from None
        # A common setting need not apply to every variant, but must to some.
        idle = {name: config.idle_settings().keys() for name, config in configs.items()}
        used = {key for key in flattened(self.common) if any(key not in i for i in idle.values())}
        for name, config in configs.items():
            config.refuse_idle(without(self.common, used | flattened(variants[name]).keys()))
            layers[name] = merged(without(self.common, idle[name]), variants[name])
        imports = {
            name: (*{**user_code.named, **dict.fromkeys(c.origins())},)
            for name, c in configs.items()
        }
        return [
            Job(
                folder / _folder_name(name) / f"seed-{seed}", {**layer, "seed": seed}, imports[name]
            )
            for seed in self.seeds
            for name, layer in layers.items()
        ]
