import csv
import json
import math
import re
import shutil
import warnings
from pathlib import Path

import pytest
import torch
from PIL import Image

import dqn
from dqn import load_agent
from dqn.games.flappy.evaluation import had_no_crash, skill_of
from dqn.task.agent import save_agent
from dqn.task.task import Task
from dqn.tools.report import comparison, play
from dqn.tools.report.figure import STYLE, Table, fit_scale, panels
from dqn.tools.report.labels import fonts_and_labels
from dqn.tools.report.page import write_csv
from dqn.tools.report.runs import Run, find_runs, grouped
from dqn.tools.report.statistics import range_confidence, spread
from dqn.tools.report.values import compare
from game.arena import Step
from preprocess.bits import images_of
from tests.helpers import ROOT, TINY, metrics, tiny_flags

pytestmark = pytest.mark.usefixtures("short_evaluations")
LOGGED = {"skill", "cost", "reward-and-q", "first-layer", "max-q"}


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    monkeypatch.setitem(STYLE, "savefig.dpi", 30)


def table(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def figures_in(folder):
    names = {path.stem for path in Path(folder).glob("*.png")}
    for name in names:
        assert Path(folder, f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert Image.open(Path(folder, f"{name}.png")).convert("L").getextrema()[0] < 200
    return names


def test_a_runs_page_stands_alone_and_holds_its_own_numbers(cli):
    run = Path("<b>=1+1")
    cli("train", *tiny_flags(), "--out", run)
    cli("report", run)
    assert figures_in(run / "report") == LOGGED | {"frames", "preprocessing", "saliency"}
    page = (run / "report/report.html").read_text()
    assert "<h1>&lt;b&gt;=1+1</h1>" in page and "<b>" not in page
    assert set(re.findall(r'src="(.{14})', page)) == {"data:image/png"}
    assert all((run / "report" / link).exists() for link in re.findall('href="(.*?)"', page))

    costs = [(int(row["frames"]), float(row["cost"])) for row in table(run / "report/cost.csv")]
    assert costs == [(row["frames"], row["train/cost"]) for row in metrics(run)[1:]]
    (summary,) = table(run / "report/summary.csv")
    test = json.loads((run / "test.json").read_text())
    assert (summary["variant"], int(summary["crashes"])) == (run.name, test["results"]["crashes"])
    last = [row for row in table(run / "report/first-layer.csv") if row["tensor"] == "weight"][-1]
    weights = load_agent(run).network.features.conv1.weight
    assert float(last["percentile 84"]) == pytest.approx(weights.quantile(0.84).item(), abs=0.01)


@pytest.mark.parametrize(
    ("flags", "pictures"),
    [
        (["--maze=room"], {"maze", "preprocessing", "saliency"}),
        (["--maze=room", "--memory-units=4"], {"maze", "preprocessing", "saliency"}),
        (["--maze=room", "--observation=coordinates"], {"maze"}),
        (["--game=gym:tests.toy_game:Doors-v0", "--grey"], {"preprocessing", "saliency"}),
    ],
)
def test_other_games_get_the_figures_that_fit_them(flags, pictures, cli):
    cli("train", *tiny_flags(), *flags, "--out=run")
    cli("report", "run")
    assert figures_in("run/report") == LOGGED | pictures


def test_a_stored_run_without_a_test_or_events_is_reported_and_left_alone(cli):
    shutil.copytree(ROOT / "tests/stored/version-1/flappy", "old")
    before = sorted(Path("old").iterdir())
    cli("report", "old", "--out=pages")
    assert "has not finished" in Path("pages/report.html").read_text()
    assert sorted(Path("old").iterdir()) == before


def test_runs_that_differ_only_in_their_seed_are_compared_as_one(cli, refusal):
    runs = {"=a$^$": ["--seed=1"], "b": ["--seed=2"], "_double": ["--seed=1", "--double"]}
    for name, flags in runs.items():
        cli("train", *tiny_flags(), *flags, "--out", f"all/{name}")
    cli("report", "all")
    assert figures_in("all/report") == {
        "scores",
        "skill",
        "max-q",
        "train-episode_return",
        "overestimation",
    }
    summary = {row["variant"]: int(row["runs"]) for row in table("all/report/summary.csv")}
    assert summary == {"'=a$^$, b": 2, "_double": 1}
    assert {row["against"] for row in table("all/report/skill.csv")} == {"frames", "seconds"}

    shutil.copytree("all/b", "copy/b")  # the same seed again is no new evidence
    assert len(grouped(find_runs([Path("all/b"), Path("copy/b"), Path("all/b")]))) == 2
    cli("train", *tiny_flags(), "--maze=room", "--out=maze")
    assert "different games" in refusal("report", "all", "maze")
    assert "not the folder of" in refusal("report", "nowhere")
    Path("mine").mkdir()
    Path("mine/cost.png").write_text("mine")
    assert "add --force" in refusal("report", "all", "--out=mine")


def test_text_that_a_spreadsheet_would_run_is_marked_and_numbers_are_not():
    write_csv(Path("t.csv"), Table(["=h"], [["+1", " @x", "-y", -1.5, math.nan, "a,b"]]))
    assert Path("t.csv").read_text() == "'=h\n'+1,' @x,'-y,-1.5,,\"a,b\"\n"


def test_the_interquartile_mean_and_the_range():
    assert [*spread([1000, 1, 2, 3, 4, 5, 6, -50])] == [(2 + 3 + 4 + 5) / 4, -50, 1000]


@pytest.mark.parametrize("runs", [2, 3, 5, 8])
def test_the_range_holds_the_median_as_often_as_the_page_says(runs):
    _, low, high = spread(torch.randn(runs, 20_000).exp())  # skewed, as scores are
    assert ((low < 1) & (high > 1)).mean() == pytest.approx(range_confidence(runs), abs=0.01)


@pytest.mark.parametrize(
    ("flags", "key"),
    [
        (["--double"], "double"),
        (["--maze=edited.txt"], "maze.layout"),
        (["--init-from=all/v/seed-1"], "init_from"),
        ([], "changes"),
    ],
)
def test_unlike_runs_in_one_variants_folder_are_not_pooled(flags, key, cli):
    Path("m.txt").write_text("S.G")
    Path("edited.txt").write_text("SG.")
    maze = "--maze=m.txt", "--observation=coordinates", "--no-stop-when-solved"
    for seed, own in (1, []), (2, ["--threads=2", "--keep-replay"]), (3, flags):
        folder, frames = Path(f"all/v/seed-{seed}"), 400 if own or seed < 3 else 200
        schedules = "--epsilon-decay-frames=9", "--rate-decay-frames=9", "--random-frames=0"
        cli(
            "train", *tiny_flags(frames=frames, seed=seed), *maze, *schedules, *own, "--out", folder
        )
        cli("train", "--resume", folder, "--frames=400")
        (folder / "request.toml").touch()
    groups = grouped(find_runs([Path("all")]))
    assert {name: len(runs) for name, runs in groups.items()} == {"v (1)": 2, "v (2)": 1}
    assert comparison.differences(groups).header == ["variant", key]


def test_scores_without_a_crash_are_marked_and_tested_equally(cli):
    safe = "--gap=404", "--gap-tops=0", "--flap-speed=24", "--alive-reward=0", "--crash-reward=0"
    save_agent(Path("up.safetensors"), *always_flapping(), 0)
    start = *tiny_flags(learning_rate=1e-9, loss="huber"), *safe, "--init-from=up.safetensors"
    cli("train", *start, "--test-frames=2000", "--out=all/short")
    cli("train", *start, "--test-frames=4000", "--seed=1", "--out=all/sweep/a/seed-1")
    cli("train", *tiny_flags(), "--level=hard", "--out=all/hard")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dqn.games.flappy.evaluation.FEWEST_FRAMES_A_GAME", 1_000)
        for run in "all/short", "all/sweep/a/seed-1":
            cli("train", "--resume", run)
        cli("report", "all")
    rows = {row["folder"]: row for row in table("all/report/runs.csv")}
    assert [rows[name]["pipes per crash"] for name in ("short", "seed-1")] == ["108.0"] * 2
    assert [row["pipes per crash is"] for row in rows.values()] == ["", "at least", "at least"]
    for name in "summary", "scores":
        assert "at least" in Path(f"all/report/{name}.csv").read_text()
    page = Path("all/report/report.html").read_text()
    assert "<td>at least 108</td>" in page and "different rules (flappy.gap" in page


def always_flapping():
    task = Task(network={"hidden_units": 16})
    network = task.make_network().requires_grad_(False)
    network.head.bias[-1] = 99
    return task, network


@pytest.mark.parametrize(("crashes", "bound"), [(0, True), (1, False), (7, False)])
def test_a_logged_evaluation_shows_whether_it_had_a_crash(crashes, bound):
    curves = skill_of(864, crashes, 0).curves
    assert had_no_crash({f"skill/{tag}": value for tag, value in curves.items()}) == bound


@pytest.mark.parametrize("least", [0, 1])
@pytest.mark.parametrize("low", [0, 0.0021, 0.7, 11, 650])
@pytest.mark.parametrize("factor", [1, 1.2, 9, 99, 101, 1e5])
def test_every_axis_has_numbers(least, low, factor):
    _, (axes,) = panels()
    axes.plot([low, max(low, 0.01) * factor])
    fit_scale(axes, least=least)
    bottom, top = axes.get_ylim()
    assert sum(bottom <= tick <= top for tick in axes.get_yticks()) >= 2


def test_a_label_is_short_and_has_no_letter_that_cannot_be_drawn():
    names = ["双重", "plain", "x " * 40 + "1", "x " * 40 + "2", "flappy-20270102-093000 and 4 more"]
    fonts, labels = fonts_and_labels(names)
    assert len({*labels.values()}) == 5 and labels["plain"] == "plain"
    assert max(len(line) for text in labels.values() for line in text.splitlines()) <= 26
    drawing, (axes,) = panels()
    axes.set_title(" ".join(labels.values()), family=fonts)
    with warnings.catch_warnings(action="error", category=UserWarning):
        drawing.savefig("a.png")


def test_an_interrupted_report_leaves_nothing_in_the_way(cli, refusal, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    cli("train", *tiny_flags(), "--maze=room", "--observation=coordinates", "--out=run")
    with monkeypatch.context() as patch:
        patch.setattr("dqn.tools.report.page.write_csv", interrupt)
        cli("report", "run", "--out=pages", exits_with=130)
    cli("report", "run", "--out=pages")
    assert "add --force" in refusal("report", "run", "--out=pages")
    Path("pages").rename("run/report")
    Path("run/report/report.html").unlink()
    cli("report", "run")


def test_values_against_returns_worked_by_hand():
    # One game dies on its second move. Another runs out of time there, so its return is unknown.
    reward = torch.tensor([[0.0, 0.0], [2.0, 5.0], [-4.0, 5.0], [0.0, 0.0]])
    last = torch.tensor([[0, 0], [0, 0], [1, 1], [0, 0]]).bool()
    terminal = last & torch.tensor([True, False])
    max_q = torch.tensor([[1.0, 90.0], [3.0, 90.0], [70.0, 90.0], [70.0, 90.0]])
    values = compare(max_q, Step(reward, None, terminal, last, None), 0.5, starts=4)
    assert values == ((1 + 3) / 2, ((2 + 0.5 * -4) + -4) / 2)


def test_saliency_is_the_slope_of_the_best_actions_lead():
    network = load_agent().network.double()
    stack = torch.randint(256, (4, 80, 10), generator=torch.Generator().manual_seed(0)).byte()
    heat = play.saliency(network, stack)
    row, column = divmod(int(heat.argmax()), 80)
    nudged = (images_of(stack) / 255).double().repeat(5, 1, 1, 1)
    nudged[range(1, 5), range(4), row, column] += 1e-7
    network.unpack = torch.nn.Identity()
    leads = network(nudged).diff().abs() / 2
    assert ((leads[1:] - leads[0]).abs().sum() / 1e-7).item() == pytest.approx(
        heat.max().item(), rel=1e-3
    )


def test_the_return_that_is_set_against_max_q_sums_the_rewards_of_training(monkeypatch):
    built_in = dict(dqn.task.registry._parts)
    dqn.register("reward", "tripled")(lambda step, action: 3 * step.reward)
    runs = {}
    for name in "game", "tripled":
        dqn.train(**TINY, reward=name, out=name)
        shutil.copy("game/best.safetensors", "agent")
        shutil.copy("agent", f"{name}/best.safetensors")
        runs[name] = Run(Path(name)).values
    assert runs["tripled"].collected == pytest.approx(3 * runs["game"].collected)
    assert runs["game"].collected and runs["tripled"].max_q == runs["game"].max_q
    monkeypatch.setattr(dqn.task.registry, "_parts", built_in)
    assert math.isnan(Run(Path("tripled")).values.collected)
