"""The test that ends a run: its best agent, on games that nothing so far has used."""

from pathlib import Path

from dqn.agent import load_agent
from dqn.config import Config
from dqn.devices import Hardware
from dqn.evaluation import evaluate
from dqn.storage.run_folder import Test
from game.dice import Stream


def final_test(folder: Path, config: Config, hardware: Hardware) -> Test:
    network = load_agent(folder).network_on(hardware)
    frames = config.frames_in_the_test
    skill = evaluate(network, config, frames, config.seed, Stream.TEST_GAMES, progress=True)
    return Test(score=skill.score, summary=str(skill), results=skill.results)
