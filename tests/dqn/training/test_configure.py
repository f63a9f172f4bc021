import contextlib
import random
from pathlib import Path

import pytest
import tomli_w

from dqn.system import cards, devices
from dqn.training import configure
from dqn.training.config import Config
from game.errors import InputError
from tests.helpers import damaged, with_odd_value

CPU = {"device": "cpu"}


def test_each_layer_overrides_the_one_below():
    file = {"preset": "paper", "batch_size": 8, "seed": 4, "network": {"dueling": True}}
    config = configure.new_config(file, {"seed": "5", "network": {"hidden_units": "64"}})
    assert (config.threads, config.learning_rate, config.batch_size) == (None, 2e-5, 8)
    assert (config.seed, config.network.hidden_units) == (5, 64)
    assert (config.network.dueling, config.network.layer_norm) == (True, False)


@pytest.mark.parametrize("preset", configure.preset_names())
def test_a_presets_saved_config_reads_back_the_same(preset):
    game = {"atari": "atari:Pong", "gym-numbers": "gym:CartPole-v1"}.get(preset)
    config = configure.new_config({"preset": preset}, {"game": game} if game else {})
    Path("c.toml").write_text(tomli_w.dumps(config.model_dump(mode="json", exclude_none=True)))
    assert configure.new_config(configure.read_config(Path("c.toml"))) == config


@pytest.mark.parametrize(
    ("layer", "on_cpu", "on_gpu"),
    [
        ({}, "fast-cpu", "fast-gpu"),
        ({"flappy": {"level": "hard"}}, "hard", "hard"),
        ({"game": "maze"}, "maze", "maze"),
        ({"maze": {"source": "room"}, "observation": "coordinates"}, *["maze-coordinates"] * 2),
        ({"maze": {"endless": True}}, "maze-endless", "maze-endless-gpu"),
    ],
)
def test_the_default_preset_suits_the_game_and_device(layer, on_cpu, on_gpu, monkeypatch):
    monkeypatch.setattr(cards, "first_working", lambda: 0)
    monkeypatch.setattr(devices, "is_large_card", lambda device: device.type == "cuda")
    assert configure.new_config(layer, CPU).preset == on_cpu
    assert configure.new_config(layer).preset == on_gpu


def test_the_gpu_recipe_has_few_ticks_and_the_cpus_network():
    cpu, gpu = (configure.new_config({"preset": name}, CPU) for name in ("fast-cpu", "fast-gpu"))
    assert gpu.frames / gpu.games == 4_000 and gpu.network == cpu.network


def test_a_presets_long_test_shrinks_with_the_budget():
    assert configure.new_config(CPU, {"frames": 100_000}).frames_in_the_test == 50_000


def test_schedules_scale_with_the_budget_unless_they_are_given():
    def schedules(*layers):
        config = configure.new_config({"preset": "paper"}, *layers)
        return config.epsilon_decay_frames, config.warmup_frames

    assert schedules() == (3_000_000, 10_000)
    assert schedules({"frames": "4e4"}) == (30_000, 4_000)
    assert schedules({"replay_frames": 500}) == (3_000_000, 500)
    assert schedules({"epsilon_decay_frames": 7}, {"frames": 8e6}) == (7, 10_000)
    assert schedules({"epsilon_decay_frames": 7, "frames": 1e6}, {"frames": 2e6}) == (14, 10_000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_saved_on_windows(encoding):
    path = Path("我的 config.toml")
    path.write_bytes('# café\r\nframes = 1e6\r\n[flappy]\r\nlevel = "hard"\r\n'.encode(encoding))
    config = configure.new_config(configure.read_toml(path))
    assert (config.frames, config.flappy.level) == (1_000_000, "hard")


def test_every_setting_is_documented():
    assert all(field.description for _, field in Config.leaves())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("buffer_size = 9", "here it is called 'replay_frames'"),
        ("learning_rat = 0.1", "unknown setting 'learning_rat'; the nearest is 'learning_rate'"),
        ('level = "hard"', "the nearest is 'flappy.level'"),
        ("[network]\nduelling = true", "the nearest is 'network.dueling'"),
        ('frames = "many"', "frames: should be a valid integer"),
        ("frames = 1000.5", "frames: should be a valid integer"),
        ("games = true", "games: should be a number"),
        ("discount = 1.5", "discount: should be less than or equal to 1, not 1.5"),
        ("learning_rate = nan", "learning_rate: should be a finite number"),
        ("network = 3", "network: should be a section"),
        ("frames = ", "not valid TOML"),
        ('preset = "fats"', "unknown preset 'fats'; choose from atari, fast-cpu"),
        ('preset = ""', "unknown preset ''"),
        ('device = "gpu"', "device: should be auto, cpu, cuda"),
        ('device = "cuda:63"', "device cuda:63 is not available"),
        ("epsilon_end = 0.9", "epsilon_end is above epsilon_start"),
        ("replay_frames = 8000\nwarmup_frames = 9000", "more than replay_frames can hold"),
        ("replay_frames = 10", "replay_frames must be at least"),
        ("frames = 10", "ends before its first update"),
        ("random_action_weights = [1]", "a weight for each of glide, flap"),
        ('observation = "coordinates"', "should be pixels in the game flappy"),
        ('game = "flappy"\n[maze]\nview = "whole"', "maze.view is set, but the game is flappy"),
        ("[flappy]\ngap = 300", "lies below ground_y"),
        ('[maze]\nsource = "dfs:20"\nview = "whole"', "does not fit"),
        ('[maze]\nsource = "dfs:51"', "only search takes mazes of over 101"),
        ('[maze]\nsource = "room"\nloops = 2', "for a generated maze"),
        ('[maze]\nsource = "room"\ntime_limit = 2', "below the shortest path"),
        ("[pipeline]\nthreshold = 200", "hides the darkest pixels"),
        ("replay_frames = 1e12", "MB free on"),
    ],
)
def test_a_bad_config_gets_one_line_and_makes_no_run(text, message, refusal):
    Path("bad.toml").write_text(text)
    assert message in refusal("train", "--config", "bad.toml")
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--gamma", "0.9"], "unknown flag --gamma; here it is called --discount"),
        (["--lr=0.1"], "here it is called --learning-rate"),
        (["--game=flapy"], "unknown game 'flapy' (known: atari:NAME, flappy, gym:ID, maze)"),
        (["--batchsize", "8"], "unknown flag --batchsize; the nearest is --batch-size"),
        (["--frames", "-5"], "frames: should be greater than or equal to 1"),
        (["--config", "nowhere.toml"], "nowhere.toml: No such file"),
        (["--resume", "nowhere"], "nowhere holds no run"),
        (["--resume", "a", "--out", "b"], "drop --out"),
        (["--resume", "a", "--out", "b", "--dry-run"], "drop --out"),
        (["stray"], "unexpected argument 'stray'"),
    ],
)
def test_a_bad_flag_gets_one_line(arguments, message, refusal):
    assert message in refusal("train", *arguments)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("preset", ["fast-cpu", "maze", "maze-endless"])
def test_damaged_configs_give_a_config_or_our_own_error(preset):
    values = configure.new_config({"preset": preset}).model_dump(mode="json", exclude_none=True)
    rng, accepted = random.Random(0), 0
    for _ in range(400):
        Path("c.toml").write_bytes(damaged(tomli_w.dumps(values).encode(), rng))
        with contextlib.suppress(InputError):
            configure.new_config(configure.read_toml(Path("c.toml")))
            accepted += 1
        with contextlib.suppress(InputError):
            configure.new_config(with_odd_value(values, rng))
            accepted += 1
    assert 40 < accepted < 600
