"""Times our trainer and Stable-Baselines3, one after the other, and prints the tables."""

import argparse
import math
import statistics
from typing import Any

from benchmarks import apart, outside_game, print_row
from benchmarks.peers import trials
from benchmarks.peers.sides import Ours, Peer, PeerOnOurGame, PPOOnOurGame
from dqn.system import extras
from dqn.training.configure import new_config

Settings = dict[str, Any]
SHORT_OPENING = {"warmup_frames": 1_536, "random_frames": 0, "replay_frames": 50_000}
UNTIL_THE_CAP = {"frames": 10**9, "replay_frames": 150_000}
UNTIL_THE_CAP |= dict.fromkeys(("rate_decay_frames", "epsilon_decay_frames"), 10**9 // 2)
# The best settings that we know for each peer.
DQN = {"games": 32, "frames_per_update": 32, "n_step": 3, "discount": 0.98, "learning_rate": 5e-4}
DQN |= {"target_sync_updates": 20, "warmup_frames": 3_200, "random_frames": 3_200}
DQN |= {"epsilon_start": 0.1, "epsilon_end": 0.001}
FAST_DQN = DQN | {"games": 128, "frames_per_update": 128, "n_step": 5, "discount": 0.96}
FAST_DQN |= {"warmup_frames": 25_600, "random_frames": 25_600}
PPO = {"games": 128, "batch_size": 256, "discount": 0.96, "learning_rate": 3e-4}
PEERS: dict[str, tuple[str, trials.Side, Settings]] = {
    "dqn": ("Its DQN, on flappy-bird-gymnasium", Peer, DQN),
    "same-game": ("Its DQN, on our vector environment", PeerOnOurGame, FAST_DQN),
    "ppo": ("Its PPO, on our vector environment", PPOOnOurGame, PPO),
}


def rate(side: trials.Side, settings: Settings) -> float:
    return apart(trials.frames_per_second, side, new_config(settings, SHORT_OPENING), 4)


def rates(machine: Settings) -> None:
    header = "Frames an update, batch", "Ours", "Peer", "Ratio", "Arithmetic's floor"
    print_row(*header, head=True)
    for settings in machine, machine | DQN, machine | {"preset": "paper"}:
        config = new_config(settings)
        own, peer, each = (
            rate(Ours, settings),
            rate(PeerOnOurGame, settings),
            config.frames_per_update,
        )
        cells = (f"{speed / each:,.1f} ({speed:,.0f})" for speed in (own, peer))
        floor = apart(trials.floor_updates_per_second, config)
        print_row(f"{each}, {config.batch_size}", *cells, f"{own / peer:.1f}", f"{floor:,.0f}")
    print("\nUpdates (and frames) a second, both on our game.\n")


def races(name: str, side: trials.Side, settings: Settings, seeds: list[int], cap: float) -> None:
    results = [apart(trials.race, side, new_config(settings, {"seed": s}), cap) for s in seeds]
    times = ([race.seconds.get(goal, math.inf) for race in results] for goal in trials.GOALS)
    skills = ", ".join(f"{race.final_skill:,.0f}" for race in results)
    peak = f"{max(race.peak_mb for race in results):,.0f}"
    trained = ", ".join(f"{race.trained_seconds:.0f}" for race in results)
    print_row(name, trained, *map(_median_and_each, times), skills, peak)


def _median_and_each(seconds: list[float]) -> str:
    median, *each = (
        "miss" if math.isinf(s) else f"{s:.0f}" for s in (statistics.median(seconds), *seconds)
    )
    return f"**{median}** ({', '.join(each)})"


def main() -> None:
    parser, every = argparse.ArgumentParser(description=__doc__), ["rates", "ours", *PEERS]
    parser.add_argument("--only", nargs="+", choices=every, default=every)
    parser.add_argument("--seeds", type=int, nargs="+", default=[4, 5, 6])
    parser.add_argument("--cap", type=float, default=300, help="Seconds that a run may take.")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    extras.require("peers", "stable_baselines3")
    outside_game.make().close()
    machine = {"threads": options.threads}

    if "rates" in options.only:
        rates(machine)
    goals = (f"Seconds to {goal:,}" for goal in trials.GOALS)
    print_row("", "Seconds trained", *goals, "Final skill", "Peak MB", head=True)
    if "ours" in options.only:
        races("Ours", Ours, machine, options.seeds, options.cap)
    for name, side, settings in (PEERS[key] for key in PEERS if key in options.only):
        races(name, side, machine | settings | UNTIL_THE_CAP, options.seeds, options.cap)


if __name__ == "__main__":
    main()
