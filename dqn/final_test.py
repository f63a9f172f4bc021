"""The test that ends a run: its best agent, on games that nothing so far has used."""

from pathlib import Path

import torch

from dqn.agent import load_agent
from dqn.config import Config
from dqn.devices import Hardware
from dqn.evaluation import evaluate
from dqn.storage.run_folder import Test
from game.dice import Stream


def final_test(folder: Path, config: Config, device: torch.device, frames: int) -> Test:
    """In float32, as `play` and `load_agent` run the agent."""
    network = load_agent(folder).network_on(Hardware(device, torch.float32))
    skill = evaluate(network, config, frames, config.seed, Stream.TEST_GAMES, progress=True)
    facts = {"score": skill.score, "summary": str(skill), "results": skill.results}
    return Test.parse({**facts, "at_least": skill.at_least, "test_frames": frames})
