"""The sweep file, and the jobs that it stands for."""

import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple, Self

import tomli_w
from pydantic import Field, model_validator

from dqn import configure
from dqn.devices import DeviceSettings
from dqn.storage import atomic
from dqn.storage.run_folder import STATE_FILE, TEST_FILE
from game.errors import InputError
from game.settings import Seed, Settings, merged
from game.text import read_toml

REQUEST_FILE = "request.toml"  # in a run's folder: the settings that the sweep asked for
MACHINE_KEYS = "device", "threads"  # these may change while a sweep is under way
MOST_RUNS = 10_000


class Job(NamedTuple):
    """One run."""

    folder: Path
    settings: configure.Layer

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
        return (self.folder / TEST_FILE).exists()

    def prepare(self) -> None:
        """Notes what was asked for, so that a run never stands in for other settings."""
        path = self.folder / REQUEST_FILE
        if not self.started:
            with atomic.replacing(path) as draft:
                draft.write_text(tomli_w.dumps(self.settings), encoding="utf-8")
        elif not path.exists() or _what_is_learned(read_toml(path)) != _what_is_learned(
            self.settings
        ):
            raise InputError(
                f"{self.folder} holds a run with other settings; rename the variant, "
                "or choose another --out"
            )

    def arguments(self, machine: dict[str, str]) -> list[str]:
        """For `flappy-dqn`. `machine` has device settings, for where the file states none."""
        folder = self.folder.absolute()
        start = [f"--out={folder}", f"--config={folder / REQUEST_FILE}"]
        own = {key: self.settings[key] for key in MACHINE_KEYS if key in self.settings}
        if own.get("device") in ("auto", "cuda"):  # any card will do
            own["device"] = machine.get("device", own["device"])
        flags = [f"--{key}={value}" for key, value in (machine | own).items()]
        return ["train", *([f"--resume={folder}"] if self.started else start), *flags]


def _what_is_learned(settings: configure.Layer) -> configure.Layer:
    return {key: value for key, value in settings.items() if key not in MACHINE_KEYS}


def _folder_name(variant: str) -> str:
    return atomic.portable_name(variant) if atomic.ON_WINDOWS else variant


class Sweep(Settings):
    seeds: tuple[Seed, ...] = Field(min_length=1)
    common: dict[str, Any] = Field(default_factory=dict)
    """Settings for every run, as in a config file."""
    variants: dict[str, dict[str, Any]] = Field(min_length=1)
    """Each one's name, and the settings that it lays over the common ones."""
    slurm: dict[str, str | int] = Field(default_factory=dict)
    """Options of sbatch, such as partition, gres and time."""

    @model_validator(mode="after")
    def _gives_each_run_a_folder(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds holds a seed twice")
        if len(self.seeds) * len(self.variants) > MOST_RUNS:
            raise ValueError(f"a sweep can have up to {MOST_RUNS:,} runs")
        taken = {"report", "slurm"}
        for name in self.variants:
            if not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,59}", name):
                raise ValueError(
                    f"the variant {name!r:.70} cannot be a folder's name: "
                    "use up to 60 characters, no slash and no leading dot"
                )
            if (folded := unicodedata.normalize("NFC", _folder_name(name)).casefold()) in taken:
                raise ValueError(f"the variant {name!r} would share its folder; rename it")
            taken.add(folded)
        return self

    def jobs(self, folder: Path) -> list[Job]:
        """Checks every variant. Seed by seed, so that a sweep cut short can still compare them."""
        layers = {name: merged(self.common, own) for name, own in self.variants.items()}
        for name, layer in layers.items():
            try:
                if "seed" in layer:
                    raise InputError("seed is set by the list of seeds")
                DeviceSettings.take(dict(layer))  # the device itself may be on another machine
                configure.new_config(layer, {"seed": self.seeds[0], "device": "cpu"})
            except InputError as error:
                raise InputError(f"variant {name!r}: {error}") from None
        return [
            Job(folder / _folder_name(name) / f"seed-{seed}", {**layer, "seed": seed})
            for seed in self.seeds
            for name, layer in layers.items()
        ]
