"""Times `train` from start to exit, then tests its agent. Other flags go to `train`."""

import argparse
import json
import tempfile

from benchmarks import print_row, timed

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seeds", nargs="+", default=["1", "2", "3"])
    options, flags = parser.parse_known_args()
    print_row("Seed", "Seconds", "Pipes", "Crashes", "Pipes per crash, 95% bound", head=True)
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            _, seconds = timed("train", "--seed", seed, "--out", folder, *flags)
            skill = json.loads(timed("evaluate", folder, "--frames=6e5", "--seed=99", "--json")[0])
        counts = f"{skill['pipes']:,} | {skill['crashes']} | {skill['pipes_per_crash_low']:,.0f}"
        print_row(seed, f"{seconds:.0f}", counts)
