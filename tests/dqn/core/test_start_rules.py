import pytest
import torch

from dqn.games.flappy.walk import flatten
from tests.helpers import same, snapshot, steer, ticked, tiny_trainer


@pytest.mark.parametrize("chance", [0.3, 0.8])
def test_a_crashed_game_goes_back_to_a_moment_that_it_has_lived(chance):
    trainer = tiny_trainer(rewind_chance=chance, games=32, replay_frames=640, frames=4_000)
    environment, generator = trainer.environment, torch.Generator().manual_seed(0)
    lives, rewound = [[] for _ in range(32)], []
    for _ in range(600):
        step = environment.step(steer(environment.arena, generator, 0.02))
        trainer.start_rules.rewinds(environment, step)
        states, stacks = flatten(environment.arena.state), environment.stacks.numpy()
        for game, life in enumerate(lives):
            moment = states[game].tobytes(), stacks[game].tobytes()
            if step.first[game]:
                if len(life) > 58:  # so that its mark is not its start
                    rewound.append(moment in life[-58:-29])
                    assert rewound[-1] or environment.arena.pipe_x[game] == 288
                life.clear()
            life.append(moment)
    assert len(rewound) > 40
    assert sum(rewound) / len(rewound) == pytest.approx(chance, abs=0.15)


def test_a_resume_between_a_crash_and_its_rewind_is_exact(device):
    whole, resumed = (tiny_trainer(device=device.type) for _ in range(2))
    assert any(ticked(whole, 1).start_rules.rewinds.due.any() for _ in range(70))
    resumed.load_state_dict(snapshot(whole))
    assert same(ticked(whole, 20).state_dict(), ticked(resumed, 20).state_dict())
