"""Kills a run at random moments, then compares it with one that was left alone.

Every second kill is aimed at the middle of a save. Other flags go to `train`.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from safetensors.torch import load_file

from benchmarks import FLAPPY_DQN, timed

SMALL_RUN = ["--frames=160000", "--batch-size=8", "--replay-frames=20000", "--save-every-seconds=0"]
DRAFT = ".state.safetensors.partial"


def kill_once(folder: Path, flags: list[str], during_save: bool, rng: random.Random) -> bool:
    """Starts or resumes the run, and kills it. Returns whether a save was under way."""
    config = folder / "config.toml"  # written just before the first tick
    arguments = ["--resume", str(folder)] if config.exists() else ["--out", str(folder), *flags]
    launched = time.time()
    process = subprocess.Popen([*FLAPPY_DQN, "train", *arguments], stderr=subprocess.DEVNULL)

    def wait_for(path: Path) -> None:
        while process.poll() is None:
            try:
                if path.stat().st_mtime > launched:
                    return
            except FileNotFoundError:
                pass
            time.sleep(0.001)
        sys.exit(f"the run exited with {process.returncode} before it could be killed")

    wait_for(config)
    time.sleep(rng.uniform(0, 1))
    if during_save:
        wait_for(folder / DRAFT)
        time.sleep(rng.uniform(0, 0.02))
    process.kill()
    process.wait()
    return (folder / DRAFT).exists() and (folder / DRAFT).stat().st_mtime > launched


def curves(folder: Path) -> list[dict[str, float]]:
    rows = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [{tag: value for tag, value in row.items() if "speed/" not in tag} for row in rows]


def require_equal(whole: Path, killed: Path) -> str:
    for name in "final", "best", "state":
        tensors = [load_file(folder / f"{name}.safetensors") for folder in (whole, killed)]
        torch.testing.assert_close(tensors[0], tensors[1], rtol=0, atol=0)
    assert curves(whole) == curves(killed), "the metrics differ"
    return f"Every tensor and all {len(curves(whole))} rows of metrics are equal, bit for bit."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--kills", type=int, default=50)
    options, extra = parser.parse_known_args()
    flags, rng = [*SMALL_RUN, *extra], random.Random(0)
    with tempfile.TemporaryDirectory() as root:
        whole, killed = Path(root, "whole"), Path(root, "killed")
        in_saves = sum(kill_once(killed, flags, n % 2 == 1, rng) for n in range(options.kills))
        reached = int(load_file(killed / "state.safetensors")["played"])
        print(f"{options.kills} kills, {in_saves} during a save, up to frame {reached:,}")
        timed("train", "--resume", killed)
        timed("train", "--out", whole, *flags)
        print(require_equal(whole, killed))
