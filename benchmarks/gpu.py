"""Checks and times the default recipe on this machine's GPU, and prints a table for the docs.

Each result is also added to a file as it comes. A step that fails is reported, and the rest go on.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tomli_w
import torch

from benchmarks import FLAPPY_DQN, T, apart, kills, launches, print_row, timed
from benchmarks.peers import trials
from benchmarks.peers.sides import Ours, PeerOnOurGame
from dqn import load_agent
from dqn.system import devices
from dqn.system.atomic import free_name
from dqn.training.configure import new_config
from game.errors import InputError
from game.rng import Stream

ROOT = Path(__file__).parents[1]
QUICK = {"frames": 1_600, "games": 8, "frames_per_update": 8, "batch_size": 8, "replay_frames": 640}
QUICK |= {"evaluation_frames": 1, "log_every_frames": 80, "threads": 1}
Rows = Iterator[tuple[str, str]]


class Benchmark:
    """Each step yields rows of the table."""

    def __init__(self, device: str, quick: bool, folder: Path) -> None:
        self.device, self.quick, self.folder = device, quick, folder
        self.settings: dict[str, Any] = {"preset": "fast-gpu", "device": device}
        self.settings |= QUICK if quick else {}
        self.seeds = [1] if quick else [1, 2, 3]
        self.config_file = folder / "config.toml"
        self.config_file.write_text(tomli_w.dumps(self.settings))

    def apart(self, function: Callable[..., T], *arguments: Any) -> T:
        """A fault on a GPU spoils the process that it happens in."""
        return function(*arguments) if self.quick else apart(function, *arguments)

    def whole_command(self) -> Rows:
        for seed in self.seeds:
            run = self.folder / f"seed-{seed}"
            _, seconds = timed(
                "train", "--config", self.config_file, f"--seed={seed}", "--out", run
            )
            summary = json.loads((run / "test.json").read_text())["summary"]
            yield f"`train.py --seed {seed}`", f"{seconds:.1f} s from start to exit; {summary}"

    def time_to_skill(self) -> Rows:
        for seed in self.seeds:
            config = new_config(self.settings, {"seed": seed})
            race = self.apart(
                trials.race, Ours, config, 120, 1 if self.quick else trials.FINAL_BLOCKS
            )
            reached = f"{race.seconds[1_000]:.1f} s" if 1_000 in race.seconds else "not reached"
            text = f"{reached}, in {race.trained_seconds:.1f} s of training"
            yield f"1,000 pipes per crash, seed {seed}", text

    def updates(self) -> Rows:
        opening = {"warmup_frames": 0, "random_frames": 0}
        config = new_config(
            self.settings, opening, {} if self.quick else {"replay_frames": 100_000}
        )
        ours, peers = (
            self.apart(trials.frames_per_second, side, config, 0.1 if self.quick else 3)
            / config.frames_per_update
            for side in (Ours, PeerOnOurGame)
        )
        text = f"{ours:,.1f}, which is {ours / peers:.1f} times Stable-Baselines3's {peers:,.1f}"
        yield "Updates a second", text

    def evaluation(self) -> Rows:
        speed = self.apart(_evaluation_speed, self.device, 1_000 if self.quick else 8_192_000)
        yield "Greedy evaluation", f"{speed:,.0f} frames/s"

    def operations(self) -> Rows:
        for label, count in launches.counts().items():
            yield label, f"{count:.0f} operations"

    def kill_and_resume(self) -> Rows:
        """Stops a run a third of the way, which saves it, and kills it later."""
        whole, broken = self.folder / "seed-1", self.folder / "broken"
        log, rows = broken / "metrics.jsonl", len(kills.curves(whole))
        flags = ["--config", str(self.config_file), "--seed=1", "--out", str(broken)]
        for thirds, end in (1, subprocess.Popen.terminate), (2, subprocess.Popen.kill):
            process = subprocess.Popen([*FLAPPY_DQN, "train", *flags], stderr=subprocess.DEVNULL)
            while not log.exists() or log.read_bytes().count(b"\n") < rows * thirds / 3:
                if process.poll() is not None:
                    raise RuntimeError(f"the run exited with {process.returncode}")
                time.sleep(0.005)
            end(process)
            process.wait()
            flags = ["--resume", str(broken)]
        timed("train", *flags)
        yield "A stop, a kill and a resume", kills.require_equal(whole, broken)

    def cuda_tests(self) -> Rows:
        """In several processes, since most of their time is the host's."""
        chosen = "cuda" if self.device.startswith("cuda") else "cpu"
        files = [ROOT / "tests/game/test_rng.py"] if self.quick else ROOT.glob("tests/**/test_*.py")
        groups = [sorted(map(str, files))]
        if not self.quick:
            groups = [groups[0][first::3] for first in range(3)]
        with ThreadPoolExecutor(len(groups)) as pool:
            outputs = pool.map(lambda paths: _python("-m", "pytest", "-qk", chosen, *paths), groups)
            yield "The tests on this device", "; ".join(out.splitlines()[-1] for out in outputs)


def _python(*arguments: str) -> str:
    command = [sys.executable, *arguments]
    done = subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, check=False, timeout=600
    )
    if done.returncode:
        print(done.stdout, done.stderr, file=sys.stderr)
        raise RuntimeError((done.stdout + done.stderr).strip().splitlines()[-1])
    return done.stdout


def _evaluation_speed(device: str, frames: int) -> float:
    agent = load_agent()
    network = agent.network_on(devices.set_up(devices.DeviceSettings(device=device)))
    agent.task.evaluate(network, frames // 8, 0, Stream.TEST_GAMES)  # loads the kernels
    started = time.perf_counter()
    played = agent.task.evaluate(network, frames, 1, Stream.TEST_GAMES).results["frames"] or 0
    return played / (time.perf_counter() - started)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--quick", action="store_true", help="Tiny sizes, only to try the script.")
    parser.add_argument("--out", type=Path, default=Path("runs/gpu.md"), help="Never replaced.")
    options = parser.parse_args(arguments)
    try:
        hardware = devices.set_up(devices.DeviceSettings.parse({"device": options.device}))
    except InputError as error:
        parser.error(str(error))
    options.out.parent.mkdir(parents=True, exist_ok=True)
    failures, started = 0, time.monotonic()
    with tempfile.TemporaryDirectory() as folder, free_name(options.out).open("x") as file:

        def show(label: str, result: str, head: bool = False) -> None:
            for stream in sys.stdout, file:
                print_row(label, result, head=head, file=stream)

        show(f"{hardware}, torch {torch.__version__}, {os.cpu_count()} cores", "", head=True)
        benchmark = Benchmark(options.device, options.quick, Path(folder))
        for name in STEPS:
            try:
                for row in getattr(benchmark, name)():
                    show(*row)
            except (Exception, SystemExit) as error:
                failures += 1
                print(error, file=sys.stderr)
                cause = str(error).strip().rpartition("\n")[2]
                show(name.replace("_", " ").capitalize(), f"**Failed:** {cause}")
        show("This benchmark", f"{time.monotonic() - started:.0f} s")
    return 1 if failures else 0


STEPS = (
    *("whole_command", "cuda_tests", "kill_and_resume"),
    *("time_to_skill", "updates", "evaluation", "operations"),
)

if __name__ == "__main__":
    sys.exit(main())
