"""What is shown is what runs, and a setting that would do nothing is refused."""

import re
import tomllib
from pathlib import Path

import gymnasium
import pytest
import torch

from dqn import InputError, dry_run
from dqn.commands import main
from dqn.task.task import Task
from dqn.training import configure, run_folder
from game.settings import flattened
from tests.helpers import ROOT, tiny_flags

pytestmark = pytest.mark.usefixtures("short_evaluations")
DOORS = "--game=gym:tests.toy_game:Doors-v0"


def shown_defaults(text):
    entries = re.split(r"\n  (?=--)", text.partition("options:")[2])
    pairs = (
        (entry.split()[0], re.search(r"\[([^]]*)\]$", entry.split("\n\n")[0]))
        for entry in entries
        if entry.strip()
    )
    return {flag.strip(","): "".join(found[1].split()) for flag, found in pairs if found}


@pytest.mark.parametrize("flags", [[], ["--preset=paper"], ["--endless", "--frames=1e5"]], ids=str)
def test_the_help_and_a_dry_run_show_the_values_that_would_be_used(flags, cli):
    shown, text = shown_defaults(cli("train", *flags, "--help")), cli("train", *flags, "--dry-run")
    assert not list(Path().iterdir()) and len(shown) > 60
    for key, value in flattened(tomllib.loads(text)).items():
        if not isinstance(value, list) and key != "maze.source":
            assert shown[f"--{key.rpartition('.')[2].replace('_', '-')}"] == str(value)
    assert (shown["--loss"] == "histogram") == (not flags)


def test_a_dry_run_prints_the_file_that_the_run_writes(cli):
    text = cli("train", *tiny_flags(), "--dry-run")
    cli("train", *tiny_flags(), "--out=a")
    assert text == Path("a/config.toml").read_text() == cli("train", "--resume=a", "--dry-run")


@pytest.mark.parametrize(("method", "rate"), [("sarsa", "0.5"), ("dqn", "0.0005")])
def test_the_help_of_solve_shows_the_methods_values(method, rate, capsys):
    with pytest.raises(SystemExit):
        main(["solve", "--method", method, "--help"])
    assert shown_defaults(capsys.readouterr().out)["--learning-rate"] == rate


@pytest.mark.parametrize("stored", sorted((ROOT / "tests/stored").glob("*/*/")), ids=str)
@pytest.mark.parametrize("keeps_its_note", [True, False])
def test_a_stored_config_trains_its_own_recipe(stored, keeps_its_note):
    lines = (stored / "config.toml").read_text().splitlines()
    Path("c.toml").write_text("\n".join(lines if keeps_its_note else lines[1:]))
    config = dry_run("c.toml")
    assert config == run_folder.read_record(stored).config.completed(0)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("flappy-hard", {"flappy.level": "hard", "preset": "hard"}),
        ("flappy-hard --preset=fast-cpu", {"flappy.level": "hard", "flappy.practice_margin": 0}),
        ("flappy-hard --level=classic", {"flappy.level": "classic"}),
        (
            "flappy-hard --preset=never-crash",
            {"flappy.level": "hard", "flappy.practice_margin": 14},
        ),
        ("maze --device=cpu", {"preset": "maze-endless", "maze.endless": True}),
        ("maze --maze=room", {"preset": "maze", "maze.endless": False}),
    ],
)
def test_a_run_from_an_agent_starts_from_its_rules(flags, expected, cli):
    values = flattened(tomllib.loads(cli("train", "--dry-run", "--init-from", *flags.split())))
    assert expected.items() <= values.items()


@pytest.mark.parametrize(
    "line",
    [
        "train --priorities-from-play --no-prioritised",
        "train --preset=paper --priority-exponent=0.3",
        "train --preset=paper --importance-end=0",
        "train --n-step=1 --cut-returns",
        "train --prove-after-frames=9",
        "train --grey --threshold=9",
        "train --level=hard --gap=90 --gap-tops=100",
        "train --maze=room --pool-size=9",
        "train --maze=room --restock-every-frames=9",
        "train --preset=maze-coordinates --grey",
        f"train {DOORS} --pygame-frames",
        "prove flappy --practice-margin=3",
        "prove flappy --crash-reward=-9",
        "evaluate flappy --practice-variety",
        "evaluate maze --practice-time-limit=9",
        "play --practice-extremes=2 --record=a.gif",
        "solve room --method=sarsa --view=whole",
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(line, refusal):
    assert "would have no effect" in refusal(*line.split())
    assert not list(Path().iterdir())


def test_the_environments_and_an_outside_game_refuse_such_settings_too(refusal):
    with pytest.raises(InputError, match="practice_margin would have no effect"):
        gymnasium.make("game:FlappyDQN/FlappyBird-v0", practice_margin=3)
    Path("c.toml").write_text("gym.picture_size = [80, 80]")
    assert "picture_size is (60, 30)" in refusal("train", DOORS, "--config=c.toml")
    assert "unknown flag" in refusal("train", DOORS, "--picture-size", 80, 80)


def test_a_flag_may_switch_off_what_a_file_sets_up():
    config = configure.new_config({"priority_exponent": 0.9}, {"prioritised": False})
    assert "priority_exponent" not in config.recipe()


def test_a_level_replaces_an_agents_own_gaps():
    task = Task(flappy={"gap": 300, "gap_tops": [0]})
    rules = task.with_rules({"flappy": {"level": "hard"}}, Path(), 0).flappy
    assert (rules.gap_height, rules.gap_choices[0]) == (85, 80)


@pytest.mark.parametrize("games", [255, 256, 257, 1_000])
def test_any_number_of_games_learns_from_about_the_same_frame(games):
    config = configure.new_config({"device": "cpu", "games": games, "frames": 190_000})
    assert 19_000 < config.first_update_frame(0) < 19_000 + 3 * max(games, 256)


def test_evaluate_and_the_final_test_use_the_precision_that_play_does(cli, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    seen, real = [], Task.evaluate

    def watched(task, network, *arguments, **options):
        seen.append(network.unpack.values.dtype)
        return real(task, network, *arguments, **options)

    monkeypatch.setattr(Task, "evaluate", watched)
    cli("train", *tiny_flags(), "--out=a")
    cli("evaluate", "a", "--frames=9", "--device=cpu")
    cli("evaluate", "a", "--frames=9", "--device=cpu", "--precision=auto")
    assert seen[1:] == [torch.float32, torch.float32, torch.bfloat16]
