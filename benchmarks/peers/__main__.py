"""Times our trainer and Stable-Baselines3's DQN, one after the other, and prints the tables."""

import argparse
import math
import statistics
from typing import Any

from benchmarks import apart, outside_game, print_row
from benchmarks.peers import trials
from benchmarks.peers.sides import Ours, Peer
from dqn.system import extras
from dqn.training.configure import new_config

SHORT_OPENING = {"warmup_frames": 1_536, "random_frames": 0, "replay_frames": 50_000}


def rate(side: trials.Side, settings: dict[str, Any]) -> float:
    return apart(trials.frames_per_second, side, new_config(settings, SHORT_OPENING), 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[4, 5, 6])
    parser.add_argument("--cap", type=float, default=300, help="Seconds that a run may take.")
    parser.add_argument("--paper-cap", type=float, default=30, help="With the paper's settings.")
    options = parser.parse_args()
    extras.require("peers", "stable_baselines3")
    outside_game.make().close()

    # The peer's frames are dear, so it races with eight times our updates for each frame.
    dense = {"frames_per_update": 32}
    speeds = {games: rate(Peer, {**dense, "games": games}) for games in (8, 32, 128)}
    tuned = {**dense, "games": max(speeds, key=speeds.__getitem__)}

    print_row("Frames an update, batch", "Ours", "Peer", "Ratio", "Arithmetic's floor", head=True)
    its_games = {"games": tuned["games"]}
    for settings, peers in ({}, its_games), (dense, its_games), ({"preset": "paper"}, {}):
        config = new_config(settings)
        own, peer, each = (
            rate(Ours, settings),
            rate(Peer, settings | peers),
            config.frames_per_update,
        )
        cells = (f"{speed / each:,.1f} ({speed:,.0f})" for speed in (own, peer))
        floor = apart(trials.floor_updates_per_second, config)
        print_row(f"{each}, {config.batch_size}", *cells, f"{own / peer:.1f}", f"{floor:,.0f}")
    by_games = ", ".join(f"{games}: {speed:,.0f}" for games, speed in speeds.items())
    print(f"\nUpdates (and frames) a second. The peer's frames a second, by games: {by_games}.\n")

    # Its schedules are fitted to the frames that it can play within the cap.
    frames = int(max(speeds.values()) * options.cap)
    budget = {"frames": frames, "replay_frames": frames}
    entrants: dict[str, tuple[trials.Side, dict[str, Any], float]] = {
        "Ours": (Ours, {}, options.cap),
        "Peer, our recipe": (Peer, {**tuned, **budget}, options.cap),
        "Peer, the paper's settings": (Peer, {"preset": "paper"}, options.paper_cap),
    }
    goals = (f"Seconds to {goal:,}" for goal in trials.GOALS)
    print_row("", "Seconds trained", *goals, "Final skill", "Peak MB", head=True)
    for name, (side, settings, cap) in entrants.items():
        configs = (new_config(settings, {"seed": seed}) for seed in options.seeds)
        races = [apart(trials.race, side, config, cap) for config in configs]
        times = ([race.seconds.get(goal, math.inf) for race in races] for goal in trials.GOALS)
        skills = ", ".join(f"{race.final_skill:,.0f}" for race in races)
        peak = f"{max(race.peak_mb for race in races):,.0f}"
        trained = ", ".join(f"{race.trained_seconds:.0f}" for race in races)
        print_row(name, trained, *map(_median_and_each, times), skills, peak)


def _median_and_each(seconds: list[float]) -> str:
    median, *each = (
        "miss" if math.isinf(s) else f"{s:.0f}" for s in (statistics.median(seconds), *seconds)
    )
    return f"**{median}** ({', '.join(each)})"


if __name__ == "__main__":
    main()
