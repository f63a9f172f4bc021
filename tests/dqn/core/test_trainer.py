import threading
import time

import pytest
import torch

from game.rng import Stream
from tests.helpers import RECIPES, same, ticked, tiny_trainer


def test_a_seed_repeats_exactly_and_another_differs(device):
    one, again, other = (ticked(tiny_trainer(seed=s, device=device.type), 30) for s in (1, 1, 2))
    assert same(one.state_dict(), again.state_dict())
    for name in "learner.online.head.weight", "environment.arena.gap_tops", "replay.frames":
        assert not torch.equal(one.state_dict()[name], other.state_dict()[name])


def test_training_through_pygame_and_opencv_gives_the_same_run(device):
    fast, slow = (tiny_trainer(pygame_frames=flag, device=device.type) for flag in (False, True))
    assert type(slow.environment.observe).__name__ == "PygameFrames"
    assert same(ticked(fast, 70).state_dict(), ticked(slow, 70).state_dict())


def test_evaluating_does_not_change_the_course_of_training():
    plain, watched = ticked(tiny_trainer(), 40), ticked(tiny_trainer(), 20)
    watched.settings.evaluate(watched.learner.average, 1, 0, Stream.SELECTION_GAMES)
    assert same(plain.state_dict(), ticked(watched, 20).state_dict())


def test_replay_holds_the_stacks_that_were_seen_and_the_actions_that_were_played():
    trainer = tiny_trainer(epsilon_start=1, epsilon_end=1, replay_frames=400, n_step=1)
    seen, flapped = [], []
    for _ in range(90):
        trainer.tick()
        seen.append(trainer.environment.stacks.clone())
        flapped.append(trainer.environment.arena.speed == -9)
    seen, flapped = torch.stack(seen), torch.stack(flapped)
    row, game = trainer.replay.sampler.weights.nonzero().T
    batch = trainer.replay.transitions(row, game)
    assert torch.equal(batch.stack, seen[row, game])
    assert torch.equal(batch.next_stack, seen[row + 1, game])
    assert torch.equal(batch.action.bool(), flapped[row + 1, game])
    assert batch.action.sum() > 10 and (batch.discount == 0).sum() > 4


@pytest.mark.parametrize(("games", "frames_per_update"), [(4, 4), (2, 8), (8, 2), (6, 4), (31, 32)])
def test_frames_per_update_holds_for_any_number_of_games(games, frames_per_update):
    trainer = tiny_trainer(games=games, frames_per_update=frames_per_update, replay_frames=320)
    while not trainer.settings.is_spent_at(trainer.frames):
        trainer.tick()
    assert 400 - games < trainer.frames == trainer.played <= 400
    warmup = 10 * games if games >= 4 else 40
    assert (
        trainer.learner.updates == trainer.frames // frames_per_update - warmup // frames_per_update
    )


def test_play_starts_random_then_epsilon_falls_and_then_the_rate():
    trainer = tiny_trainer(
        epsilon_start=0.5,
        epsilon_end=0.1,
        learning_rate=0.01,
        epsilon_decay_frames=200,
        rate_decay_frames=200,
    )
    seen = []
    for frames in 39, 40, 100, 200, 300, 400:
        seen += [trainer.settings.epsilon_at(frames), trainer.settings.learning_rate_at(frames)]
    expected = [1, 0.01, 0.42, 0.01, 0.3, 0.01, 0.1, 0.01, 0.1, 0.005, 0.1, 0]
    assert seen == pytest.approx(expected, abs=1e-4)


def test_it_learns_from_pixels_to_fly_a_short_easy_course(device):
    rules = {"screen_width": 120, "ground_y": 160, "start_y": 70, "gap": 110, "gap_tops": [25]}
    trainer = tiny_trainer(
        device=device.type,
        flappy=rules,
        frames=12_000,
        games=16,
        frames_per_update=16,
        batch_size=16,
        replay_frames=12_000,
        network={"hidden_units": 128},
    )

    def crashes():
        skill = trainer.settings.evaluate(trainer.learner.average, 1, 0, Stream.TEST_GAMES)
        return skill.results["crashes"]

    assert crashes() > 30
    ticked(trainer, 750)
    assert crashes() <= 2


def test_the_rate_can_end_its_fall_early_and_hold_a_floor():
    schedule = {"rate_decay_frames": 100, "rate_hold_frames": 200, "rate_floor": 0.002}
    trainer = tiny_trainer(learning_rate=0.01, **schedule)
    for frames, rate in (101, 0.01), (151, 0.005), (191, 0.002), (400, 0.002):
        assert trainer.settings.learning_rate_at(frames) == pytest.approx(rate)


@pytest.mark.parametrize(
    "recipe", ["fast", "paper", "adaptive", "practice", "uneven", "memory", "endless"]
)
def test_playing_beside_learning_gives_the_same_run(recipe):
    """Whichever side is the slower."""
    alone = ticked(tiny_trainer(**RECIPES[recipe]), 30)
    for late in "act", "step", "learn":
        shared = tiny_trainer(**RECIPES[recipe], threads=2)
        work, threads = getattr(shared, late), set()

        def delayed(work=work, threads=threads):
            time.sleep(0.005)
            threads.add(threading.current_thread())
            return work()

        setattr(shared, late, delayed)
        assert same(alone.state_dict(), ticked(shared, 30).state_dict())
        assert (threads == {threading.main_thread()}) == (late != "learn")
        assert torch.get_num_threads() == 2


@pytest.mark.parametrize("failing", ["act", "step", "learn", "store"])
def test_an_error_on_either_thread_reaches_the_caller(failing):
    trainer = ticked(tiny_trainer(threads=2), 12)
    setattr(trainer, failing, lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        trainer.tick()
